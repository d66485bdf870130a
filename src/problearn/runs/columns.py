"""Tables as plain arrays, since pandas takes longer over each step than a small fit does."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

#: Some rows of a table, as an array for each column. Text is in arrays of objects.
Columns: TypeAlias = dict[str, np.ndarray]

_TEXT = pd.StringDtype(na_value=np.nan)


def rows_where(columns: Columns, wanted: np.ndarray) -> Columns:
    return {name: column[wanted] for name, column in columns.items()}


def stacked(parts: Sequence[Columns], names: Sequence[str]) -> pd.DataFrame:
    """A frame of these columns, with the rows of each part in turn."""
    columns = {}
    for name in names:
        values = np.concatenate([part[name] for part in parts])
        columns[name] = pd.array(values, _TEXT) if values.dtype == object else values
    return pd.DataFrame(columns, copy=False)
