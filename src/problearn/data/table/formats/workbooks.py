"""Excel and OpenDocument workbooks."""

import re
import warnings
from collections.abc import Iterator, Sequence
from functools import reduce
from io import BytesIO
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

import pyarrow as pa

from problearn.data import limits
from problearn.data.table.cells import cell_text
from problearn.data.table.formats.sheet import BATCH_ROWS, Sheet
from problearn.data.table.header import HEADER_SEARCH_ROWS, Wanted
from problearn.errors import InputError


def open_workbook(path: Path, place: str, wanted: Wanted) -> dict[str, Sheet]:
    """Its sheets by name."""
    from python_calamine import CalamineError, CalamineWorkbook

    limits.check_limit(path.stat().st_size, limits.MAX_WORKBOOK_BYTES, "bytes", place)
    try:
        # Calamine warns of a coming change to merged ranges, which are not used here.
        with (
            warnings.catch_warnings(action="ignore", category=DeprecationWarning),
            CalamineWorkbook.from_path(path) as book,
        ):
            cells = {
                name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) or [[]]
                for name in book.sheet_names
            }
    except CalamineError as error:
        raise InputError(
            f"{place} cannot be read as a workbook: {error}. Save it again as .xlsx, with no "
            "password, or correct its extension."
        ) from error
    sheets = {
        name: _sheet_of_rows(f"{place}, sheet {name!r}", rows, wanted)
        for name, rows in cells.items()
    }
    if path.suffix.lower() in (".xlsx", ".xlsm") and is_zipfile(path):
        for name, row, column, kind in _valueless_cells(path):
            if row >= sheets[name].first_row:
                getattr(sheets[name], kind).setdefault(column, []).append(row)
    else:
        for sheet in sheets.values():
            sheet.hides_errors = True
    return sheets


def _sheet_of_rows(place: str, rows: Sequence[Sequence[object]], wanted: Wanted) -> Sheet:
    """Rows of equal length, with the header somewhere near the top."""
    top = [[cell_text(cell) for cell in row] for row in rows[:HEADER_SEARCH_ROWS]]
    at = wanted.header_row(top)

    def read(positions: Sequence[int]) -> Iterator[list[pa.Array]]:
        for start in range(at + 1, len(rows), BATCH_ROWS):
            batch = rows[start : start + BATCH_ROWS]
            yield [pa.array([cell_text(row[column]) for row in batch]) for column in positions]

    return Sheet(place, top[at], read, first_row=at + 2)


def _valueless_cells(path: Path) -> Iterator[tuple[str, int, int, str]]:
    """The sheet, row, column and kind of each cell that Calamine wrongly gives as empty."""
    with ZipFile(path) as book:
        links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): link.get("Target", "") for link in links}
        for sheet in ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
            target = next(targets[link] for key, link in sheet.items() if key.endswith("}id"))
            text = book.read(target[1:] if target.startswith("/") else f"xl/{target}")
            if not re.search(rb"""t=["']e["']|<(\w+:)?f[ >]""", text):
                continue
            for _, cell in ElementTree.iterparse(BytesIO(text)):
                if cell.tag.endswith("}row"):
                    cell.clear()
                if not (
                    cell.tag.endswith("}c")
                    and (at := re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", "")))
                ):
                    continue
                # A formula whose result is empty text has the type "str".
                unset = cell.get("t") != "str" and not cell.findtext("{*}v")
                if cell.get("t") == "e" or (unset and cell.find("{*}f") is not None):
                    column = reduce(lambda left, letter: left * 26 + ord(letter) - 64, at[1], 0) - 1
                    kind = "errors" if cell.get("t") == "e" else "uncalculated"
                    yield sheet.get("name", ""), int(at[2]), column, kind
