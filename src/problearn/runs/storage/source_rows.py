"""A user's own table, as it was typed, on its way into and out of a store."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from problearn.data.dataset import Dataset
from problearn.data.offsets import spans
from problearn.data.table.rows_as_typed import NO_TRIAL, TypedPart, distinct_names, joined_parts
from problearn.runs.storage.store import Store, open_store

PART_ROWS = 250_000
_TRIAL = "(trial)"


@dataclass(frozen=True)
class SourceRows:
    """Every row and column of a table.

    Attributes
    ----------
    reports_moved
        Whether reports were given before their row's outcome, and so are scored on another row.
    parts
        Parquet files. Their first column is the row's place among the table's trials.
    """

    columns: list[str]
    reports_moved: bool
    parts: list[bytes]

    @classmethod
    def of(cls, typed: Iterable[TypedPart], reports_moved: bool) -> SourceRows:
        """From the rows as the reader gives them."""
        columns, parts = [], []
        for frame, trials in _evened(typed):
            names = distinct_names([_TRIAL, *map(str, frame.columns)])[1:]
            columns += names
            parts.append(_encoded(frame.set_axis(names, axis=1), trials))
        return cls(list(dict.fromkeys(columns)), reports_moved, parts)

    def save(self, store: Store, dataset: str, digests: list[str]) -> None:
        """Store it in place of any earlier table of these subjects."""
        description = {
            "subjects": digests,
            "columns": self.columns,
            "reports_moved": self.reports_moved,
            "parts": len(self.parts),
        }
        given = set(digests)
        earlier = [key for key, each in store.sources(dataset) if given & {*each["subjects"]}]
        store.save_source(dataset, description, self.parts, earlier)


def _evened(parts: Iterable[TypedPart]) -> Iterator[TypedPart]:
    """The same rows in parts of `PART_ROWS`, and then what is left."""
    waiting: list[TypedPart] = []
    count = 0
    for part in parts:
        waiting.append(part)
        if (count := count + len(part[1])) >= PART_ROWS:
            frame, trials = joined_parts(waiting)
            for end in range(PART_ROWS, count + 1, PART_ROWS):
                yield frame.iloc[end - PART_ROWS : end], trials[end - PART_ROWS : end]
            waiting, count = [(frame.iloc[end:], trials[end:])], count - end
    if count:
        yield joined_parts(waiting)


def _encoded(frame: pd.DataFrame, trials: np.ndarray) -> bytes:
    from pyarrow import Table, parquet

    columns = {_TRIAL: trials, **{name: _plain(column) for name, column in frame.items()}}
    table = Table.from_pandas(pd.DataFrame(columns, copy=False), preserve_index=False, nthreads=1)
    parquet.write_table(
        table,
        written := io.BytesIO(),
        compression="zstd",
        use_dictionary=list(frame.columns),
        column_encoding={_TRIAL: "DELTA_BINARY_PACKED"},
    )
    return written.getvalue()


def _plain(column: pd.Series) -> pd.Series:
    """Numbers, times and text stay as they are. Anything else that a frame can hold is text."""
    if column.dtype == "str" or (column.dtype.kind in "biufmM" and not hasattr(column, "sparse")):
        return column
    return column.astype(object).map(str, na_action="ignore").astype("str")


class StoredRows(NamedTuple):
    """Some rows of a table, and each one's trial in the dataset, or `NO_TRIAL`."""

    frame: pd.DataFrame
    trials: np.ndarray
    reports_moved: bool = False


class StoredTables:
    """The tables that gave a dataset's subjects. Some or all subjects may have come without one."""

    def __init__(self, folder: Path, dataset: Dataset) -> None:
        self._folder, self._dataset = folder, dataset
        with open_store(folder) as store:
            record = (store.manifest() or {})["datasets"][dataset.name]
            sources = store.sources(dataset.name)
        place = {record["subjects"][label]: index for index, label in enumerate(dataset.subjects)}
        self._sources = sorted(
            ([place[digest] for digest in each["subjects"]], key, each)
            for key, each in sources
            if place.keys() >= {*each["subjects"]}
        )
        self.columns = [name for *_, each in self._sources for name in each["columns"]]
        moved = sum(len(subjects) for subjects, _, each in self._sources if each["reports_moved"])
        #: Whether no subject's reports are scored on the rows that they were given on.
        self.all_moved = moved == len(dataset.subjects)

    def __iter__(self) -> Iterator[StoredRows]:
        """The subjects who came in no table, as rows with no columns; then the tables' rows."""
        from pyarrow import BufferReader, parquet

        offsets = self._dataset.subject_trial_offsets
        lengths, bare = np.diff(offsets), np.ones(len(offsets) - 1, bool)
        bare[[subject for subjects, *_ in self._sources for subject in subjects]] = False
        for batch, _ in self._dataset.batches(PART_ROWS):
            if len(trials := spans(offsets[batch], lengths[batch] * bare[batch])):
                yield StoredRows(pd.DataFrame(index=range(len(trials))), trials)
        for subjects, key, each in self._sources:
            # As an index, NO_TRIAL finds the last item.
            trials = np.append(spans(offsets[subjects], lengths[subjects]), NO_TRIAL)
            for part in range(each["parts"]):
                with open_store(self._folder) as store:
                    file = parquet.ParquetFile(BufferReader(store.source_part(key, part)))
                frame = file.read(use_threads=False).to_pandas(use_threads=False)
                places = frame.pop(_TRIAL).to_numpy()
                yield StoredRows(frame, trials[places], each["reports_moved"])
