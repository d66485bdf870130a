"""Keeping the rows that --where asks for."""

from collections import defaultdict

import numpy as np
import pyarrow as pa

from problearn.data.table.cells import distinct_labels, without_zero_decimals
from problearn.data.table.formats.sheet import Sheet
from problearn.data.table.header import position_of
from problearn.data.table.options import TableOptions
from problearn.errors import InputError
from problearn.text import counted, listing

_EXAMPLES = 12


def _spelling(label: str) -> str:
    return without_zero_decimals(label).casefold()


class RowFilter:
    """Tests batches of rows, and remembers enough to refuse a value that no row has."""

    def __init__(self, options: TableOptions) -> None:
        self.where, self.filters = options.where, options.filters
        self.matched: set[tuple[str, str]] = set()
        self.examples: dict[str, dict[str, None]] = defaultdict(dict)

    def positions(self, sheet: Sheet) -> list[int]:
        """Where the columns to test are."""
        return [position_of(name, sheet.header, sheet.place, "--where") for name, _ in self.filters]

    def passes(self, columns: list[pa.Array], size: int) -> np.ndarray:
        """Which rows to keep, given the cells at `positions`."""
        kept = np.ones(size, bool)
        for ((name, equal), values), cells in zip(self.filters.items(), columns, strict=True):
            labels, which = distinct_labels(cells)
            spellings, asked = list(map(_spelling, labels)), set(map(_spelling, values))
            self.matched |= {(name, value) for value in asked.intersection(spellings)}
            self.examples[name] |= dict.fromkeys(labels[:_EXAMPLES])
            kept &= np.array([(each in asked) == equal for each in spellings])[which]
        return kept

    def finish(self, place: str, kept: int) -> list[str]:
        """Notes on what was kept."""
        for (name, _), values in self.filters.items():
            for value in values:
                if (name, _spelling(value)) not in self.matched:
                    raise InputError(
                        f"{place} has no row where {name!r} is {value!r}. Give --where one of the "
                        f"column's values, such as {listing(self.examples[name], _EXAMPLES)}."
                    )
        if self.where and not kept:
            raise InputError(f"No row of {place} meets all of {listing(self.where)}. Drop one.")
        return (
            [f"Kept the {counted(kept, 'row')} with {listing(self.where)}."] if self.where else []
        )
