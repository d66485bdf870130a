"""The encoding of a text file."""

import re
from functools import partial
from pathlib import Path

from problearn.data import limits
from problearn.errors import InputError

BLOCK_BYTES = 1 << 22
_NOT_TEXT = {
    b"%PDF": "a PDF document",
    b"\x89PNG": "a PNG image",
    b"\xff\xd8\xff": "a JPEG image",
    b"\x89HDF": "an HDF5 file",
    b"\x93NUMPY": "a NumPy array",
    b"SQLite format": "an SQLite database",
    b"PK\x03\x04": "a zip archive or an Office file",
    b"\xd0\xcf\x11\xe0": "an older Office or E-Prime file",
    b"\x1f\x8b": "compressed with gzip",
    b"PAR1\x15": "a Parquet file",
    b"MATLAB ": "a MATLAB file",
    **{bytes([0x80, version]): "a Python pickle, as a .psydat is" for version in range(2, 6)},
}
# A table has too few words to tell one 8-bit encoding from another, so only the commonest is tried.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_CELLS = re.compile(r"[^\0,;\s]*[,;\s](?!\0)", re.ASCII)


def encoding_of(path: Path, place: str) -> str:
    """Python's name for it. The same pass refuses too many lines, before any parsing."""
    sample, lines = b"", -1
    large = path.stat().st_size > limits.MAX_TRIALS
    with path.open("rb") as stream:
        start = stream.read(16)
        if kind := next((kind for mark, kind in _NOT_TEXT.items() if start.startswith(mark)), ""):
            raise InputError(
                f"{place} is {kind}, and not a table of text. Export its trials as CSV or, if "
                "problearn reads that format, give the file its usual extension."
            )
        stream.seek(0)
        for block in iter(partial(stream.read, BLOCK_BYTES), b""):
            lines += block.count(b"\n") if large else 0
            limits.check_limit(lines, limits.MAX_TRIALS, "rows", place)
            if not sample and (not block.isascii() or b"\0" in block[:1000]):
                sample = block + (b"" if b"\0" in block else stream.readline(BLOCK_BYTES))
    if not sample:
        return "utf-8-sig"
    from charset_normalizer import from_bytes

    # Rows of numbers look like noise to the library, so its limit on that is lifted, and of the
    # readings that give separated cells the first in the list is taken.
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    possible = [each.encoding for each in matches if _CELLS.match(str(each))]
    if not possible:
        raise InputError(
            f"{place} is not text in UTF-8, UTF-16 or Windows-1252: it holds {sample[:12]!r}. "
            "Save it as 'CSV UTF-8', or give it the extension of its format."
        )
    return min(possible, key=_ENCODINGS.index).replace("utf_8", "utf-8-sig")
