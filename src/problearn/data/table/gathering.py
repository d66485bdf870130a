"""Reading the columns that have a role, a batch at a time."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from itertools import chain, pairwise
from shlex import quote

import numpy as np
import pyarrow as pa

from problearn.data import limits
from problearn.data.table.cells import (
    NumberFormat,
    cell_text,
    code_of,
    distinct_labels,
    is_filled,
    without_zero_decimals,
)
from problearn.data.table.filtering import RowFilter
from problearn.data.table.formats.sheet import Sheet
from problearn.data.table.header import KEYS, Wanted, lookalike
from problearn.data.table.options import ROLES, TableOptions
from problearn.data.table.rows import BLANK, Rows
from problearn.errors import InputError
from problearn.text import counted, defused

_UNREADABLE_REMEDIES = {
    "estimate": "If it marks a missed report, give --missing {cell}; if the column holds choices, "
    "name it with --columns choice=NAME; otherwise correct it.",
    "trial": "Number the trials, or give --columns trial= to take the rows in their order.",
    "true_probability": "Correct it, or give --columns true_probability= to ignore the column.",
}
_FOOTER = re.compile(r"(grand )?(totals?|sum|mean|average|median|sd|count|end of \w+):?", re.I)
_FOOTER_ROWS = 10


def gather_rows(sheets: Iterable[Sheet], wanted: Wanted) -> Rows:
    """Read the columns that have a role, and drop the rows that are empty or filtered out."""
    gatherer = _Gatherer(wanted)
    for sheet in sheets:
        gatherer.add(sheet)
    return gatherer.finish()


def estimate_format(options: TableOptions) -> NumberFormat:
    """How the reports are spelled."""
    missing = [code_of(code) for code in options.missing_in("estimate")]
    reach = max(map(abs, options.estimate_range or (0, 1)))
    # On a scale that is stated to pass 1, "85%" is the scale's 85.
    return NumberFormat(missing, "" if reach > 1 else "e-2", large=reach >= 1000)


class _Gatherer:
    def __init__(self, wanted: Wanted) -> None:
        self.wanted = wanted
        self.formats = {
            "trial": NumberFormat(whole=True),
            lookalike("trial"): NumberFormat(whole=True),
            "estimate": estimate_format(wanted.options),
            "true_probability": NumberFormat(),
        }
        self.rows = Rows()
        self.count = 0
        # A bytearray grows in place, where joining batches would hold each column twice.
        self.buffers: dict[str, bytearray] = defaultdict(bytearray)
        self.kept = bytearray()
        self.indices: dict[str, dict[str, int]] = defaultdict(lambda: {"": BLANK})
        self.file_of_subject: dict[str, str] = {}
        self.filter = RowFilter(wanted.options)
        self.footers: list[str] = []

    def add(self, sheet: Sheet) -> None:
        found = self.wanted.positions(sheet.header, sheet.place)
        self._check_same_roles(sheet, found)
        for role, parts in found.items():
            self.rows.names[role] = "+".join(sheet.header[at].strip() for at in parts)
        self.rows.sheets.append(sheet)
        self.rows.starts.append(self.count)
        filtered = self.filter.positions(sheet)
        # With no key, only the other columns tell an empty row from one that lacks its outcome.
        others = [0] if any(key in found for key in KEYS) else range(len(sheet.header))
        positions = sorted({*chain(*found.values()), *filtered, *others})
        batches = (batch for batch in sheet.batches(positions) if len(batch[0]))
        for batch, following in pairwise(chain(batches, [[]])):
            cells = dict(zip(positions, batch, strict=True))
            first, size = self.count - self.rows.starts[-1], len(batch[0])
            self.count += size
            limits.check_limit(self.count, limits.MAX_TRIALS, "rows", "The table")
            kept = self.filter.passes([cells[at] for at in filtered], size)
            if not following and (footer := _footer_start(list(cells.values()))) < size:
                self.footers.append(sheet.row_name(first + footer))
                kept[footer:] = False
            self._add_batch(sheet, found, cells, first, kept)
        if sheet.subject is not None and "subject" not in found:
            other = self.file_of_subject.setdefault(sheet.subject, sheet.place)
            if other != sheet.place:
                raise InputError(f"{other} and {sheet.place} name the same subject. Keep one.")
            index = self._indices("subject", [sheet.subject], sheet)
            self.buffers["subject"] += index.tobytes() * (self.count - self.rows.starts[-1])

    def _check_same_roles(self, sheet: Sheet, found: dict[str, list[int]]) -> None:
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

    def _add_batch(
        self,
        sheet: Sheet,
        found: dict[str, list[int]],
        cells: dict[int, pa.Array],
        first: int,
        kept: np.ndarray,
    ) -> None:
        [outcome] = found["outcome"]
        labels, which = distinct_labels(cells[outcome])
        if sheet.header[outcome].strip() in labels:
            used = {at: cells[at] for at in chain(*found.values())}
            kept &= ~_is_header(used, sheet.header)
        has_outcome = np.array([code_of(label) != "" for label in labels])[which] & kept
        if not has_outcome.all():
            kept &= np.any([is_filled(column) for column in cells.values()], axis=0)
        self.kept += kept.tobytes()
        self.buffers["outcome"] += self._indices("outcome", labels, sheet)[which].tobytes()

        for role, parts in found.items():
            if role in self.formats:
                values, unreadable = self.formats[role].parse(cells[parts[0]])
                # Instruction rows may hold anything, and so may columns that go unused.
                if self._is_used(role) and (unreadable := unreadable & has_outcome).any():
                    row = int(unreadable.argmax())
                    cell = str(cells[parts[0]][row]).strip()[:60]
                    raise InputError(
                        f"{sheet.row_name(first + row)}, column {self.rows.names[role]!r}: "
                        f"{cell!r} is not a plain number. "
                        + _UNREADABLE_REMEDIES[role].format(cell=quote(cell))
                    )
                self.buffers[role] += values.tobytes()
            elif role != "outcome":
                labels, which = reduce(_joined, (distinct_labels(cells[at]) for at in parts))
                self.buffers[role] += self._indices(role, labels, sheet)[which].tobytes()

    def _is_used(self, role: str) -> bool:
        return role == "trial" or (self.wanted.responses and role in _UNREADABLE_REMEDIES)

    def finish(self) -> Rows:
        rows = self.rows
        for role, buffer in self.buffers.items():
            values = np.frombuffer(buffer, np.float64 if role in self.formats else np.int32)
            if len(values) == self.count:  # A lookalike may be in only some of a folder's files.
                rows.columns[role] = values
        self.buffers.clear()
        undo = all(sheet.defused for sheet in rows.sheets)
        for role, known in self.indices.items():
            rows.labels[role] = [_as_typed(label, known) if undo else label for label in known]
        rows.origin = np.arange(self.count, dtype=np.int32)
        kept = np.frombuffer(self.kept, bool)
        if not kept.all():
            rows.take(kept)
        if self.count:
            rows.notes += self.filter.finish(rows.sheets[0].place, len(rows))
        if self.footers:
            footers = counted(len(self.footers), "footer")
            rows.notes.append(f"Left out {footers} below the trials (first: {self.footers[0]}).")
        return rows


def _as_typed(label: str, others: dict[str, int]) -> str:
    """Undo the apostrophe that `write_csv` adds, unless two labels would then become one."""
    bare = label[1:]
    return bare if label and defused(bare) == label and bare not in others else label


def _joined(
    left: tuple[list[str], np.ndarray], right: tuple[list[str], np.ndarray]
) -> tuple[list[str], np.ndarray]:
    """One label from two columns' labels; empty if either is."""
    width = len(right[0])
    pairs, which = np.unique(left[1].astype(np.int64) * width + right[1], return_inverse=True)
    parts = [(left[0][pair // width], right[0][pair % width]) for pair in pairs]
    return ["/".join(map(without_zero_decimals, two)) if all(two) else "" for two in parts], which


def _is_header(cells: dict[int, pa.Array], header: list[str]) -> np.ndarray:
    """Which rows are the headers that are left where files were joined end to end."""
    matches = []
    for at, column in cells.items():
        labels, which = distinct_labels(column)
        matches.append(np.array([label == header[at].strip() for label in labels])[which])
    return np.all(matches, axis=0)


def _footer_start(columns: list[pa.Array]) -> int:
    """Where the last rows start that are headed by a word such as Total, or the rows' count."""
    start = size = len(columns[0])
    for row in range(size - 1, max(size - _FOOTER_ROWS, 0), -1):
        texts = ((column, cell_text(column[row].as_py()).strip()) for column in columns)
        column, text = next((pair for pair in texts if pair[1]), (None, ""))
        if column is None:
            continue
        # A word that heads several rows is a label, such as the initials SD.
        if not _FOOTER.fullmatch(text) or column.index(column[row]).as_py() < row:
            break
        start = row
    return start
