"""Starts for a likelihood, from searches of each subject's odd folds and even folds.

A learner's candidates can only be judged with the subject's own response parameters, and those
cannot come from all the trials without leaking. So each half finds its own, and a fit starts from
the minima of the halves that it trains on.
"""

import numpy as np

from problearn.data.offsets import spans
from problearn.fitting.optimizers.effort import Effort
from problearn.fitting.optimizers.levenberg import Care
from problearn.fitting.optimizers.local import Ends, refined
from problearn.fitting.optimizers.starts import (
    Starts,
    candidates_for,
    merged,
    screened,
    spread,
    thinned,
    typical_responses,
)
from problearn.fitting.problems import Problems

#: How far toward its bounds a response's parameter may start from its typical value.
WIDE_SHARE = 0.7
#: The first descents are cut short, and those that still lead go on beside the second.
FIRST_CARE, SECOND_CARE = Care(steps=8), Care(damping=20.0)
#: How far behind a half's best a minimum may lie and still count, after the first descents and
#: after the second. In deviance over the root of the number of responses, as chance differences go.
FIRST_LAG, SECOND_LAG = 30, 7


def starts_from_halves(problems: Problems, effort: Effort, seed: int) -> Starts:
    """The best few minima of each half within each problem."""
    halves, (problem, half) = problems.halves()
    learner, responses = problems.free_in_learner, typical_responses(halves)

    def minima(starts: Starts, care: Care, count: int, lag: float) -> Ends:
        negligible = np.minimum(halves.counts[starts.which] / 500, 1)
        ends = refined(halves, starts, care._replace(negligible=negligible))
        return ends.within(lag * np.sqrt(halves.counts[ends.which])).distinct(count)

    few = screened(halves, responses, max(effort.points // 8, 16), min(effort.starts, 4), 0.2, seed)
    anywhere = thinned(halves, _anywhere(halves, effort.anywhere, seed))
    first = minima(merged(few, anywhere), FIRST_CARE, 3 * effort.minima, FIRST_LAG)

    best = first.best()
    responses[best.which] = best.positions[:, len(learner) :]
    candidates = screened(halves, responses, effort.points, effort.starts, effort.apart, seed)
    starts = merged(first.starts, thinned(halves, _altered(best.starts, effort.altered, seed)))
    if problems.is_smooth:
        starts = merged(starts, candidates)
    starts = thinned(halves, minima(starts, SECOND_CARE, effort.minima, SECOND_LAG).starts)
    if effort.afresh:
        starts = merged(starts, candidates)

    low, high = (np.searchsorted(starts.which, half, side) for side in ("left", "right"))
    return Starts(np.repeat(problem, high - low), starts.positions[spans(low, high - low)])


def _anywhere(problems: Problems, count: int, seed: int) -> Starts:
    """Starts from all over. A response has minima of its own, as for clicks of a fixed size."""
    learner, typical = problems.free_in_learner, typical_responses(problems)[0]
    responses = typical + WIDE_SHARE * (spread(count, len(typical), seed + 1) - typical)
    positions = np.hstack([candidates_for(learner, count, seed), responses])
    return Starts(np.arange(len(problems)).repeat(count), np.tile(positions, (len(problems), 1)))


def _altered(starts: Starts, count: int, seed: int) -> Starts:
    """Copies of each start, with about half of their parameters drawn anew."""
    size = starts.positions.shape[1]
    drawn = np.clip(spread(count, size, seed + 2) * 1.1 - 0.05, 0, 1)
    positions = np.where(spread(count, size, seed + 3) < 0.5, drawn, starts.positions[:, None])
    return Starts(starts.which.repeat(count), positions.reshape(-1, size))
