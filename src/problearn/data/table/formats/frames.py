"""Sheets from tables that are already in columns: frames and Parquet files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from problearn.data import limits
from problearn.data.table.cells import cell_text
from problearn.data.table.formats.sheet import BATCH_ROWS, Sheet


def with_index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """A named index is data, such as the subject; an unnamed one is not."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return (frame.reset_index(named) if named else frame).reset_index(drop=True)


def open_frame(frame: pd.DataFrame, place: str, first_row: int = 0) -> Sheet:
    """A frame, whose first row the user knows by the number `first_row`."""
    limits.check_limit(len(frame), limits.MAX_TRIALS, "rows", place)
    frame = with_index_as_columns(frame)

    def read(positions: Sequence[int]) -> Iterator[list[pa.Array]]:
        for start in range(0, len(frame), BATCH_ROWS):
            yield [_cells(frame.iloc[start : start + BATCH_ROWS, at]) for at in positions]

    return Sheet(place, [str(name) for name in frame.columns], read, first_row)


def _cells(column: pd.Series) -> pa.Array:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        return _cells(column.cat.categories.to_series()).take(pa.array(codes, mask=codes < 0))
    if column.dtype == object or column.dtype.kind == "c":
        # Such a column may mix types, which Arrow would refuse or coerce.
        column = column.map(cell_text, na_action="ignore").astype("str")
    elif isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    array = pa.array(column, from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def open_parquet(path: Path, place: str) -> Sheet:
    """A Parquet file, read a batch at a time."""
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        limits.check_limit(file.metadata.num_rows, limits.MAX_TRIALS, "rows", place)
        header = file.schema_arrow.names

    def read(positions: Sequence[int]) -> Iterator[list[pa.Array]]:
        names = [header[at] for at in positions]
        with ParquetFile(path, pre_buffer=False) as file:
            for batch in file.iter_batches(BATCH_ROWS, columns=names, use_threads=False):
                yield [_decoded(batch[name]) for name in names]

    return Sheet(place, header, read, first_row=0)


def _decoded(cells: pa.Array) -> pa.Array:
    return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
