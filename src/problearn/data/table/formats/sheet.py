"""One table of cells, whatever kind of file it comes from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

BATCH_ROWS = 1 << 17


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
    skipped
        The numbers, in order, of the empty rows that `read` has passed over.
    defused
        Labels may have an apostrophe in front, put there to keep them from running as formulas.
    subject
        In a folder, the file's name without its extension.
    """

    place: str
    header: list[str]
    read: Callable[[Sequence[int]], Iterator[list[pa.Array]]]
    first_row: int
    skipped: list[int] = field(default_factory=list)
    defused: bool = False
    subject: str | None = None

    def row_name(self, index: int) -> str:
        """How the user knows the row that `read` yielded at this index."""
        number = self.first_row + index
        for skipped in self.skipped:
            number += skipped <= number
        return f"{self.place}, row {number}" + ("" if self.first_row else " (counting from 0)")
