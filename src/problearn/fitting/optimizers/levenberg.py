"""Bounded Levenberg-Marquardt, for many starts of many problems in step.

SciPy's overhead for one call exceeds a whole fit here. Each start keeps its own damping and
stops by itself, so its result does not depend on what else is in the batch. The compiled
functions share this file because Numba's cache does not notice edits to a callee in another.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from problearn.fitting.problems import Problems
from problearn.jit import cached_njit

#: A start has converged when a step promises less than this share of its loss.
TOLERANCE = 1e-6
#: A loss this small is rounding error.
EXACT = 1e-22
#: A start is dropped once it is this many of its steps behind a better one.
PATIENCE = 8
#: Or once its squared distance from one, times the share of its loss that a step gains, is below
#: this. Distance alone is not enough: a near start that still falls fast may be in another basin.
JOINED = 3e-4

# The columns of a start's scalar state.
_DAMPING, _PROMISED, _GAINED, _USE_CORRECTION, _STEPS, _NEGLIGIBLE = range(6)


class Care(NamedTuple):
    """How boldly a descent begins, and how soon it may end, in units of the loss.

    Attributes
    ----------
    damping
        The most that the first step is damped. Starts that are near a minimum need little.
    negligible
        A gain that is not worth a step: one number, or one for each start.
    steps
        The most that it takes.
    """

    damping: float = np.inf
    negligible: float | np.ndarray = 0.0
    steps: int = 150


def descend(
    problems: Problems,
    which: np.ndarray,
    starts: np.ndarray,
    moving: np.ndarray,
    care: Care = Care(),
) -> tuple[np.ndarray, np.ndarray]:
    """Improve each start along the moving axes.

    Parameters
    ----------
    which : (starts,)
        Each start's problem, in increasing order.
    starts : (starts, free parameters)

    Returns
    -------
    The final positions, and the quadratic models there, with the loss in the corner.
    """
    size = len(moving)
    positions, trials = starts.copy(), starts.copy()
    models = np.full((len(which), size + 1, size + 1), np.inf)
    corrections, state = np.zeros((len(which), size, size)), np.zeros((len(which), 6))
    active = np.arange(len(which))
    state[:, _DAMPING], state[:, _NEGLIGIBLE] = care.damping, care.negligible
    for _ in range(care.steps):
        found = problems.quadratic_models(which[active], trials[active], moving)
        active = _advance(active, found, positions, trials, moving, models, corrections, state)
        active = _contenders(active, which, trials, models, state)
        if not len(active):
            break
    return positions, models


@cached_njit(nogil=True, error_model="numpy")
def _advance(
    active: np.ndarray,
    found: np.ndarray,
    positions: np.ndarray,
    trials: np.ndarray,
    moving: np.ndarray,
    models: np.ndarray,
    corrections: np.ndarray,
    states: np.ndarray,
) -> np.ndarray:
    """Accept or reject each trial position, propose the next, and say which starts go on."""
    size = len(moving)
    here, step, hessian = np.empty(size), np.empty(size), np.empty((size, size))
    work, going_on = np.empty((size + 2, size)), np.zeros(len(active), np.bool_)
    for order, start in enumerate(active):
        model, new, state = models[start], found[order], states[start]
        for axis in range(size):
            step[axis] = trials[start, moving[axis]] - positions[start, moving[axis]]
        gained = model[0, 0] - new[0, 0]
        first = state[_STEPS] == 0
        state[_STEPS] += 1
        if first:
            steepest = 0.0
            for axis in range(1, size + 1):
                steepest = max(steepest, new[axis, axis])
            state[_DAMPING] = min(state[_DAMPING], 0.01 * steepest, 0.1 * new[0, 0])
        elif gained > 0:
            state[_USE_CORRECTION] = _learn_curvature(model, new, step, corrections[start], work)
            agreement = gained / state[_PROMISED]
            state[_DAMPING] *= max(0.1, 1 - (2 * agreement - 1) ** 3)
        else:
            length = 0.0
            for axis in range(size):
                length += step[axis] ** 2
            state[_DAMPING] = max(4 * state[_DAMPING], state[_PROMISED] / length)
        if gained > 0:
            state[_GAINED] = 0.0 if first else gained
            for row in range(size + 1):
                for column in range(size + 1):
                    model[row, column] = new[row, column]
            for axis in moving:
                positions[start, axis] = trials[start, axis]
        if not EXACT < model[0, 0] < np.inf:
            continue

        for row in range(size):
            here[row] = positions[start, moving[row]]
        for correct in (state[_USE_CORRECTION], 0.0):
            for row in range(size):
                for column in range(size):
                    extra = corrections[start, row, column] if correct else 0.0
                    hessian[row, column] = model[row + 1, column + 1] + extra
            promised = _bounded_step(hessian, model[0, 1:], state[_DAMPING], here, step, work)
            if promised > 0:
                break
        state[_PROMISED] = promised
        for axis in range(size):
            trials[start, moving[axis]] = min(max(here[axis] + step[axis], 0.0), 1.0)
        # Heavy damping can make a step promise little while the last one still gained much.
        enough = max(TOLERANCE * model[0, 0], state[_NEGLIGIBLE])
        going_on[order] = promised > enough or (promised > 0 and gained > 100 * enough)
    return active[going_on]


@njit(error_model="numpy")
def _decrease(hessian: np.ndarray, gradient: np.ndarray, step: np.ndarray) -> float:
    total = 0.0
    for row in range(len(step)):
        total -= 2 * gradient[row] * step[row]
        for column in range(len(step)):
            total -= step[row] * hessian[row, column] * step[column]
    return total


@njit(error_model="numpy")
def _learn_curvature(
    old: np.ndarray, new: np.ndarray, step: np.ndarray, correction: np.ndarray, work: np.ndarray
) -> bool:
    """Update the estimate of what Gauss-Newton leaves out of the Hessian; say if it was of use.

    People's reports leave large residuals, where Gauss-Newton alone crawls. This is the secant
    update of Dennis, Gay & Welsch (1981).
    """
    size, change, missed = len(step), work[0], work[1]
    curvature = along = implied = 0.0
    for row in range(size):
        change[row] = missed[row] = new[0, row + 1] - old[0, row + 1]
        for column in range(size):
            missed[row] -= (new[row + 1, column + 1] + correction[row, column]) * step[column]
            implied += step[row] * correction[row, column] * step[column]
        curvature += change[row] * step[row]
        along += missed[row] * step[row]
    surprise = 0.0
    for row in range(size):
        surprise -= 2 * old[0, row + 1] * step[row]
        for column in range(size):
            surprise -= step[row] * old[row + 1, column + 1] * step[column]
    surprise -= old[0, 0] - new[0, 0]
    if curvature > 0:
        for row in range(size):
            for column in range(size):
                mixed = missed[row] * change[column] + change[row] * missed[column]
                correction[row, column] += (
                    mixed - along * change[row] * change[column] / curvature
                ) / curvature
    return abs(surprise - implied) <= abs(surprise) and new[0, 0] > 0.8 * old[0, 0]


@njit(error_model="numpy")
def _bounded_step(
    hessian: np.ndarray,
    gradient: np.ndarray,
    damping: float,
    here: np.ndarray,
    step: np.ndarray,
    work: np.ndarray,
) -> float:
    """Fill `step` with the damped step within the cube, and return the decrease it promises.

    The step is followed to the first wall, held there on that axis, and solved again.
    """
    size = len(here)
    target, held = work[size], work[size + 1]
    for axis in range(size):
        step[axis] = 0.0
        outward = here[axis] <= 0 if gradient[axis] > 0 else here[axis] >= 1
        held[axis] = outward or not np.isfinite(gradient[axis])
    for _ in range(size):
        for row in range(size):
            target[row] = step[row] if held[row] else -gradient[row]
            for column in range(size):
                work[row, column] = 0.0 if held[row] else hessian[row, column]
            work[row, row] += 1.0 if held[row] else damping
        if not _solve(work, target):
            return 0.0
        share, wall = 1.0, -1
        for axis in range(size):
            reached = here[axis] + target[axis]
            if not held[axis] and not 0 <= reached <= 1:
                wall_position = 1.0 if reached > 1 else 0.0
                room = wall_position - here[axis] - step[axis]
                if room / (target[axis] - step[axis]) < share:
                    share, wall = room / (target[axis] - step[axis]), axis
        for axis in range(size):
            step[axis] += share * (target[axis] - step[axis])
        if wall < 0:
            break
        wall_position = 1.0 if target[wall] > 0 else 0.0
        held[wall], step[wall] = 1.0, wall_position - here[wall]
    return _decrease(hessian, gradient, step)


@njit(error_model="numpy")
def _solve(matrix: np.ndarray, vector: np.ndarray) -> bool:
    """Gaussian elimination in place. False if the matrix is not positive definite."""
    size = len(vector)
    for pivot in range(size):
        if not matrix[pivot, pivot] > 0:
            return False
        for row in range(size):
            if row != pivot:
                factor = matrix[row, pivot] / matrix[pivot, pivot]
                vector[row] -= factor * vector[pivot]
                for column in range(pivot, size):
                    matrix[row, column] -= factor * matrix[pivot, column]
    for row in range(size):
        vector[row] /= matrix[row, row]
    return True


@cached_njit(nogil=True)
def _contenders(
    active: np.ndarray,
    which: np.ndarray,
    trials: np.ndarray,
    models: np.ndarray,
    states: np.ndarray,
) -> np.ndarray:
    """Drop a start that is heading where a better one is, or has slowed too far behind one."""
    keep = np.ones(len(active), np.bool_)
    for order, start in enumerate(active):
        pace = max(states[start, _PROMISED], states[start, _GAINED])
        first, last = (
            np.searchsorted(which, which[start]),
            np.searchsorted(which, which[start], "right"),
        )
        for other in range(first, last):
            behind, distance = models[start, 0, 0] - models[other, 0, 0], 0.0
            for axis in range(trials.shape[1]):
                distance += (trials[start, axis] - trials[other, axis]) ** 2
            joined = distance * pace < JOINED * models[start, 0, 0]
            if behind > 0 and (joined or behind > PATIENCE * pace):
                keep[order] = False
    return active[keep]
