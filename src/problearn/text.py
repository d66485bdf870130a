"""Users' labels in spreadsheets, file names and messages."""

from __future__ import annotations

import csv
import hashlib
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from problearn.files import replacing

if TYPE_CHECKING:
    import pandas as pd

# A signed plain number is safe: a spreadsheet shows it and runs nothing.
_FORMULA = re.compile(r"(?![+-]\d+([.,]\d*)?([eE][+-]?\d+)?$)(\s*[=+\-@]|[\t\r])")

_BATCH_ROWS = 100_000


def defused(label: object) -> object:
    """The label, behind an apostrophe if a spreadsheet would run it."""
    return f"'{label}" if isinstance(label, str) and _FORMULA.match(label) else label


def write_csv(
    frame: pd.DataFrame, target: Path | TextIO, *, header: bool = True, delimiter: str = ","
) -> None:
    """Write floats in full, and put an apostrophe before any label that would run as a formula."""
    if isinstance(target, Path):
        with replacing(target) as path, path.open("w", encoding="utf-8", newline="") as stream:
            write_csv(frame, stream, header=header, delimiter=delimiter)
        return
    if header:
        csv.writer(target, delimiter=delimiter, lineterminator="\n").writerow(
            map(defused, frame.columns)
        )
    # Arrow writes floats ten times faster than pandas does.
    from pyarrow import Table, array
    from pyarrow import csv as arrow_csv

    columns, quoting = {}, "none"
    for place, (_, column) in enumerate(frame.items()):
        is_text = column.dtype.kind not in "iuf"
        if is_text and column.dtype != "str":
            column = column.astype("str")
        cells = array(column)
        labels = cells.unique().drop_null().to_pylist() if is_text else []
        if any(defused(label) is not label for label in labels):
            cells = array(column.map(defused))
        quoting = "needed" if re.search(f'["{delimiter}\r\n]', "".join(labels)) else quoting
        columns[str(place)] = cells
    options = arrow_csv.WriteOptions(
        include_header=False, delimiter=delimiter, quoting_style=quoting
    )
    for batch in Table.from_pydict(columns).to_batches(_BATCH_ROWS):
        arrow_csv.write_csv(batch, written := io.BytesIO(), options)
        target.write(written.getvalue().decode())


def file_stem(label: str) -> str:
    """A portable file name for a label. Labels that differ even in case get different names."""
    stem = re.sub(r"[^a-z0-9_+-]+", "_", label.lower()).strip("_+-")[:60]
    return stem if stem == label else f"{stem}_{hashlib.sha256(label.encode()).hexdigest()[:8]}"


def listing(names: Iterable[object], most: int = 12) -> str:
    """A few of `names`, quoted, for a message."""
    quoted = [repr(str(name)[:60]) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(count: int, noun: str) -> str:
    """A count and its noun, such as "1 subject" or "9,600 subjects"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
