"""The unit of work: one model, cross-validated on a batch of subjects."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from problearn.compiler.program import Program
from problearn.data.dataset import Dataset, offsets_of
from problearn.fitting.objective import Objective
from problearn.fitting.optimizers.powell import powell
from problearn.fitting.optimizers.search import search
from problearn.fitting.pooling import Prior, penalty
from problearn.fitting.problems import Problems
from problearn.fitting.subject_fit import HALVES, SubjectFit

OPTIMIZERS: dict[str, Callable[[Problems, int], np.ndarray]] = {
    "default": search,
    "quick": partial(search, quick=True),
    "powell": powell,
}


# A batch is small enough to share out and to redo after an interruption, and large enough that
# Python's overhead is slight. Memory grows with its subjects times the square of their folds.
BATCH_TRIALS, BATCH_SUBJECTS, BATCH_FOLD_PAIRS = 60_000, 128, 32_000


def is_slow(program: Program, optimizer: str) -> bool:
    """Whether fitting runs in Python's interpreter."""
    return bool(program.slow_because) or optimizer == "powell"


def batches(
    program: Program, optimizer: str, dataset: Dataset, folds: np.ndarray, subjects: Iterable[int]
) -> Iterator[list[int]]:
    """Cut the subjects into units of work."""
    offsets = dataset.subject_trial_offsets
    trials, fold_counts = np.diff(offsets), np.maximum.reduceat(folds, offsets[:-1]).tolist()
    # Subjects who saw the same sequence share a whole-session model's work, if they are together.
    most_trials = 0 if is_slow(program, optimizer) else BATCH_TRIALS * (2 if program.written else 1)
    batch: list[int] = []
    for subject in subjects:
        grown = [*batch, subject]
        pairs = len(grown) * max(fold_counts[each] for each in grown) ** 2
        full = trials[grown].sum() > most_trials or len(grown) > BATCH_SUBJECTS
        if batch and (full or pairs > BATCH_FOLD_PAIRS):
            yield batch
            batch = []
        batch.append(subject)
    if batch:
        yield batch


@dataclass(frozen=True)
class Unit:
    """All that a worker needs. A subject's result does not depend on who else is in the unit.

    Attributes
    ----------
    folds : (trials,)
    priors
        One for each subject, if their parameters are pooled.
    for_report
        Whether to add what only a report needs: fits to halves of the data, and predictions.
    """

    program: Program
    dataset: Dataset
    folds: np.ndarray
    seed: int = 0
    optimizer: str = "default"
    priors: Sequence[Prior] | None = None
    for_report: bool = True

    @property
    def holds_the_gil(self) -> bool:
        """Whether most of the time goes to Python's interpreter, so that threads would not help."""
        return is_slow(self.program, self.optimizer)

    def __call__(self) -> list[SubjectFit]:
        objective = Objective(self.program, self.dataset, self.folds)
        fold_counts = (objective.counts > 0).sum(axis=0)
        training = [self._training_sets(count, len(objective.counts)) for count in fold_counts]
        edges = offsets_of([len(rows) for rows in training])
        subject = np.repeat(np.arange(len(training)), np.diff(edges))
        pull = penalty(self.priors) if self.priors else None
        problems = Problems(objective, subject, np.vstack(training), pull)

        positions = np.empty((len(problems), 0))
        if problems.free:
            positions = OPTIMIZERS[self.optimizer](problems, self.seed)
        counts = objective.counts[:, subject].T
        found = ~np.isnan(positions).any(axis=1) & (counts * problems.training).any(axis=1)
        # A stand-in keeps NaN out of the model's code; its results are discarded.
        values = problems.values(np.where(found[:, None], positions, 0.5))
        errors = objective.errors(subject, values).T
        with np.errstate(invalid="ignore", divide="ignore"):
            trained = np.where(problems.training, errors, 0).cumsum(axis=1)[:, -1]
            train_mse = trained / (counts * problems.training).sum(axis=1)
            found &= np.isfinite(train_mse)
            train_mse[~found] = np.nan
            test_mse = np.where(found[:, None] & np.isfinite(errors), errors / counts, np.nan)

        predictions = np.empty(0, np.float32)
        if self.for_report:
            problem = edges[objective.stretches.subject] + objective.stretches.fold
            held_out = objective.stretches.outputs(self.program, values[:, problem], found[problem])
            predictions = held_out[0].astype(np.float32)
        values[:, ~found] = np.nan
        trials = self.dataset.subject_trial_offsets
        fits = []
        for index, count in enumerate(fold_counts):
            rows, fold = slice(*edges[index : index + 2]), np.arange(1, count + 1)
            fits.append(
                SubjectFit(
                    parameters=values.T[rows],
                    train_mse=train_mse[rows],
                    test_mse=test_mse[rows][fold, fold],
                    n_test=objective.counts[fold, index],
                    predictions=predictions[trials[index] : trials[index + 1]],
                )
            )
        return fits

    def _training_sets(self, count: int, columns: int) -> np.ndarray:
        """A row for all folds, one without each fold in turn, then the odd and the even folds."""
        fold = np.arange(columns)
        rows = [fold != held_out for held_out in range(count + 1)]
        if self.for_report:
            rows += [fold % 2 == half % 2 for half in HALVES]
        return np.array(rows) & (fold > 0) & (fold <= count)
