"""The fits to be made on a batch of subjects, as seen by an optimiser.

Optimisers work in the unit cube of the free parameters, and see training losses only.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from problearn.fitting.scoring.objective import Objective
from problearn.fitting.scoring.passes import distinct_columns
from problearn.jit import cached_njit
from problearn.models.parameter import Parameter
from problearn.models.search_scale import SearchScale

#: The step, in the unit cube, of a written link's finite difference.
STEP = 1e-7


@dataclass(frozen=True)
class Penalty:
    """A quadratic cost for straying from a centre, added to the loss.

    Attributes
    ----------
    centre : (problems, free parameters)
    precision : (problems, free parameters, free parameters)
    """

    centre: np.ndarray
    precision: np.ndarray


@dataclass(frozen=True)
class Problems:
    """Fits of one model.

    Attributes
    ----------
    subject : (problems,)
        In increasing order.
    folds : (problems, folds + 1) bool
        The folds that each problem is fitted to.
    """

    objective: Objective
    subject: np.ndarray
    folds: np.ndarray
    penalty: Penalty | None = None

    def __len__(self) -> int:
        return len(self.subject)

    @cached_property
    def training(self) -> np.ndarray:
        """The parts that each problem is fitted to: (problems, parts + 1) bool."""
        return self.objective.parts.within(self.folds)

    @cached_property
    def counts(self) -> np.ndarray:
        """How many responses each problem is fitted to."""
        return (self.objective.counts[:, self.subject].T * self.training).sum(axis=1)

    @cached_property
    def free(self) -> dict[int, Parameter]:
        """The free parameters, by their place among all of the model's."""
        parameters = self.objective.program.parameters.values()
        return {index: parameter for index, parameter in enumerate(parameters) if parameter.free}

    @cached_property
    def free_in_learner(self) -> list[Parameter]:
        """Those of the learner and its stages, which come before the response's."""
        size = self.objective.program.belief_parameters
        return [parameter for place, parameter in self.free.items() if place < size]

    @property
    def is_smooth(self) -> bool:
        """Whether none of the learner's parameters moves its estimates in steps."""
        return all(parameter.smooth for parameter in self.free_in_learner)

    @property
    def subjects(self) -> int:
        return self.objective.counts.shape[1]

    def only(self, which: np.ndarray) -> Problems:
        """Some of the problems, and no subjects but theirs."""
        subjects, subject = np.unique(self.subject[which], return_inverse=True)
        every_part = np.ones((len(subjects), len(self.objective.counts)), bool)
        pull = self.penalty and Penalty(self.penalty.centre[which], self.penalty.precision[which])
        objective = self.objective.restricted(subjects, every_part)
        return Problems(objective, subject, self.folds[which], pull)

    def rough(self) -> Problems:
        """The same in single precision."""
        return replace(self, objective=self.objective.rough())

    def halves(self) -> tuple[Problems, tuple[np.ndarray, np.ndarray]]:
        """Fits to each subject's odd folds and even folds, and which of them lie within which fit.

        Each half is a subject of its own. The pairs are of a problem here and a half there.
        """
        parts, counts = self.objective.parts, self.objective.counts
        fold = np.arange(self.folds.shape[1])
        has = counts.T @ (parts.fold[:, None] == fold) > 0
        subject, parity = np.divmod(np.arange(2 * len(has)), 2)
        folds = has[subject] & (fold % 2 != parity[:, None])
        objective = self.objective.restricted(subject, parts.within(folds))
        own = 2 * self.subject[:, None] + np.arange(2)
        inside = ~(folds[own] & ~self.folds[:, None]).any(axis=2) & folds[own].any(axis=2)
        pairs = np.nonzero(inside)[0], own[inside]
        return Problems(objective, np.arange(len(subject)), folds), pairs

    def values(self, positions: np.ndarray) -> np.ndarray:
        """All parameters' values, (parameters, points), at positions of shape (points, free)."""
        values = np.repeat(self._lows, len(positions), axis=1)
        values[list(self.free)] = self._scales.values(positions.T)
        return values

    @cached_property
    def _lows(self) -> np.ndarray:
        return np.reshape(
            [each.low for each in self.objective.program.parameters.values()], (-1, 1)
        )

    @cached_property
    def _scales(self) -> SearchScale:
        return SearchScale.stacked(each.search_scale for each in self.free.values())

    def losses(self, which: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """The loss of problem ``which[i]`` at ``positions[i]``; infinite if that is invalid."""
        losses = self.quadratic_models(which, positions, np.arange(0))[:, 0, 0]
        return np.where(np.isnan(losses), np.inf, losses)

    def quadratic_models(
        self, which: np.ndarray, positions: np.ndarray, moving: np.ndarray
    ) -> np.ndarray:
        """Symmetric matrices, (points, moving + 1, moving + 1), with the loss in the corner.

        The rest of the first row is half the gradient along the moving axes, and what remains
        stands in for half the Hessian.
        """
        distinct, lane = self._shared_lanes(which, positions)
        places, here = np.array(list(self.free))[moving].tolist(), positions[distinct]
        values = self.values(here)
        scales = self._scales.slopes(here.T).T[:, moving] if places else here[:, :0]
        written = moving[np.less(places, self.objective.program.written_parameters)]
        moved = values[:0]
        if len(written):
            steps = np.where(here > 0.5, -STEP, STEP)
            moved = self._scales.values((here + steps).T)[written]
            scales[:, : len(written)] = 1 / steps[:, written]
        subjects = self.subject[which[distinct]]
        sums = self.objective.sums(subjects, values, places, moved)
        models = _models(
            sums.totals, sums.axes, self.training, which, sums.column[lane], scales[lane]
        )
        if self.penalty:
            cost, pull, precision = self.penalties(which, positions)
            models[:, 0, 0] += cost
            models[:, 0, 1:] += pull[:, moving]
            models[:, 1:, 0] += pull[:, moving]
            models[:, 1:, 1:] += precision[:, moving][:, :, moving]
        return models

    def penalties(
        self, which: np.ndarray, positions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The penalty, half its gradient and half its Hessian."""
        assert self.penalty is not None
        gap, precision = positions - self.penalty.centre[which], self.penalty.precision[which]
        pull = (precision * gap[:, None]).sum(axis=2)
        return (pull * gap).sum(axis=1), pull, precision

    def _shared_lanes(
        self, which: np.ndarray, positions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Problems of one subject that ask for the same position share its evaluation."""
        return distinct_columns(np.vstack([self.subject[which], positions.T]))


@cached_njit(nogil=True)
def _models(
    sums: np.ndarray,
    axes: np.ndarray,
    training: np.ndarray,
    which: np.ndarray,
    lane: np.ndarray,
    scales: np.ndarray,
) -> np.ndarray:
    """Adds parts in order. Taking the held-out fold from a grand total would leak its rounding."""
    size, points = scales.shape[1] + 1, len(which)
    totals, trains = np.zeros((size, size, points)), np.empty(points, np.bool_)
    for part in range(1, len(sums)):
        for point in range(points):
            trains[point] = training[which[point], part]
        term = 0
        for row in range(axes.shape[1] + 1):
            for column in range(row + 1):
                one = axes[part, row - 1] + 1 if row else 0
                other = axes[part, column - 1] + 1 if column else 0
                total, added = totals[one, other], sums[part, term]
                for point in range(points):
                    value = added[np.uint64(lane[point])]
                    total[point] += value if trains[point] else 0.0
                term += 1
    models = np.empty((points, size, size))
    for point, model in enumerate(models):
        model[0, 0] = totals[0, 0, point]
        for row in range(1, size):
            for column in range(row + 1):
                value = totals[row, column, point] * scales[point, row - 1]
                value *= scales[point, column - 1] if column else 1.0
                model[row, column] = model[column, row] = value
        # A parameter whose slope overflows is left to the search that needs no gradient.
        for row in range(1, size):
            if not np.isfinite(model[row, row]):
                model[row, :] = model[:, row] = 0.0
    return models
