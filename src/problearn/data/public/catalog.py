"""The public datasets, read from their original files."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from problearn.data.arranging import regular_dataset, reports_after_outcomes
from problearn.data.dataset import Dataset, Task
from problearn.data.public.download import fetch
from problearn.errors import InputError
from problearn.progress import Progress

if TYPE_CHECKING:
    import pandas as pd

_Fetch = Callable[[str], Path]
# Outcomes, estimates and hidden probabilities, each ordered by subject, session and trial.
# The files are pinned by hash, so the readers can rely on their layout.
_Columns = list[np.ndarray]


def _read_foucault(study: str, fetch_file: _Fetch) -> _Columns:
    """Subjects are contiguous runs of rows, so the platform's identifiers are never read."""
    from pyarrow import csv

    folder = f"data/Foucault_Meyniel_2024/structured-dataset/{study}_study"
    wanted = ["outcome", "estimate", "hidden_parameter"]
    table = csv.read_csv(
        fetch_file(f"{folder}/data_outcome-level.csv"),
        csv.ReadOptions(use_threads=False),
        convert_options=csv.ConvertOptions(
            include_columns=["task", *wanted], auto_dict_encode=True
        ),
    )
    task = table["task"].combine_chunks()
    rows = task.indices.to_numpy() == task.dictionary.to_pylist().index("ada-prob")
    return [table[column].to_numpy()[rows] for column in wanted]


def _read_gallistel(fetch_file: _Fetch) -> _Columns:
    from scipy.io import loadmat

    matrix = loadmat(fetch_file("data/GallistelPsychSci2014/Data.mat"))["Data1"]
    return [matrix[:, column] for column in (3, 4, 8)]


def _read_khaw(fetch_file: _Fetch) -> _Columns:
    paths = [fetch_file(f"data/Khaw_2017_Data/{stem}.txt") for stem in ("obs", "phats", "probs")]
    return [np.loadtxt(path).T for path in paths]


@dataclass(frozen=True)
class _Source:
    description: str
    citation: str
    shape: tuple[int, int, int]
    task: Task
    read: Callable[[_Fetch], _Columns]
    reports_come_first: bool = False


_FOUCAULT = "Foucault & Meyniel (2024), Open Mind 8; CC BY 4.0"
_SOURCES = {
    "foucault2024": _Source(
        "Short sessions with frequent changes",
        _FOUCAULT,
        (96, 15, 75),
        Task(0.05, 0.1, 0.9),
        partial(_read_foucault, "ada-learn"),
    ),
    "gallistel2014": _Source(
        "Long sessions with rare changes",
        "Gallistel, Krishan, Liu, Miller & Latham (2014), Psychological Review 121",
        (10, 10, 1000),
        Task(0.005),
        _read_gallistel,
    ),
    "khaw2017": _Source(
        "Long sessions with rare changes, some of them small",
        "Khaw, Stevens & Woodford (2017), Journal of Monetary Economics 91",
        (11, 10, 999),
        Task(0.005),
        _read_khaw,
        reports_come_first=True,
    ),
    "foucault2024_pilot": _Source(
        "The pilot of foucault2024; not used in the paper",
        _FOUCAULT,
        (20, 22, 75),
        Task(0.05, 0.1, 0.9),
        partial(_read_foucault, "ada-prob"),
    ),
}

PUBLIC_DATASETS = {name: source.description for name, source in _SOURCES.items()}
PAPER_DATASETS = ("foucault2024", "gallistel2014", "khaw2017")

_AFTER = "Each report was given after its row's outcome; the data are enough to confirm this."
_SHIFTED = (
    "The data are enough to show that each report was given before its row's outcome, so it is "
    "paired with the previous outcome and a session's last trial has no report."
)
_UNSHIFTED = (
    "Rows are taken as they stand, as in the paper, although the data are enough to show that "
    "each report was given before its row's outcome."
)


def load_public(
    name: str,
    *,
    data_dir: str | Path | None = None,
    aligned: bool = True,
    progress: Progress | None = None,
) -> Dataset:
    """Load a public dataset, downloading its files on first use.

    Parameters
    ----------
    name
        A key of `PUBLIC_DATASETS`.
    data_dir
        A local mirror to read instead; ``PROBLEARN_DATA`` by default.
    aligned
        Pair each report with the outcome that came just before it. If False, rows are taken as
        they stand in the files. Only ``khaw2017`` differs.
    progress
        Told about downloads.

    Returns
    -------
    Dataset
        With subjects, sessions and trials numbered from 1.
    """
    if name not in _SOURCES:
        raise InputError(f"There is no public dataset {name!r}. Choose from {', '.join(_SOURCES)}.")
    source = _SOURCES[name]
    columns = source.read(partial(fetch, data_dir=data_dir, progress=progress))
    outcome, estimate, probability = (column.reshape(source.shape) for column in columns)
    timing = _AFTER
    if source.reports_come_first:
        timing = _SHIFTED if aligned else _UNSHIFTED
    data = regular_dataset(
        name,
        outcome,
        estimate,
        probability,
        task=source.task,
        timing=timing,
        citation=source.citation,
    )
    return reports_after_outcomes(data) if source.reports_come_first and aligned else data


def list_datasets() -> pd.DataFrame:
    """Describe the public datasets, without downloading them.

    Returns
    -------
    DataFrame
        Columns ``name, subjects, sessions, trials, hazard, low, high, description, citation``.
        Sessions are for each subject, and trials for each session.
    """
    import pandas as pd

    return pd.DataFrame(
        {
            "name": name,
            **dict(zip(("subjects", "sessions", "trials"), source.shape, strict=True)),
            **vars(source.task),
            "description": source.description,
            "citation": source.citation,
        }
        for name, source in _SOURCES.items()
    )
