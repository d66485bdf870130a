"""The encoding of a text file."""

from functools import partial
from pathlib import Path

from problearn.data import limits
from problearn.errors import InputError

BLOCK_BYTES = 1 << 22
# A table has too few words to tell one 8-bit encoding from another, so only the commonest is tried.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def encoding_of(path: Path, place: str) -> str:
    """Python's name for it. The same pass refuses too many lines, before any parsing."""
    sample, lines = b"", -1
    large = path.stat().st_size > limits.MAX_TRIALS
    with path.open("rb") as stream:
        for block in iter(partial(stream.read, BLOCK_BYTES), b""):
            lines += block.count(b"\n") if large else 0
            limits.check_limit(lines, limits.MAX_TRIALS, "rows", place)
            if not sample and (not block.isascii() or b"\0" in block[:1000]):
                sample = block + (b"" if b"\0" in block else stream.readline(BLOCK_BYTES))
    if not sample:
        return "utf-8-sig"
    from charset_normalizer import from_bytes

    # Rows of numbers look like noise to the library, so no limit is set on that.
    match = from_bytes(
        sample, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False
    ).best()
    if match is None or "\0" in str(match)[:1000]:
        raise InputError(
            f"{place} is not text in UTF-8, UTF-16 or Windows-1252: it starts with "
            f"{sample[:12]!r}. Save it as 'CSV UTF-8', or give it the extension of its format."
        )
    return "utf-8-sig" if match.encoding == "utf_8" else match.encoding
