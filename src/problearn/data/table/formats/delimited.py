"""Reading CSV and TSV files."""

import csv
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from problearn.data import limits
from problearn.data.table.formats.sheet import Sheet
from problearn.data.table.header import HEADER_SEARCH_ROWS, Wanted
from problearn.errors import InputError

_DELIMITERS = ",;\t|"
_BLOCK_BYTES = 1 << 22


class _Layout(NamedTuple):
    delimiter: str
    header: list[str]
    header_row: int
    header_lines: int  # More than `header_row` if a quoted cell up to there spans lines.


def open_delimited(path: Path, wanted: Wanted) -> Sheet:
    """Take as the delimiter the one that reveals the header."""
    _check_line_count(path)
    with path.open(encoding="utf-8-sig", newline="") as stream:
        lines = list(islice(iter(partial(stream.readline, _BLOCK_BYTES), ""), HEADER_SEARCH_ROWS))
    if not "".join(lines).strip():
        raise InputError(f"{path} is empty. Give a table with a header and a row a trial.")
    if "\0" in lines[0]:
        raise UnicodeError

    layout = max(
        (_layout_with(delimiter, lines, wanted) for delimiter in _DELIMITERS),
        key=lambda layout: (wanted.score(layout.header), len(layout.header)),
    )
    skipped: list[int] = []
    has_rows = len(lines) > layout.header_lines or len(lines) == HEADER_SEARCH_ROWS
    read = partial(_read, path, layout, skipped) if has_rows else lambda positions: iter(())
    return Sheet(str(path), layout.header, read, layout.header_row + 1, skipped, defused=True)


def _layout_with(delimiter: str, lines: list[str], wanted: Wanted) -> _Layout:
    reader = csv.reader(lines, delimiter=delimiter)
    rows, line_numbers = [], []
    try:
        for row in reader:
            rows.append(row)
            line_numbers.append(reader.line_num)
    except csv.Error:
        # A cell too long for this module lies below the header, or there is no header.
        rows.append([])
        line_numbers.append(reader.line_num)
    at = wanted.header_row(rows)
    return _Layout(delimiter, rows[at], at + 1, line_numbers[at])


def _read(
    path: Path, layout: _Layout, skipped: list[int], positions: Sequence[int]
) -> Iterator[list[pa.Array]]:
    delimiter, header, header_row, header_lines = layout
    ragged: list[tuple[int, int]] = []
    skipped.clear()

    def on_ragged_row(row: arrow_csv.InvalidRow) -> str:
        shown = row.number - header_lines + header_row
        if row.text.replace(delimiter, "").strip():
            ragged.append((shown, row.actual_columns))
            return "error"
        skipped.append(shown)
        return "skip"

    names = [str(position) for position in range(len(header))]
    chosen = [names[position] for position in positions]
    # The last column is always read, since a quote left open there swallows later rows.
    types = {names[-1]: pa.binary()} | dict.fromkeys(chosen, pa.string())
    number = header_row
    try:
        with pa.OSFile(str(path)) as stream:
            reader = arrow_csv.open_csv(
                stream,
                arrow_csv.ReadOptions(
                    use_threads=False,  # Rows are numbered only in a single thread.
                    block_size=_BLOCK_BYTES,
                    skip_rows=header_lines,
                    column_names=names,
                ),
                arrow_csv.ParseOptions(
                    delimiter=delimiter,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=on_ragged_row,
                ),
                arrow_csv.ConvertOptions(column_types=types, include_columns=list(types)),
            )
            for batch in reader:
                if (at := _first_swallower(batch[names[-1]], delimiter, len(header))) >= 0:
                    raise InputError(
                        f"{path}, row {number + at + 1}, column {header[-1]!r}: a quotation "
                        "mark seems to be left open, so later rows run into this cell. "
                        "Close it, or remove the column if it is not needed."
                    )
                number += len(batch)
                yield [batch[name] for name in chosen]
    except pa.ArrowInvalid as error:
        if ragged:
            number, width = ragged[0]
            raise InputError(
                f"{path}, row {number} has {width} cells, but the header has {len(header)}. "
                f"Give every row a cell for each column, put quotes around any cell that "
                f"holds {delimiter!r}, and remove any text below the table."
            ) from error
        if "UTF8" in str(error):
            raise UnicodeError from error
        raise


def _first_swallower(cells: pa.Array, delimiter: str, width: int) -> int:
    """The index of the first cell with a later line that is shaped like a whole row, or -1."""
    if width == 1 or not pc.any(pc.match_substring(cells, "\n")).as_py():
        return -1
    mark = re.escape(delimiter)
    whole_row = rf"\n([^{mark}\n]*{mark}){{{min(width - 1, 200)}}}"
    digit_cell = rf"[\n{mark}]\d+[\r\n{mark}]"
    matches = pc.and_(*(pc.match_substring_regex(cells, each) for each in (whole_row, digit_cell)))
    return pc.index(matches, True).as_py()


def _check_line_count(path: Path) -> None:
    """Counting lines takes next to no time or memory beside parsing them."""
    if path.stat().st_size <= limits.MAX_TRIALS:
        return
    rows = -1
    with path.open("rb") as stream:
        while block := stream.read(_BLOCK_BYTES):
            rows += block.count(b"\n")
            limits.check_limit(rows, limits.MAX_TRIALS, "rows", str(path))
