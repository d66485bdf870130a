"""A table's own rows and columns, as typed."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from problearn.data.table.cells import is_filled
from problearn.data.table.formats.frames import with_index_as_columns
from problearn.data.table.formats.sheet import Sheet
from problearn.data.table.rows import Rows


def rows_as_typed(source: str | Path | pd.DataFrame, rows: Rows) -> tuple[pd.DataFrame, np.ndarray]:
    """Every column of the source, and the position in it of each of `rows`."""
    if isinstance(source, pd.DataFrame):
        return with_index_as_columns(source), rows.origin.astype(np.int64)
    frames, filled = [], []
    for sheet in rows.sheets:
        if batches := list(sheet.batches(range(len(sheet.header)))):
            filled += [np.any([is_filled(cells) for cells in batch], axis=0) for batch in batches]
            frames.append(_frame_of(sheet, batches, add_subject="subject" not in rows.names))
    kept = np.concatenate(filled)
    frame = pd.concat(frames, ignore_index=True)[kept].reset_index(drop=True)
    return frame, (np.cumsum(kept) - 1)[rows.origin]


def _frame_of(sheet: Sheet, batches: list[list[pa.Array]], add_subject: bool) -> pd.DataFrame:
    columns = {}
    uses: Counter[str] = Counter()
    for name, chunks in zip(sheet.header, zip(*batches, strict=True), strict=True):
        if name.strip() or any(is_filled(chunk).any() for chunk in chunks):
            columns[f"{name}.{uses[name]}" if uses[name] else name] = pa.chunked_array(chunks)
            uses[name] += 1
    # NumPy's integers cannot be empty, and as floats long identifiers would lose digits.
    frame = pa.table(columns).to_pandas(
        types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None
    )
    if add_subject and sheet.subject is not None and "subject" not in frame:
        frame.insert(0, "subject", sheet.subject)
    return frame
