"""The columns of a run's tables. They are plain arrays until the end, since pandas is slow."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd

#: Some rows of a table, as an array for each column. Text is in arrays of objects.
type Columns = dict[str, np.ndarray]

_TEXT = pd.StringDtype(na_value=np.nan)
_FITS = "dataset model subject"
_COLUMNS = {
    "scores": f"{_FITS} fold train_mse test_mse n_test status",
    "parameters": f"{_FITS} fold parameter value",
    "halves": f"{_FITS} half parameter value",
    "likelihood": f"{_FITS} fold train_loss test_loss n_test status",
    "likelihood_parameters": f"{_FITS} fold condition parameter value low high",
    "likelihood_halves": f"{_FITS} half condition parameter value",
}
_TYPES = {
    **dict.fromkeys(["dataset", "model", "subject", "condition", "parameter", "status"], "str"),
    **dict.fromkeys(["fold", "half", "n_test"], "int64"),
}


def columns_of(table: pd.DataFrame) -> Columns:
    """The frame's columns. Rows with the same text share one string, to save memory."""
    columns = {}
    for name, column in table.items():
        if column.dtype == _TEXT:
            codes, texts = column.array.factorize(use_na_sentinel=False)
            columns[str(name)] = texts.to_numpy()[codes]
        else:
            columns[str(name)] = column.to_numpy()
    return columns


def rows_where(columns: Columns, wanted: np.ndarray) -> Columns:
    return {name: column[wanted] for name, column in columns.items()}


def stacked(parts: Sequence[Columns], names: Sequence[str]) -> pd.DataFrame:
    """A frame of these columns, with the rows of each part in turn."""
    columns = {}
    for name in names:
        values = np.concatenate([part[name] for part in parts])
        columns[name] = pd.array(values, _TEXT) if values.dtype == object else values
    return pd.DataFrame(columns, copy=False)


def stacked_table(name: str, parts: Sequence[Columns]) -> pd.DataFrame:
    """One of a run's tables, such as "scores", with the rows of all the parts."""
    return stacked(parts, _COLUMNS[name].split()) if parts else empty_table(name)


def empty_table(name: str) -> pd.DataFrame:
    """One of a run's tables with its columns and no rows."""
    return _without_rows(name).copy()


@cache
def _without_rows(name: str) -> pd.DataFrame:
    columns = _COLUMNS[name].split()
    return pd.DataFrame({each: pd.Series(dtype=_TYPES.get(each, float)) for each in columns})
