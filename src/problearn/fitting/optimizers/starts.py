"""The global half of the search: one spread of points, scored once for all of a subject's fits."""

from collections.abc import Sequence

import numpy as np

from problearn.fitting.problems import Problems
from problearn.jit import cached_njit
from problearn.models.parameter import Parameter


def spread(count: int, dimensions: int, seed: int) -> np.ndarray:
    """Evenly spread points in the unit cube, shifted at random: Roberts's additive recurrence.

    Importing SciPy's Sobol points would take longer than fitting most models.
    """
    ratio = 2.0
    for _ in range(64):
        ratio = (1 + ratio) ** (1 / (dimensions + 1))
    strides = ratio ** -np.arange(1.0, dimensions + 1)
    shift = np.random.default_rng(seed).random(dimensions)
    return (shift + np.arange(count)[:, None] * strides) % 1


def candidates_for(parameters: Sequence[Parameter], count: int, seed: int) -> np.ndarray:
    """Positions to score, with shape (count, parameters)."""
    if not parameters:
        return np.empty((1, 0))
    # Optima often lie on a bound, so the outermost points are put there.
    candidates = np.clip(spread(count, len(parameters), seed) * 1.1 - 0.05, 0, 1)
    # The low decades of a log scale tend to fit alike, so every second point favours the top.
    for parameter, column in zip(parameters, candidates[::2].T):
        if parameter.log:
            value = parameter.low + column**2 * (parameter.high - parameter.low)
            column[:] = np.clip(parameter.to_unit(value), 0, 1)
    # Neighbouring lanes then tend to branch alike, which speeds up models of whole sessions.
    return candidates[np.lexsort((candidates[:, 0], np.floor(candidates[:, -1] * 16)))]


def best_points(
    problems: Problems, candidates: np.ndarray, rest: np.ndarray, count: int, apart: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each problem's best valid points, no two closer than `apart`: their problems and positions.

    Parameters
    ----------
    candidates : (points, axes)
        Positions on the first axes.
    rest : (subjects, axes)
        Each subject's position on the others.
    """
    subjects, size = len(rest), len(candidates)
    positions = np.hstack([np.tile(candidates, (subjects, 1)), np.repeat(rest, size, axis=0)])
    errors = problems.objective.losses(
        np.repeat(np.arange(subjects), size), problems.values(positions)
    ).reshape(-1, subjects, size)
    positions = positions.reshape(subjects, size, -1)
    chosen = np.empty((len(problems), count), np.int64)
    axes = np.ascontiguousarray(candidates.T)
    for subject in range(subjects):
        which = np.flatnonzero(problems.subject == subject)
        losses = np.zeros((len(which), size))
        if problems.penalty:
            pairs = np.repeat(which, size), np.tile(positions[subject], (len(which), 1))
            losses += problems.penalties(*pairs)[0].reshape(losses.shape)
        own = np.ascontiguousarray(errors[:, subject])
        chosen[which] = _choose(own, problems.training[which], losses, axes, count, apart)
    which, rank = np.nonzero(chosen >= 0)
    return which, positions[problems.subject[which], chosen[which, rank]]


@cached_njit(nogil=True)
def _choose(
    errors: np.ndarray,
    training: np.ndarray,
    losses: np.ndarray,
    axes: np.ndarray,
    count: int,
    apart: float,
) -> np.ndarray:
    problems, size = losses.shape
    chosen = np.full((problems, count), -1)
    distance = np.empty(size)
    for problem in range(problems):
        loss = losses[problem]
        for fold in range(len(errors)):
            if training[problem, fold]:
                for point in range(size):
                    loss[point] += errors[fold, point]
        for rank in range(count):
            best, lowest = -1, np.inf
            for point in range(size):
                if loss[point] < lowest:
                    best, lowest = point, loss[point]
            if best < 0:
                break
            chosen[problem, rank] = best
            distance[:] = 0.0
            for axis in axes:
                centre = axis[best]
                for point in range(size):
                    distance[point] += (axis[point] - centre) ** 2
            for point in range(size):
                loss[point] = np.inf if distance[point] <= apart**2 else loss[point]
    return chosen
