"""Reading text with a row a line: CSV, TSV and columns separated by spaces."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from problearn.data.table.formats.encoding import BLOCK_BYTES, encoding_of
from problearn.data.table.formats.sheet import Sheet
from problearn.data.table.header import HEADER_SEARCH_ROWS, HeaderScore, Wanted
from problearn.errors import InputError

_DELIMITERS = ",;\t| "
_LIST_ROWS = 1 << 14


def open_delimited(path: Path, place: str, wanted: Wanted) -> Sheet:
    """Take as the delimiter the one that reveals the header."""
    encoding = encoding_of(path, place)
    with path.open(encoding=encoding, newline="") as stream:
        lines = list(islice(iter(partial(stream.readline, BLOCK_BYTES), ""), HEADER_SEARCH_ROWS))
    if not "".join(lines).strip():
        raise InputError(f"{place} is empty. Give a table with a header and a row a trial.")

    def merit(text: _Text) -> tuple[bool, bool, HeaderScore, int]:
        # Spaces also split titles and names, so they count only where nothing else serves.
        score = wanted.score(text.header)
        return (
            score.will_do,
            text.delimiter != " " and len(text.header) > 1,
            score,
            len(text.header),
        )

    text = max(
        (_Text(path, place, encoding, each) for each in _DELIMITERS),
        key=lambda each: merit(each.find_header(lines, wanted)),
    )
    if encoding == "cp1252":
        text.notes["encoding"] = f"{place} is not Unicode, and is read as Windows-1252."
    # Spreadsheets write semicolons where the comma is decimal, and there 1.200 is a whole number.
    marks = ",." if text.delimiter == ";" else ","
    return Sheet(
        place,
        text.header,
        text.read,
        text.header_row + 1,
        text.notes,
        defused=True,
        thousands_marks=marks,
    )


@dataclass
class _Text:
    path: Path
    place: str
    encoding: str
    delimiter: str
    header: list[str] = field(default_factory=list)
    header_row: int = 0
    header_lines: int = 0  # More than `header_row` if a quoted cell up to there spans lines.
    notes: dict[str, str] = field(default_factory=dict)

    def _split(self, lines: Iterable[str]) -> Any:
        spaced = self.delimiter == " "
        lines = (line.strip() + "\n" for line in lines) if spaced else lines
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=spaced)

    def find_header(self, lines: list[str], wanted: Wanted) -> _Text:
        reader, rows, ends = self._split(lines), [], []
        try:
            for row in reader:
                rows.append(row)
                ends.append(reader.line_num)
        except csv.Error:
            # A cell too long for this module lies below the header, or there is no header.
            rows.append([])
            ends.append(reader.line_num)
        at = wanted.header_row(rows)
        self.header, self.header_row, self.header_lines = rows[at], at + 1, ends[at]
        # R's write.table starts each row with its name, and gives that column no header.
        below = [row for row in rows[at + 1 :] if row]
        if (
            {len(row) for row in below} == {len(self.header) + 1}
            and len({row[0] for row in below}) == len(below)
            and any(row[-1].strip() for row in below)
            and (self.delimiter != "," or lines[ends[at]].startswith('"'))
        ):
            self.header = ["", *self.header]
        return self

    def read(self, positions: Sequence[int]) -> Iterator[list[pa.Array]]:
        """Arrow reads fast for as long as the rows are even; the csv module reads the rest."""
        # The last column is always read, since a quote left open there swallows later rows.
        columns, done = [*positions, len(self.header) - 1], 0
        even = self.encoding == "utf-8-sig" and self.delimiter != " "
        if even:
            try:
                for batch in self._even_rows(columns):
                    yield self._checked(batch, done)
                    done += len(batch[0])
                return
            except pa.ArrowInvalid:
                pass
        for batch in self._any_rows(columns, done):
            yield self._checked(batch, done)
            done += len(batch[0])

    def _even_rows(self, positions: list[int]) -> Iterator[list[pa.Array]]:
        # Arrow must be given no Python object, such as a handler for uneven rows or a decoder.
        # One of its threads may release that while Python exits, which aborts the process.
        types = dict.fromkeys(map(str, positions), pa.string())
        with pa.OSFile(str(self.path)) as stream:
            for batch in arrow_csv.open_csv(
                stream,
                arrow_csv.ReadOptions(
                    use_threads=False,
                    block_size=BLOCK_BYTES,
                    skip_rows=self.header_lines,
                    column_names=list(map(str, range(len(self.header)))),
                ),
                arrow_csv.ParseOptions(
                    delimiter=self.delimiter, newlines_in_values=True, ignore_empty_lines=False
                ),
                arrow_csv.ConvertOptions(column_types=types, include_columns=list(types)),
            ):
                yield [batch[str(at)] for at in positions]

    def _any_rows(self, positions: list[int], skip: int) -> Iterator[list[pa.Array]]:
        csv.field_size_limit(max(csv.field_size_limit(), BLOCK_BYTES))
        with self.path.open(encoding=self.encoding, newline="") as stream:
            numbered = islice(enumerate(self._split(stream), 1), self.header_row + skip, None)
            rows = (
                row if len(row) == len(self.header) else self._evened(row, number)
                for number, row in numbered
            )
            try:
                while batch := list(islice(rows, _LIST_ROWS)):
                    yield [pa.array([row[at] for row in batch], pa.string()) for at in positions]
            except csv.Error as error:
                raise InputError(
                    f"{self.place} cannot be read: {error}. Close any quotation mark left open."
                ) from error

    def _evened(self, row: list[str], number: int) -> list[str]:
        width, place = len(self.header), f"{self.place}, row {number}"
        filled = sum(bool(cell.strip()) for cell in row)
        if row and "\n" in row[-1] and self._swallows(pa.array(row[-1:])) >= 0:
            raise self._open_quote(number, min(len(row), width) - 1)
        # Between spaces an empty cell leaves no trace, so any of them may be the absent one.
        if "".join(row[width:]).strip() or (self.delimiter == " " and filled > 1):
            raise InputError(
                f"{place} has {len(row)} cells, but the header has {width}. Give every row a cell "
                f"for each column, and put quotes around any cell that holds {self.delimiter!r}."
            )
        if len(row) < width and filled > 1:
            note = f"Cells absent from the end of a row are taken as empty (first: {place})."
            self.notes.setdefault("short", note)
        return row + [""] * (width - len(row))

    def _checked(self, batch: list[pa.Array], done: int) -> list[pa.Array]:
        if (at := self._swallows(batch[-1])) >= 0:
            raise self._open_quote(self.header_row + done + at + 1, -1)
        return batch[:-1]

    def _open_quote(self, number: int, column: int) -> InputError:
        return InputError(
            f"{self.place}, row {number}, column {self.header[column]!r}: a quotation mark seems "
            "to be left open, so later rows run into this cell. Close it, or remove the column."
        )

    def _swallows(self, cells: pa.Array) -> int:
        """The index of the first cell with a later line that is shaped like a whole row, or -1."""
        width, mark = len(self.header), re.escape(self.delimiter)
        if width == 1 or not pc.any(pc.match_substring(cells, "\n")).as_py():
            return -1
        whole_row = rf"\n([^{mark}\n]*{mark}){{{min(width - 1, 200)}}}"
        digit_cell = rf"[\n{mark}]\d+[\r\n{mark}]"
        both = pc.and_(*(pc.match_substring_regex(cells, each) for each in (whole_row, digit_cell)))
        return pc.index(both, True).as_py()
