"""The largest input that is accepted. Anything larger is refused before it fills the memory."""

from problearn.errors import InputError

MAX_TRIALS = 30_000_000
MAX_SUBJECTS = 100_000
MAX_SESSIONS = 1_000_000
MAX_SESSION_TRIALS = 1_000_000
MAX_FILE_BYTES = 4 * 1024**3
# A workbook is compressed and can only be loaded a whole sheet at a time.
MAX_WORKBOOK_BYTES = 50 * 1024**2
# JSON, Feather, SPSS, Stata, R and MATLAB files are loaded whole as well.
MAX_LOADED_BYTES = 500 * 1024**2


def check_limit(count: int, limit: int, unit: str, place: str) -> None:
    """Refuse `count` of `unit`, found in `place`, if that is more than `limit`."""
    if count > limit:
        raise InputError(
            f"{place} has more than {limit:,} {unit}, which is the limit. "
            "Split it into smaller parts and run each on its own."
        )
