"""Writing a table in the format that its name says."""

import gzip
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from problearn.errors import InputError
from problearn.files import replacing
from problearn.text import defused, write_csv


def _gzipped_csv(frame: pd.DataFrame, path: Path) -> None:
    with gzip.open(path, "wt", encoding="utf-8", newline="", compresslevel=3) as stream:
        write_csv(frame, stream)


def _tsv(frame: pd.DataFrame, path: Path) -> None:
    labels = [name for name in frame if frame[name].dtype.kind not in "iufb"]
    safe = frame.assign(**{str(name): frame[name].map(defused) for name in labels})
    safe.rename(columns=defused).to_csv(path, sep="\t", index=False, lineterminator="\n")


_WRITERS: dict[str, Callable[[pd.DataFrame, Path], object]] = {
    ".csv": write_csv,
    ".txt": write_csv,
    ".tsv": _tsv,
    ".csv.gz": _gzipped_csv,
    ".parquet": lambda frame, path: frame.to_parquet(path, index=False),
    ".feather": lambda frame, path: frame.reset_index(drop=True).to_feather(path),
}


def check_table_name(path: str | Path) -> str:
    """The ending that says how `write_table` would write this file. Any other is refused."""
    name = Path(path).name.lower()
    # A name with no extension says nothing, and is read as text.
    ending = next(
        (each for each in _WRITERS if name.endswith(each)), None if "." in name else ".csv"
    )
    if ending is None:
        raise InputError(f"{path} cannot be written. End the name in one of {', '.join(_WRITERS)}.")
    return ending


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write a frame so that `read_table` reads it back, whole or not at all.

    The name says the format: ``.csv``, ``.txt``, ``.tsv``, ``.csv.gz``, ``.parquet`` or
    ``.feather``. Any other extension is refused.
    """
    write = _WRITERS[check_table_name(path)]
    with replacing(Path(path)) as temporary:
        write(frame, temporary)
