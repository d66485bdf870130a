"""What every analysis starts from, and how it says that an input is lacking."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from problearn.data.dataset import Dataset
from problearn.errors import InputError
from problearn.runs.ranking import best_first, comparable
from problearn.runs.results import Fits, Run

BATCH_TRIALS = 250_000
# The `source` of rows that describe the subjects and not a model.
REPORTS, CHOICES = "subjects' reports", "subjects' choices"
#: The built-in model that holds a fixed belief.
NO_LEARNING = "constant"


class Unavailable(InputError):
    """An analysis lacks its inputs. The message says which, and reports print it in its place."""


def dataset_of(run: Run, dataset: str) -> Dataset:
    """One of a run's datasets, by name."""
    if dataset not in run.datasets:
        raise InputError(f"The run has no dataset {dataset!r}. It has {', '.join(run.datasets)}.")
    return run.datasets[dataset]


def ratings_of(dataset: Dataset) -> Dataset:
    """The dataset, if its responses are ratings."""
    if dataset.has_choices:
        raise Unavailable("This needs ratings, and these data are choices.")
    return dataset


def responses_label(dataset: Dataset) -> str:
    """The `source` of the subjects' own responses."""
    return CHOICES if dataset.has_choices else REPORTS


def fits_of(run: Run, dataset: str, score: str) -> Fits:
    """The run's fits by a score, if it has some for this dataset."""
    data, fits = dataset_of(run, dataset), run.fits(score, dataset)
    if score not in run.scores_of(dataset):
        if score == "mse":
            ratings_of(data)
        lacking = "least-squares" if score == "mse" else "maximum-likelihood"
        raise Unavailable(f"This needs {lacking} fits. Repeat the run with --score both.")
    return fits


def leading_score(run: Run, dataset: str) -> str:
    """The score that answers "which learner?": the likelihood, if the dataset has it."""
    dataset_of(run, dataset)
    return run.scores_of(dataset)[0]


def ranked_errors(run: Run, dataset: str, score: str = "mse") -> pd.DataFrame:
    """The held-out scores of the ranked subjects and models, with the best model first."""
    fits = fits_of(run, dataset, score)
    errors = comparable(run.subject_errors(dataset, score))
    if errors.empty:
        raise Unavailable("No model was fitted successfully to any subject.")
    return errors[best_first(errors, fits.free_parameters)]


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
