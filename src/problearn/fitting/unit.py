"""The unit of work: one model, cross-validated on a batch of subjects."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from problearn.compiler.program import Program
from problearn.data.dataset import Dataset
from problearn.data.offsets import offsets_of
from problearn.fitting.intervals import intervals
from problearn.fitting.optimizers.powell import powell
from problearn.fitting.optimizers.search import search, search_near, thorough
from problearn.fitting.pooling import Prior, penalty
from problearn.fitting.problems import Problems
from problearn.fitting.scoring.objective import Objective
from problearn.fitting.scoring.stretches import outputs_by_label
from problearn.fitting.subject_fit import HALVES, SubjectFit

OPTIMIZERS: dict[str, Callable[[Problems, int], np.ndarray]] = {
    "default": search,
    "quick": partial(search, depth="quick"),
    "thorough": thorough,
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
        trials = self.dataset.subject_trial_offsets
        fold_counts = np.maximum.reduceat(self.folds, trials[:-1])
        training = [self._training_sets(count) for count in fold_counts]
        edges = offsets_of([len(rows) for rows in training])
        objective = Objective(self.program, self.dataset, self.folds)
        subject = np.repeat(np.arange(len(training)), np.diff(edges))
        pull = penalty(self.priors) if self.priors else None
        problems = Problems(objective, subject, np.vstack(training), pull)

        positions = self._best_positions(problems)
        found = ~np.isnan(positions).any(axis=1) & (problems.counts > 0)
        # A stand-in keeps NaN out of the model's code; its results are discarded.
        positions = np.where(found[:, None], positions, 0.5)
        values = problems.values(positions)
        held_out = objective.parts.fold == (np.arange(len(subject)) - edges[subject])[:, None]
        losses = objective.losses(subject, values).T * objective.loss.reported_unit
        n_test = (objective.counts[:, subject].T * held_out).sum(axis=1)
        train_loss = _mean(losses, problems.training, problems.counts, found)
        found &= ~np.isnan(train_loss)
        test_loss = _mean(losses, held_out, n_test, found)
        values[:, ~found] = np.nan

        predictions = np.empty(0, np.float32)
        if self.for_report:
            rows = np.minimum(edges[:-1, None] + np.arange(self.folds.max() + 1), len(subject) - 1)
            estimates = outputs_by_label(self.program, self.dataset, self.folds, values.T[rows])
            predictions = estimates[0].astype(np.float32)
        ends = self._intervals(problems, edges[:-1], positions, found)
        if self.for_report and self.program.variation:
            halves = (edges[1:, None] - HALVES).ravel()
            values[:, halves] = np.where(_trained(problems)[:, halves], values[:, halves], np.nan)
        fits = []
        for index, count in enumerate(fold_counts):
            own = slice(*edges[index : index + 2])
            fits.append(
                SubjectFit(
                    parameters=values.T[own],
                    train_loss=train_loss[own],
                    test_loss=test_loss[own][1 : count + 1],
                    n_test=n_test[own][1 : count + 1],
                    predictions=predictions[trials[index] : trials[index + 1]],
                    intervals=ends[index],
                )
            )
        return fits

    def _best_positions(self, problems: Problems) -> np.ndarray:
        """With conditions, the search is for shared values, which the copies then start from."""
        program, optimize = self.program, OPTIMIZERS[self.optimizer]
        if not problems.free:
            return np.empty((len(problems), 0))
        if not program.variation:
            return optimize(problems, self.seed)
        objective = Objective(program.varying(None), self.dataset, self.folds)
        shared = Problems(objective, problems.subject, problems.folds)
        declared = np.empty(len(program.parameters), np.int64)
        declared[program.places] = np.arange(program.places.shape[1])
        axes = np.searchsorted(list(shared.free), declared[list(problems.free)])
        return search_near(problems, optimize(shared, self.seed)[:, axes])

    def _intervals(
        self, problems: Problems, overall: np.ndarray, positions: np.ndarray, found: np.ndarray
    ) -> np.ndarray:
        """(subjects, 2, parameters), or nothing for each subject if there is no likelihood."""
        if not self.program.response:
            return np.empty((len(overall), 2, 0))
        ends = np.full((len(overall), 2, len(self.program.parameters)), np.nan)
        if len(which := overall[found[overall]]):
            left_out = [
                positions[first + np.flatnonzero(found[first:][: folds + 1])[1:]]
                for first, folds in zip(which, problems.folds[which].sum(axis=1))
            ]
            for side, end in enumerate(intervals(problems, which, positions[which], left_out)):
                ends[found[overall], side] = problems.values(end).T
        return ends

    def _training_sets(self, count: int) -> np.ndarray:
        """A row for all folds, one without each fold in turn, then the odd and the even folds."""
        fold = np.arange(self.folds.max() + 1)
        rows = [fold != held_out for held_out in range(count + 1)]
        if self.for_report:
            rows += [fold % 2 == half % 2 for half in HALVES]
        return np.array(rows) & (fold > 0) & (fold <= count)


def _trained(problems: Problems) -> np.ndarray:
    """Whether each fit saw a response in a condition that each parameter acts in."""
    program, parts = problems.objective.program, problems.objective.parts
    acts = np.zeros((len(program.parameters), len(parts.fold)), bool)
    acts[program.places[parts.condition].T, np.arange(len(parts.fold))] = True
    return acts @ (problems.training.T & (problems.objective.counts[:, problems.subject] > 0))


def _mean(
    losses: np.ndarray, parts: np.ndarray, counts: np.ndarray, found: np.ndarray
) -> np.ndarray:
    """Each problem's loss a response over some parts; NaN if it has no fit or that is invalid."""
    with np.errstate(invalid="ignore", divide="ignore"):
        # Added in order, so that the empty parts of other subjects do not change the rounding.
        means = np.where(parts, losses, 0).cumsum(axis=1)[:, -1] / counts
    return np.where(found & np.isfinite(means), means, np.nan)
