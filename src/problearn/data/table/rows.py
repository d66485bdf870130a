"""The columns of one or more sheets, gathered into compact arrays."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from problearn.data import limits
from problearn.data.table.cells import NumberFormat, code_of, distinct_labels, is_filled
from problearn.data.table.formats.opening import explaining_read_errors
from problearn.data.table.formats.sheet import Sheet
from problearn.data.table.header import KEYS, Wanted, lookalike
from problearn.data.table.options import ROLES
from problearn.errors import InputError
from problearn.text import counted, defused

BLANK = 0
_UNREADABLE_REMEDIES = {
    "estimate": "If it marks a missed report, give --missing {cell}; otherwise correct it.",
    "trial": "Number the trials, or give --columns trial= to take the rows in their order.",
    "true_probability": "Correct it, or give --columns true_probability= to ignore the column.",
}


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
    notes
        What has been assumed or left out so far.
    """

    columns: dict[str, np.ndarray] = field(default_factory=dict)
    labels: dict[str, list[str]] = field(default_factory=dict)
    origin: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    sheets: list[Sheet] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.origin)

    def where(self, row: int | np.integer, role: str | None = None) -> str:
        """The file, row and column, as the user knows them."""
        origin = int(self.origin[row])
        sheet = bisect_right(self.starts, origin) - 1
        place = self.sheets[sheet].row_name(origin - self.starts[sheet])
        return f"{place}, column {self.names[role]!r}" if role in self.names else place

    def label(self, role: str, row: int | np.integer) -> str:
        """The text of a cell in a column of labels."""
        return self.labels[role][self.columns[role][row]]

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
                f"(first: {self.where(unwanted.argmax())})."
            )
            self.take(~unwanted)


def gather_rows(sheets: Iterable[Sheet], wanted: Wanted) -> Rows:
    """Read the columns that have a role, and drop the rows that are empty."""
    gatherer = _Gatherer(wanted)
    for sheet in sheets:
        with explaining_read_errors(sheet.place):
            gatherer.add(sheet)
    return gatherer.finish()


def _number_formats(wanted: Wanted) -> dict[str, NumberFormat]:
    missing = [code_of(code) for code in wanted.options.missing]
    reach = max(map(abs, wanted.options.estimate_range or (0, 1)))
    return {
        "trial": NumberFormat(whole=True),
        lookalike("trial"): NumberFormat(whole=True),
        # On a scale that is stated to pass 1, "85%" is the scale's 85.
        "estimate": NumberFormat(missing, "" if reach > 1 else "e-2", large=reach >= 1000),
        "true_probability": NumberFormat(),
    }


class _Gatherer:
    def __init__(self, wanted: Wanted) -> None:
        self.wanted = wanted
        self.formats = _number_formats(wanted)
        self.rows = Rows()
        self.count = 0
        # A bytearray grows in place, where joining batches would hold each column twice.
        self.buffers: dict[str, bytearray] = defaultdict(bytearray)
        self.filled = bytearray()
        self.indices: dict[str, dict[str, int]] = defaultdict(lambda: {"": BLANK})
        self.file_of_subject: dict[str, str] = {}

    def add(self, sheet: Sheet) -> None:
        found = self.wanted.positions(sheet.header, sheet.place)
        self._check_same_roles(sheet, found)
        self.rows.names |= {role: sheet.header[at].strip() for role, at in found.items()}
        self.rows.sheets.append(sheet)
        self.rows.starts.append(self.count)
        # With no key, only the other columns tell an empty row from one that lacks its outcome.
        has_key = any(key in found for key in KEYS)
        positions = sorted(found.values()) if has_key else list(range(len(sheet.header)))
        for batch in sheet.read(positions):
            if len(batch[0]):
                self._add_batch(sheet, found, dict(zip(positions, batch, strict=True)))
        if sheet.subject is not None and "subject" not in found:
            other = self.file_of_subject.setdefault(sheet.subject, sheet.place)
            if other != sheet.place:
                raise InputError(f"{other} and {sheet.place} name the same subject. Keep one.")
            index = self._indices("subject", [sheet.subject], sheet)
            self.buffers["subject"] += index.tobytes() * (self.count - self.rows.starts[-1])

    def _check_same_roles(self, sheet: Sheet, found: dict[str, int]) -> None:
        for role in ROLES if self.rows.sheets else ():
            if (role in found) != (role in self.rows.names):
                raise InputError(
                    f"Only one of {self.rows.sheets[0].place} and {sheet.place} has a {role} "
                    f"column. Give every file the same columns, or give --columns {role}=."
                )

    def _indices(self, role: str, labels: list[str], sheet: Sheet) -> np.ndarray:
        known = self.indices[role]
        indices = np.array([known.setdefault(label, len(known)) for label in labels], np.int32)
        unit = f"different values in column {self.rows.names.get(role, role)!r}"
        limits.check_limit(len(known) - 1, limits.MAX_SESSIONS, unit, sheet.place)
        return indices

    def _add_batch(self, sheet: Sheet, found: dict[str, int], cells: dict[int, pa.Array]) -> None:
        first = self.count - self.rows.starts[-1]
        self.count += len(cells[found["outcome"]])
        limits.check_limit(self.count, limits.MAX_TRIALS, "rows", "The table")
        labels, which = distinct_labels(cells[found["outcome"]])
        if sheet.header[found["outcome"]].strip() in labels:
            cells = _without_repeated_headers(cells, sheet.header)
            labels, which = distinct_labels(cells[found["outcome"]])
        has_outcome = np.array([code_of(label) != "" for label in labels])[which]
        filled = has_outcome
        if not has_outcome.all():
            filled = np.any([is_filled(column) for column in cells.values()], axis=0)
        self.filled += filled.tobytes()

        for role, at in found.items():
            if role in self.formats:
                values, unreadable = self.formats[role].parse(cells[at])
                # Instruction rows may hold anything, and so may columns that go unused.
                if self._is_used(role) and (unreadable := unreadable & has_outcome).any():
                    row = int(unreadable.argmax())
                    cell = str(cells[at][row]).strip()[:60]
                    raise InputError(
                        f"{sheet.row_name(first + row)}, column {self.rows.names[role]!r}: "
                        f"{cell!r} is not a plain number. "
                        + _UNREADABLE_REMEDIES[role].format(cell=cell)
                    )
            else:
                labels, which = distinct_labels(cells[at])
                values = self._indices(role, labels, sheet)[which]
            self.buffers[role] += values.tobytes()

    def _is_used(self, role: str) -> bool:
        reads_reports = "estimate" in self.wanted.required
        return role == "trial" or (reads_reports and role in _UNREADABLE_REMEDIES)

    def finish(self) -> Rows:
        rows = self.rows
        for role, buffer in self.buffers.items():
            values = np.frombuffer(buffer, np.float64 if role in self.formats else np.int32)
            if len(values) == self.count:  # A lookalike may be in only some of a folder's files.
                rows.columns[role] = values
        self.buffers.clear()
        defused = all(sheet.defused for sheet in rows.sheets)
        for role, known in self.indices.items():
            rows.labels[role] = [_as_typed(label, known) if defused else label for label in known]
        rows.origin = np.arange(self.count, dtype=np.int32)
        filled = np.frombuffer(self.filled, bool)
        if not filled.all():
            rows.take(filled)
        return rows


def _as_typed(label: str, others: dict[str, int]) -> str:
    """Undo the apostrophe that `write_csv` adds, unless two labels would then become one."""
    bare = label[1:]
    return bare if label and defused(bare) == label and bare not in others else label


def _without_repeated_headers(cells: dict[int, pa.Array], header: list[str]) -> dict[int, pa.Array]:
    """Blank the headers that are left where files were joined end to end."""
    is_header = True
    for at, column in cells.items():
        labels, which = distinct_labels(column)
        is_header &= np.array([label == header[at].strip() for label in labels])[which]
    kept = pa.array(np.arange(len(which)), mask=is_header)
    return {at: column.take(kept) for at, column in cells.items()}
