"""Files that a library loads whole: JSON, Feather, SPSS, Stata, R and MATLAB."""

import json
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from problearn.data import limits
from problearn.data.table.formats.encoding import encoding_of
from problearn.data.table.formats.frames import open_frame
from problearn.data.table.formats.sheet import Sheet
from problearn.errors import InputError
from problearn.text import listing

_NEXT_VALUE = re.compile(r"\S")
_DEEPEST = 3


def _json(path: Path) -> object:
    """One value, or the records of several in a row: JSON Lines, or JATOS's array a subject."""
    text, values, end = path.read_text(encoding_of(path, str(path))), [], 0
    # Numbers stay as typed, so that long identifiers keep their digits.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str)
    while start := _NEXT_VALUE.search(text, end):
        value, end = decoder.raw_decode(text, start.start())
        values.append(value)
    if len(values) == 1 and isinstance(values[0], dict):
        return values[0]
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def _feather(path: Path) -> object:
    from pyarrow import feather

    # Pandas would hand Arrow's threads a Python file, which can abort the process at exit.
    return feather.read_table(str(path)).to_pandas(integer_object_nulls=True)


def _readstat(path: Path) -> object:
    import pyreadstat

    read = pyreadstat.read_dta if path.suffix.lower() == ".dta" else pyreadstat.read_sav
    return read(str(path))[0]


def _r(path: Path) -> object:
    import rdata

    # What the library has no Python class for is then named as not being a table.
    with warnings.catch_warnings(action="ignore"):
        return rdata.conversion.convert(rdata.parser.parse_file(path), default_encoding="utf-8")


def _matlab(path: Path) -> object:
    from scipy.io import loadmat

    variables = loadmat(path, simplify_cells=True)
    return {name: value for name, value in variables.items() if not name.startswith("__")}


#: By extension: the format's name, its loader, and what to do if it holds no table.
CONTAINERS: dict[str, tuple[str, Callable[[Path], object], str]] = {
    suffix: entry
    for suffixes, entry in {
        ".json .jsonl .ndjson": ("JSON", _json, "Give a list with an object for each trial."),
        ".feather .arrow": ("Feather", _feather, "Save it as CSV."),
        ".sav .zsav": ("SPSS", _readstat, "Save it as CSV."),
        ".dta": ("Stata", _readstat, "Save it as CSV."),
        ".rds .rdata .rda": ("R", _r, "Save a data frame with saveRDS, or with write.csv."),
        ".mat": (
            "MATLAB",
            _matlab,
            "Save a struct of columns or a matrix with save -v7, or a table with writetable.",
        ),
    }.items()
    for suffix in suffixes.split()
}


def open_container(path: Path, place: str, suffix: str) -> dict[str, Sheet]:
    """Every table in the file, by its name there. `suffix` says its format."""
    kind, load, remedy = CONTAINERS[suffix]
    limits.check_limit(path.stat().st_size, limits.MAX_LOADED_BYTES, "bytes", place)
    try:
        content = load(path)
    except InputError, MemoryError:
        raise
    except Exception as error:  # The libraries raise all kinds for a file that they cannot parse.
        cause = str(error)[:200].rstrip(". ") or type(error).__name__
        raise InputError(f"{place} cannot be read as {kind}: {cause}. {remedy}") from error
    sheets = {
        name: open_frame(frame, f"{place}, table {name!r}" if name else place, first_row=1)
        for name, frame in _tables_in(content, "", _DEEPEST)
    }
    if not sheets:
        raise InputError(
            f"{place} has no table: this {kind} file holds {_summary(content)}. {remedy}"
        )
    for sheet in sheets.values() if isinstance(content, Mapping) else ():
        sheet.contents = f" This {kind} file holds {_summary(content)}. {remedy}"
    return sheets


def _is_column(value: Any) -> bool:
    if isinstance(value, list):
        return not any(isinstance(item, dict | list | np.ndarray) for item in value)
    return getattr(value, "ndim", 0) == 1 and value.dtype.kind != "V"


def _cells_of(record: dict[str, object]) -> dict[str, object]:
    """A field of a MATLAB struct may be [], which is an empty cell, or a matrix, which is none."""
    return {key: each for key, each in record.items() if getattr(each, "size", 1) == 1}


def _tables_in(value: Any, name: str, depth: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """Frames, lists of records, matrices, and named columns of the same length."""
    if isinstance(value, pd.DataFrame):
        yield name, value
    elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        yield name, pd.json_normalize(list(map(_cells_of, value)))
    elif isinstance(value, np.ndarray) and value.ndim == 2 and len(value) > 1:
        named = all(isinstance(cell, str) for cell in value[0])
        header = value[0] if named else range(1, value.shape[1] + 1)
        yield name, pd.DataFrame(value[int(named) :], columns=header)
    elif isinstance(value, Mapping) and depth:
        lengths = {key: len(each) for key, each in value.items() if _is_column(each)}
        if shared := [length for length, count in Counter(lengths.values()).items() if count > 1]:
            # A single value beside the columns, such as the subject, holds for every row.
            kept = (
                key for key in value if np.isscalar(value[key]) or lengths.get(key) == max(shared)
            )
            yield name, pd.DataFrame({key: value[key] for key in kept})
        for key, each in value.items():
            yield from _tables_in(each, f"{name}.{key}" if name else str(key), depth - 1)


def _summary(content: object) -> str:
    def described(value: object) -> str:
        if type(value).__name__ == "MatlabOpaque":
            return "an object, such as a table, that only MATLAB reads"
        if shape := getattr(value, "shape", None):
            return f"{' × '.join(map(str, shape))} array"
        if isinstance(value, Mapping):
            return f"fields {', '.join(map(str, value))}"
        return f"list of {len(value)}" if isinstance(value, list) else type(value).__name__

    if isinstance(content, Mapping) and content:
        return listing(f"{name}: {described(value)}" for name, value in content.items())
    return f"one {described(content)}"
