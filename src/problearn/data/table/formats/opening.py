"""Opening files, folders and frames as sheets."""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from problearn.data import limits
from problearn.data.table.cells import cell_text
from problearn.data.table.formats.delimited import open_delimited
from problearn.data.table.formats.sheet import BATCH_ROWS, Sheet, explaining_read_errors
from problearn.data.table.header import HEADER_SEARCH_ROWS, Wanted
from problearn.errors import InputError
from problearn.text import listing

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_TABLES = (".csv", ".tsv", *_WORKBOOKS, *_PARQUET)


def open_sheets(source: Path | pd.DataFrame, wanted: Wanted, notes: list[str]) -> Iterator[Sheet]:
    """Yield the source's tables, and add to `notes` what a folder holds besides."""
    if isinstance(source, pd.DataFrame):
        yield _open_frame(source)
        return
    with explaining_read_errors(str(source)):
        in_folder = source.is_dir()
        paths = _tables_in(source, notes) if in_folder else [source]
        size = sum(path.stat().st_size for path in paths)
    limits.check_limit(size, limits.MAX_FILE_BYTES, "bytes", str(source))
    for path in paths:
        with explaining_read_errors(str(path)):
            sheet = _open_file(path, wanted)
        sheet.subject = path.stem if in_folder else None
        yield sheet


def _tables_in(folder: Path, notes: list[str]) -> list[Path]:
    # Names that start like this are the system's own files and Excel's locks.
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    tables: list[Path] = []
    others: list[Path] = []
    for path in entries:
        (tables if path.suffix.lower() in _TABLES and path.is_file() else others).append(path)
    if not tables:
        raise InputError(
            f"{folder} holds no table. Give it files that end in {', '.join(_TABLES)}."
        )
    if others:
        notes.append(f"Not read, as they are not tables: {listing(path.name for path in others)}.")
    return tables


def _open_file(path: Path, wanted: Wanted) -> Sheet:
    if path.suffix.lower() in _WORKBOOKS:
        return _open_workbook(path, wanted)
    if path.suffix.lower() in _PARQUET:
        return _open_parquet(path)
    return open_delimited(path, str(path), wanted)


def _decoded(cells: pa.Array) -> pa.Array:
    return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells


def with_index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """A named index is data, such as the subject; an unnamed one is not."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return (frame.reset_index(named) if named else frame).reset_index(drop=True)


def _open_frame(frame: pd.DataFrame) -> Sheet:
    limits.check_limit(len(frame), limits.MAX_TRIALS, "rows", "The frame")
    frame = with_index_as_columns(frame)

    def cells(column: pd.Series) -> pa.Array:
        if isinstance(column.dtype, pd.CategoricalDtype):
            codes = column.cat.codes.to_numpy()
            return cells(column.cat.categories.to_series()).take(pa.array(codes, mask=codes < 0))
        if column.dtype == object:
            # Such a column may mix types, which Arrow would refuse or coerce.
            column = column.map(cell_text, na_action="ignore").astype("str")
        array = pa.array(column, from_pandas=True)
        return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array

    def read(positions: Sequence[int]) -> Iterator[list[pa.Array]]:
        for start in range(0, len(frame), BATCH_ROWS):
            yield [cells(frame.iloc[start : start + BATCH_ROWS, at]) for at in positions]

    return Sheet("The frame", [str(name) for name in frame.columns], read, first_row=0)


def _open_parquet(path: Path) -> Sheet:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        limits.check_limit(file.metadata.num_rows, limits.MAX_TRIALS, "rows", str(path))
        header = file.schema_arrow.names

    def read(positions: Sequence[int]) -> Iterator[list[pa.Array]]:
        names = [header[at] for at in positions]
        with ParquetFile(path, pre_buffer=False) as file:
            for batch in file.iter_batches(BATCH_ROWS, columns=names, use_threads=False):
                yield [_decoded(batch[name]) for name in names]

    return Sheet(str(path), header, read, first_row=0)


def _open_workbook(path: Path, wanted: Wanted) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    limits.check_limit(path.stat().st_size, limits.MAX_WORKBOOK_BYTES, "bytes", str(path))
    chosen = wanted.options.sheet
    try:
        # Calamine warns of a coming change to merged ranges, which are not used here.
        with (
            warnings.catch_warnings(action="ignore", category=DeprecationWarning),
            CalamineWorkbook.from_path(path) as book,
        ):
            if chosen is not None and chosen not in book.sheet_names:
                raise InputError(
                    f"{path} has no sheet {chosen!r}. "
                    f"Give --sheet one of {listing(book.sheet_names)}."
                )
            sheets = {
                name: _sheet_of_rows(
                    f"{path}, sheet {name!r}",
                    book.get_sheet_by_name(name).to_python(skip_empty_area=False) or [[]],
                    wanted,
                )
                for name in book.sheet_names
                if chosen in (None, name)
            }
    except CalamineError as error:
        raise InputError(
            f"{path} cannot be read as a workbook: {error}. Save it again as .xlsx, with no "
            "password, or correct its extension."
        ) from error
    usable = [name for name, sheet in sheets.items() if wanted.score(sheet.header)[0]]
    if len(usable) > 1:
        raise InputError(
            f"{path} has trials on several sheets: {listing(usable)}. "
            "Choose one with --sheet NAME, or join them into one."
        )
    return max(sheets.values(), key=lambda sheet: wanted.score(sheet.header))


def _sheet_of_rows(place: str, rows: Sequence[Sequence[object]], wanted: Wanted) -> Sheet:
    top = [[cell_text(cell) for cell in row] for row in rows[:HEADER_SEARCH_ROWS]]
    at = wanted.header_row(top)

    def read(positions: Sequence[int]) -> Iterator[list[pa.Array]]:
        for start in range(at + 1, len(rows), BATCH_ROWS):
            batch = rows[start : start + BATCH_ROWS]
            yield [pa.array([cell_text(row[column]) for row in batch]) for column in positions]

    return Sheet(place, top[at], read, first_row=at + 2)
