"""What every analysis starts from, and how it says that an input is lacking."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from problearn.data.dataset import Dataset
from problearn.errors import InputError
from problearn.runs.ranking import comparable
from problearn.runs.results import Run

BATCH_TRIALS = 250_000


class Unavailable(InputError):
    """An analysis lacks its inputs. The message says which, and reports print it in its place."""


def dataset_of(run: Run, dataset: str) -> Dataset:
    """One of a run's datasets, by name."""
    if dataset not in run.datasets:
        raise InputError(f"The run has no dataset {dataset!r}. It has {', '.join(run.datasets)}.")
    return run.datasets[dataset]


def ranked_errors(run: Run, dataset: str) -> pd.DataFrame:
    """CV-MSE of the subjects and models on the leaderboard, with the models in its order."""
    dataset_of(run, dataset)
    errors = comparable(run.subject_errors(dataset))
    if errors.empty:
        raise Unavailable("No model was fitted successfully to any subject.")
    board = run.leaderboard
    return errors[[name for name in board["model"][board["dataset"] == dataset] if name in errors]]


def subject_index(dataset: Dataset) -> pd.Index:
    """A dataset's subjects, as the index of a frame."""
    return pd.Index(dataset.subjects, name="subject")


@dataclass(frozen=True)
class Batch:
    """Some consecutive subjects of a dataset. Its own indices count from its start."""

    dataset: Dataset
    subjects: slice

    @property
    def size(self) -> int:
        """The number of subjects."""
        return self.subjects.stop - self.subjects.start

    @cached_property
    def _session_bounds(self) -> np.ndarray:
        return self.dataset.subject_offsets[self.subjects.start : self.subjects.stop + 1]

    @cached_property
    def _trial_bounds(self) -> np.ndarray:
        return self.dataset.session_offsets[self._session_bounds[0] : self._session_bounds[-1] + 1]

    @property
    def rows(self) -> slice:
        """Where the batch lies among the dataset's trials."""
        return slice(self._trial_bounds[0], self._trial_bounds[-1])

    @cached_property
    def subject_of_session(self) -> np.ndarray:
        """The index of each session's subject."""
        return np.repeat(np.arange(self.size), np.diff(self._session_bounds))

    @cached_property
    def session(self) -> np.ndarray:
        """The index of each trial's session."""
        return np.repeat(np.arange(len(self._trial_bounds) - 1), np.diff(self._trial_bounds))

    @cached_property
    def subject(self) -> np.ndarray:
        """The index of each trial's subject."""
        return self.subject_of_session[self.session]

    def residuals(self, predictions: np.ndarray) -> np.ndarray:
        """Reports less the dataset's `predictions`; NaN on trials that are not scored."""
        return self.dataset.estimate[self.rows] - predictions[self.rows]


def batches(dataset: Dataset) -> Iterator[Batch]:
    """Whole subjects, about `BATCH_TRIALS` trials at a time, so that temporaries stay small."""
    for subjects, _ in dataset.batches(BATCH_TRIALS):
        yield Batch(dataset, slice(int(subjects[0]), int(subjects[-1]) + 1))


def mean_by(index: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """The mean of the values at each index from 0 to ``size - 1``, skipping NaN."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.bincount(index, np.where(known, values, 0), size) / np.bincount(
            index, known, size
        )
