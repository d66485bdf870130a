"""Writing a table in the format that its name says."""

import gzip
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from problearn.errors import InputError
from problearn.files import replacing
from problearn.text import write_csv


def _gzipped_csv(frame: pd.DataFrame, path: Path) -> None:
    with gzip.open(path, "wt", encoding="utf-8", newline="", compresslevel=3) as stream:
        write_csv(frame, stream)


_WRITERS: dict[str, Callable[[pd.DataFrame, Path], object]] = {
    ".csv": write_csv,
    ".txt": write_csv,
    ".tsv": partial(write_csv, delimiter="\t"),
    ".csv.gz": _gzipped_csv,
    ".parquet": lambda frame, path: frame.to_parquet(path, index=False),
    ".feather": lambda frame, path: frame.reset_index(drop=True).to_feather(path),
}


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write a frame so that `read_table` reads it back, whole or not at all.

    The name says the format: ``.csv``, ``.txt``, ``.tsv``, ``.csv.gz``, ``.parquet`` or
    ``.feather``. Any other extension is refused.
    """
    name = Path(path).name.lower()
    # A name with no extension says nothing, and is read as text.
    unnamed = None if "." in name else write_csv
    write = next((each for ending, each in _WRITERS.items() if name.endswith(ending)), unnamed)
    if write is None:
        raise InputError(f"{path} cannot be written. End the name in one of {', '.join(_WRITERS)}.")
    with replacing(Path(path)) as temporary:
        write(frame, temporary)
