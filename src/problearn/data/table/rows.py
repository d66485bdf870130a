"""The columns of one or more sheets, as compact arrays."""

from bisect import bisect_right
from dataclasses import dataclass, field

import numpy as np

from problearn.data.table.formats.sheet import Sheet
from problearn.text import counted

BLANK = 0


@dataclass(eq=False)
class Rows:
    """The rows still in play, and where each came from.

    Attributes
    ----------
    columns
        By role: float64 numbers, or int32 indices into `labels`, where `BLANK` is an empty cell.
    origin
        Each row's index among all the rows of all the sheets.
    starts
        Where each sheet starts among those.
    names
        The table's own name for each role's column.
    subjects
        Everyone who has a row that could be a trial, before any is left out.
    notes
        What has been assumed or left out so far.
    """

    columns: dict[str, np.ndarray] = field(default_factory=dict)
    labels: dict[str, list[str]] = field(default_factory=dict)
    origin: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    sheets: list[Sheet] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)
    subjects: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.origin)

    @property
    def response(self) -> str:
        """The role of the column that is scored."""
        return "choice" if "choice" in self.names else "estimate"

    def place(self, row: int | np.integer, role: str | None = None) -> str:
        """The file, row and column, as the user knows them."""
        origin = int(self.origin[row])
        sheet = bisect_right(self.starts, origin) - 1
        place = self.sheets[sheet].row_name(origin - self.starts[sheet])
        return f"{place}, column {self.names[role]!r}" if role in self.names else place

    def label(self, role: str, row: int | np.integer) -> str:
        """The text of a cell in a column of labels."""
        return self.labels[role][self.columns[role][row]]

    def session_begins(self) -> np.ndarray:
        """Which of the sorted rows is the first of its session."""
        return changes(self.columns["subject"]) | changes(self.columns["session"])

    def are_idle(self) -> np.ndarray:
        """Which rows have neither an outcome nor a response."""
        idle, responses = np.isnan(self.columns["outcome"]), self.columns.get(self.response)
        return idle if responses is None else idle & np.isnan(responses)

    def sort(self, roles: tuple[str, ...]) -> None:
        """Order the rows by those of these columns that there are. Ties keep their order."""
        keys = [self.columns[role] for role in reversed(roles) if role in self.columns]
        descends = np.zeros(max(len(self) - 1, 0), bool)
        for key in keys:
            descends = (key[1:] < key[:-1]) | (descends & (key[1:] == key[:-1]))
        if descends.any():
            order = np.lexsort([_narrowed(key) for key in keys])
            del keys, key
            self.take(order)

    def take(self, selection: np.ndarray) -> None:
        """Keep these rows, in this order. One column is copied at a time, to spare memory."""
        self.origin = self.origin[selection]
        for role in self.columns:
            self.columns[role] = self.columns[role][selection]

    def leave_out(self, unwanted: np.ndarray, why: str) -> None:
        """Drop the rows that a mask marks, and say so in the notes."""
        if count := np.count_nonzero(unwanted):
            self.notes.append(
                f"Left out {counted(int(count), 'row')} {why} "
                f"(first: {self.place(unwanted.argmax())})."
            )
            self.take(~unwanted)


def changes(values: np.ndarray) -> np.ndarray:
    """Which values differ from the one before. The first does."""
    changed = np.ones(len(values), bool)
    changed[1:] = values[1:] != values[:-1]
    return changed


def _narrowed(key: np.ndarray) -> np.ndarray:
    """NumPy sorts 16-bit keys by radix, many times faster than wider ones."""
    return key.astype(np.int16) if key.min() >= 0 and key.max() < 2**15 else key
