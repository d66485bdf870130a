"""Columns that a file holds as text, as the numbers that they spell."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from problearn.data.table.cells import NumberFormat, distinct_labels
from problearn.data.table.header import LABELS

# As a number, a code such as 007 would lose its zeros and a long one its last digits. A lone
# comma before three digits may mark either thousands or decimals.
_NOT_A_QUANTITY = r"^\s*[+-]?(0\d|(\d{16,}|[1-9]\d{0,2},\d{3})\s*$)"


def with_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with its labels as text, and with numbers wherever all of a column's cells are."""
    return pd.DataFrame({name: _converted(column) for name, column in frame.items()}, frame.index)


def _converted(column: pd.Series) -> pd.Series | pd.Index | np.ndarray:
    if column.name in LABELS:
        labels, which = distinct_labels(cells_of(column))
        return pd.Index([label or None for label in labels], dtype="str").take(which)
    if column.dtype != "str":
        return column
    cells = cells_of(column)
    numbers, unreadable = NumberFormat().parse(cells)
    if unreadable.any() or pc.any(pc.match_substring_regex(cells, _NOT_A_QUANTITY)).as_py():
        return column
    whole = (abs(numbers) < 2**53).all() and (numbers == numbers.round()).all()
    return numbers.astype(np.int64) if whole else numbers


def cells_of(column: pd.Series) -> pa.Array:
    """The column as the reader's functions take it."""
    cells = pa.array(column, from_pandas=True)
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
