"""The fits to be made on a batch of subjects, as seen by an optimiser.

Optimisers work in the unit cube of the free parameters, and see training errors only.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit

from problearn.fitting.objective import Objective
from problearn.models.parameter import Parameter

#: The step, in the unit cube, of a finite difference.
STEP = 1e-7


@dataclass(frozen=True)
class Penalty:
    """A quadratic cost for straying from a centre, added to the sum of squared errors.

    Attributes
    ----------
    centre : (problems, free parameters)
    precision : (problems, free parameters, free parameters)
    """

    centre: np.ndarray
    precision: np.ndarray


@dataclass(frozen=True)
class Problems:
    """Least-squares problems that share a model.

    Attributes
    ----------
    subject : (problems,)
        In increasing order.
    training : (problems, folds + 1) bool
        The folds that each problem is fitted to.
    """

    objective: Objective
    subject: np.ndarray
    training: np.ndarray
    penalty: Penalty | None = None

    def __len__(self) -> int:
        return len(self.subject)

    @cached_property
    def free(self) -> dict[int, Parameter]:
        """The free parameters, by their place among all of the model's."""
        parameters = self.objective.program.parameters.values()
        return {index: parameter for index, parameter in enumerate(parameters) if parameter.free}

    def values(self, positions: np.ndarray) -> np.ndarray:
        """All parameters' values, (parameters, points), at positions of shape (points, free)."""
        parameters = self.objective.program.parameters.values()
        values = np.empty((len(parameters), len(positions)))
        values.T[:] = [parameter.low for parameter in parameters]
        for (index, parameter), column in zip(self.free.items(), positions.T):
            values[index] = parameter.from_unit(column)
        return values

    def losses(self, which: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """The loss of problem ``which[i]`` at ``positions[i]``; infinite if that is invalid."""
        distinct, lane = _shared_lanes(self.subject[which], positions)
        errors = self.objective.errors(
            self.subject[which[distinct]], self.values(positions[distinct])
        )
        losses = _training_sums(errors[:, None], self.training, which, lane)[:, 0]
        if self.penalty:
            losses += self.penalties(which, positions)[0]
        return np.where(np.isnan(losses), np.inf, losses)

    def quadratic_models(
        self, which: np.ndarray, positions: np.ndarray, moving: np.ndarray
    ) -> np.ndarray:
        """Symmetric matrices, (points, moving + 1, moving + 1), with the loss in the corner.

        The rest of the first row is half the gradient along the moving axes, and what remains is
        half the Gauss-Newton Hessian.
        """
        distinct, lane = _shared_lanes(self.subject[which], positions)
        steps = np.where(positions > 0.5, -STEP, STEP)
        places = np.array(list(self.free))[moving]
        values = self.values(np.vstack([positions[distinct], (positions + steps)[distinct]]))
        here, moved = values[:, : len(distinct)], values[places, len(distinct) :]
        subjects = self.subject[which[distinct]]
        sums = self.objective.normal_equations(subjects, here, places.tolist(), moved)
        packed = _training_sums(sums, self.training, which, lane)
        models = _unpacked(packed, steps[:, moving])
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


def _shared_lanes(subjects: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Problems of one subject that ask for the same position share its evaluation.

    Returns the distinct requests, in order of subject, and each request's place among them.
    """
    order = np.lexsort((positions @ np.sqrt(np.arange(2, 2 + positions.shape[1])), subjects))
    rows = np.column_stack([subjects, positions])[order]
    new = np.r_[True, (rows[1:] != rows[:-1]).any(axis=1)]
    lane = np.empty(len(rows), np.int64)
    lane[order] = np.cumsum(new) - 1
    return order[new], lane


@njit(cache=True, nogil=True)
def _training_sums(
    totals: np.ndarray, training: np.ndarray, which: np.ndarray, lane: np.ndarray
) -> np.ndarray:
    """Adds folds in order. Taking the held-out fold from a grand total would leak its rounding."""
    folds, terms, _ = totals.shape
    sums = np.zeros((len(which), terms))
    for fold in range(folds):
        for point in range(len(which)):
            if training[which[point], fold]:
                for term in range(terms):
                    sums[point, term] += totals[fold, term, lane[point]]
    return sums


@njit(cache=True, nogil=True)
def _unpacked(packed: np.ndarray, steps: np.ndarray) -> np.ndarray:
    points, size = len(steps), steps.shape[1] + 1
    models = np.empty((points, size, size))
    for point in range(points):
        for row in range(size):
            for column in range(row + 1):
                value = packed[point, row * (row + 1) // 2 + column]
                value /= steps[point, row - 1] if row else 1.0
                value /= steps[point, column - 1] if column else 1.0
                models[point, row, column] = models[point, column, row] = value
    return models
