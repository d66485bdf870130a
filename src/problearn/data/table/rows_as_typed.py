"""A table's own rows and columns, as typed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from problearn.data.table.cells import is_filled
from problearn.data.table.formats.frames import with_index_as_columns
from problearn.data.table.formats.sheet import Sheet
from problearn.data.table.rows import Rows

#: Marks a row that is not one of the trials, such as a row of instructions.
NO_TRIAL = -1
#: Some rows, and each one's place among the trials.
type TypedPart = tuple[pd.DataFrame, np.ndarray]


def rows_as_typed(source: str | Path | pd.DataFrame, rows: Rows) -> tuple[pd.DataFrame, np.ndarray]:
    """Every column of the source, and the position in it of each of `rows`."""
    frame, trials = joined_parts(list(typed_parts(source, rows)))
    positions = np.empty(len(rows), np.int64)
    positions[trials[trials != NO_TRIAL]] = np.flatnonzero(trials != NO_TRIAL)
    return frame, positions


def joined_parts(parts: Sequence[TypedPart]) -> TypedPart:
    """One part from several."""
    frames, trials = zip(*parts, strict=True)
    return pd.concat(frames, ignore_index=True), np.concatenate(trials)


def typed_parts(source: str | Path | pd.DataFrame, rows: Rows) -> Iterator[TypedPart]:
    """The source's rows a batch at a time, so that a large file is never held whole."""
    # The last item stands for every row after the last trial.
    trial_of = np.full(rows.origin.max() + 2, NO_TRIAL, np.int32)
    trial_of[rows.origin] = np.arange(len(rows))
    if isinstance(source, pd.DataFrame):
        yield with_index_as_columns(source), trial_of.take(np.arange(len(source)), mode="clip")
        return
    for sheet, first in zip(rows.sheets, rows.starts, strict=True):
        for batch in sheet.batches(range(len(sheet.header))):
            filled = np.array([is_filled(cells) for cells in batch])
            kept = np.flatnonzero(filled.any(axis=0))
            used = [bool(column.any()) for column in filled]
            frame = _frame_of(sheet, batch, used, "subject" not in rows.names)
            if len(kept) < len(frame):
                frame = frame.take(kept)
            yield frame, trial_of.take(first + kept, mode="clip")
            first += len(batch[0])


def _frame_of(
    sheet: Sheet, batch: list[pa.Array], filled: list[bool], add_subject: bool
) -> pd.DataFrame:
    columns = {
        distinct: cells
        for name, distinct, cells, used in zip(
            sheet.header, distinct_names(sheet.header), batch, filled, strict=True
        )
        if name.strip() or used
    }
    # NumPy's integers cannot be empty, and as floats long identifiers would lose digits.
    frame = pa.table(columns).to_pandas(
        types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None
    )
    if add_subject and sheet.subject is not None and "subject" not in frame:
        frame.insert(0, "subject", sheet.subject)
    return frame


def distinct_names(names: Sequence[str]) -> list[str]:
    """The names, of which a repeat gets a number, as in ``rt.1``."""
    taken, repeats, distinct = set(), Counter[str](), []
    for name in names:
        own = name
        while own in taken:
            repeats[name] += 1
            own = f"{name}.{repeats[name]}"
        taken.add(own)
        distinct.append(own)
    return distinct
