"""The cross-validated fits that Chung & Meyniel published with their paper."""

import csv
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np

from problearn.data.public.datasets.foucault2024 import DATASET
from problearn.data.public.download import PinnedFile, fetch
from problearn.errors import InputError
from problearn.progress import Progress

_DATASET_CODES = {"foucault2024": "FM", "gallistel2014": "G", "khaw2017": "K"}
_MODEL_CODES = {
    "hmm": "HMM",
    "hgf": "HGF",
    "vkf": "VKF",
    "mixture": "Mixed_delta",
    "reduced_bayes": "reduced_bayes",
    "reduced_bayes_weighted": "reduced_bayes_lamda",
    "change_point": "changepoint",
    "pid": "PID",
    "pearce_hall": "p_hall",
    "delta_rule": "delta_rule",
}


@dataclass(frozen=True, eq=False)
class PublishedFits:
    """One model's published fits to one dataset. Fold k holds out session k.

    Attributes
    ----------
    parameters : (subjects, folds, parameters) float64
    test_mse : (subjects, folds) float64
        NaN where the published file is empty.
    parameter_names
        The names that the published file gives to the last axis of `parameters`.
    """

    parameters: np.ndarray
    test_mse: np.ndarray
    parameter_names: tuple[str, ...]


@cache
def published_files() -> dict[str, PinnedFile]:
    """The files of results, by their paths in the repository that also holds the paper's data."""
    lines = files("problearn.paper").joinpath("published_files.csv").read_text("utf-8").splitlines()
    return {
        path: PinnedFile(DATASET.address, DATASET.folder, path, sha256, int(size))
        for sha256, size, path in csv.reader(lines[1:])
    }


def _read_numbers(path: Path) -> tuple[list[str], np.ndarray]:
    header, *rows = csv.reader(path.read_text("utf-8").splitlines())
    return header, np.array([[float(cell or "nan") for cell in row] for row in rows])


def published_fits(
    dataset: str,
    model: str,
    *,
    data_dir: str | Path | None = None,
    progress: Progress | None = None,
) -> PublishedFits:
    """Load the paper's parameters and held-out errors.

    Parameters
    ----------
    dataset, model
        One of the paper's three datasets and one of its ten models, by this package's names.
    data_dir, progress
        As for `load_public`.

    Returns
    -------
    PublishedFits
    """
    for name, known in ((dataset, _DATASET_CODES), (model, _MODEL_CODES)):
        if name not in known:
            raise InputError(f"The paper has no fits for {name!r}. Choose from {', '.join(known)}.")

    def read(kind: str) -> tuple[list[str], np.ndarray]:
        path = f"results/cv_MSE/{_DATASET_CODES[dataset]}_cv_{kind}_{_MODEL_CODES[model]}.csv"
        return _read_numbers(fetch(published_files()[path], data_dir=data_dir, progress=progress))

    _, test_mse = read("test")
    header, rows = read("paras")
    return PublishedFits(rows[:, 1:].reshape(*test_mse.shape, -1), test_mse, tuple(header[1:]))
