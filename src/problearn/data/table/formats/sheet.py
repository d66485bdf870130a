"""One table of cells, whatever kind of file it comes from."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from zipfile import BadZipFile

import pyarrow as pa

from problearn.errors import InputError

BATCH_ROWS = 1 << 17


@contextmanager
def explaining_read_errors(place: str) -> Iterator[None]:
    """Turn a library's failure to read `place` into a message for the user."""
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"{place} holds bytes that are not text in the encoding of the rest. "
            "Save it as 'CSV UTF-8'."
        ) from error
    except (OSError, EOFError, BadZipFile, zlib.error, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or str(error)[:200]
        raise InputError(
            f"{place} cannot be read: {cause}. Check the path and the file."
        ) from error


@dataclass(eq=False)
class Sheet:
    """A header, and a way to read the rows below it.

    Attributes
    ----------
    place
        How messages name the table.
    read
        Yields the columns at the given positions, a batch of rows at a time.
    first_row
        The number that the user knows the first row below the header by.
    notes
        What was assumed in reading it, by topic.
    errors, uncalculated
        By column, the numbers of the rows whose cells are read as empty but hold an error value,
        or a formula with no result.
    contents
        A sentence on all that the file holds, if it may hold more than this table.
    hides_errors
        The format's library does not tell such cells from empty ones.
    defused
        Labels may have an apostrophe in front, put there to keep them from running as formulas.
    thousands_marks
        What may separate thousands in its numbers.
    subject
        In a folder, the file's name without its extension.
    """

    place: str
    header: list[str]
    read: Callable[[Sequence[int]], Iterator[list[pa.Array]]]
    first_row: int
    notes: dict[str, str] = field(default_factory=dict)
    errors: dict[int, list[int]] = field(default_factory=dict)
    uncalculated: dict[int, list[int]] = field(default_factory=dict)
    contents: str = ""
    hides_errors: bool = False
    defused: bool = False
    thousands_marks: str = ","
    subject: str | None = None

    def batches(self, positions: Sequence[int]) -> Iterator[list[pa.Array]]:
        """As `read`, with a message for the user if the file turns out to be faulty."""
        with explaining_read_errors(self.place):
            yield from self.read(positions)

    def row_name(self, index: int) -> str:
        """How the user knows the row that `read` yielded at this index."""
        number = self.first_row + index
        return f"{self.place}, row {number}" + ("" if self.first_row else " (counting from 0)")
