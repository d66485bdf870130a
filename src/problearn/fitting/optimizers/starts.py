"""Where descents begin: one spread of points, scored once for all of a subject's fits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from problearn.fitting.problems import Problems
from problearn.jit import cached_njit
from problearn.models.parameter import Parameter

#: Between these numbers of responses, the starts fall with the square root.
FEW_RESPONSES, MANY_RESPONSES = 1100, 10_000
#: The candidates near the parameters' focus are the others, drawn in to this share of the way.
NEAR_FOCUS = 0.45


class Starts(NamedTuple):
    """Positions, (starts, free parameters), and the problem of each, in increasing order."""

    which: np.ndarray
    positions: np.ndarray


def merged(*starts: Starts) -> Starts:
    which, positions = map(np.concatenate, zip(*starts))
    order = np.argsort(which, kind="stable")
    return Starts(which[order], positions[order])


def rank_within(which: np.ndarray) -> np.ndarray:
    """Each row's place among those of its problem, from 0."""
    return np.arange(len(which)) - np.searchsorted(which, which)


def thinned(problems: Problems, starts: Starts) -> Starts:
    """Each problem's first starts: the fewer, the more responses, which even out local minima."""
    which = starts.which
    share = np.sqrt(FEW_RESPONSES / problems.counts[which].clip(FEW_RESPONSES, MANY_RESPONSES))
    kept = rank_within(which) < np.ceil(share * np.bincount(which)[which])
    return Starts(which[kept], starts.positions[kept])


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
    # Optima often lie on a bound, so the outermost points are put there.
    candidates = np.clip(spread(count, len(parameters), seed) * 1.1 - 0.05, 0, 1)
    # The low decades of a log scale tend to fit alike, so every second point favours the top.
    for parameter, column in zip(parameters, candidates[::2].T):
        if parameter.log and not parameter.focus:
            value = parameter.low + column**2 * (parameter.high - parameter.low)
            column[:] = np.clip(parameter.to_unit(value), 0, 1)
    return candidates


def typical_responses(problems: Problems) -> np.ndarray:
    """For each subject, the response's parameters in the middle of their plausible ranges."""
    response = list(problems.free.values())[len(problems.free_in_learner) :]
    return np.tile([each.typical for each in response], (problems.subjects, 1))


def screened(
    problems: Problems, responses: np.ndarray, points: int, count: int, apart: float, seed: int
) -> Starts:
    """The best of some candidates for the learner, at each subject's response parameters.

    If a parameter has a focus, as many again are scored near it. A model is usually at its simplest
    there, and minima nearby are so narrow that candidates beside them score badly among the rest.
    """
    learner = problems.free_in_learner
    candidates = candidates_for(learner, points if learner else 1, seed)
    starts = best_points(problems, candidates, responses, count, apart)
    if not problems.is_smooth:
        return starts
    if not any(each.focus for each in learner):
        return thinned(problems, starts)
    focus = [each.to_unit(each.focus[0]) if each.focus else each.typical for each in learner]
    near = np.array(focus).clip(0, 1) * (1 - NEAR_FOCUS) + NEAR_FOCUS * candidates
    nearby = best_points(problems, near, responses, -(-count // 3), NEAR_FOCUS * apart)
    return merged(thinned(problems, starts), nearby)


def best_points(
    problems: Problems, candidates: np.ndarray, rest: np.ndarray, count: int, apart: float
) -> Starts:
    """Each problem's best valid points, no two closer than `apart`.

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
    return Starts(which, positions[problems.subject[which], chosen[which, rank]])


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
