"""Reading CSV and TSV files."""

import csv
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import pyarrow as pa
from pyarrow import csv as arrow_csv

from problearn.data import limits
from problearn.data.header import HEADER_SEARCH_ROWS, Wanted
from problearn.data.sheet import Sheet
from problearn.errors import InputError

_DELIMITERS = ",;\t|"
_BLOCK_BYTES = 1 << 22


def open_delimited(path: Path, wanted: Wanted) -> Sheet:
    """Take as the delimiter the one that reveals the header."""
    _check_line_count(path)
    with path.open(encoding="utf-8-sig", newline="") as stream:
        lines = list(islice(iter(partial(stream.readline, _BLOCK_BYTES), ""), HEADER_SEARCH_ROWS))
    if not "".join(lines).strip():
        raise InputError(f"{path} is empty. Give a table with a header and a row a trial.")
    if "\0" in lines[0]:
        raise UnicodeError

    def header_with(delimiter: str) -> tuple[str, list[str], int, int]:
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
        return delimiter, rows[at], at + 1, line_numbers[at]

    delimiter, header, header_row, header_lines = max(
        map(header_with, _DELIMITERS), key=lambda found: (wanted.score(found[1]), len(found[1]))
    )
    skipped: list[int] = []

    def read(positions: Sequence[int]) -> Iterator[list[pa.Array]]:
        ragged: list[tuple[int, int]] = []
        skipped.clear()

        def on_ragged_row(row: arrow_csv.InvalidRow) -> str:
            number = row.number - header_lines + header_row
            if row.text.replace(delimiter, "").strip():
                ragged.append((number, row.actual_columns))
                return "error"
            skipped.append(number)
            return "skip"

        names = [str(position) for position in range(len(header))]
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
                    arrow_csv.ConvertOptions(
                        column_types=dict.fromkeys(names, pa.string()),
                        include_columns=[names[position] for position in positions],
                    ),
                )
                yield from (batch.columns for batch in reader)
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

    has_rows = len(lines) > header_lines
    reader = read if has_rows else lambda positions: iter(())
    return Sheet(str(path), header, reader, header_row + 1, skipped, defused=True)


def _check_line_count(path: Path) -> None:
    """Counting lines takes next to no time or memory beside parsing them."""
    if path.stat().st_size <= limits.MAX_TRIALS:
        return
    rows = -1
    with path.open("rb") as stream:
        while block := stream.read(_BLOCK_BYTES):
            rows += block.count(b"\n")
            limits.check_limit(rows, limits.MAX_TRIALS, "rows", str(path))
