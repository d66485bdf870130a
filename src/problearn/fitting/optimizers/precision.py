"""Searching in single precision, which is over twice as fast, without being misled by it.

Each fit is judged by its own training loss, so the choice of precision cannot leak.
"""

from collections.abc import Callable

import numpy as np

from problearn.fitting.optimizers.local import Ends, last_care, refined
from problearn.fitting.optimizers.starts import candidates_for, typical_responses
from problearn.fitting.problems import Problems

#: Shares of the loss. Double precision goes on from where single ended if it can gain the first,
#: and repeats the whole search if the two then differ by the second.
WORTH_FINISHING, MISLED = 1e-4, 1e-2
#: It also does unless most of this many points agree to this share. Chaos may part the rest.
PROBES, PROBE_TOLERANCE = 8, 1e-3
#: A loss a response that single precision cannot tell from 0.
ROUNDING = 1e-9


def checked_in_double(
    problems: Problems, find: Callable[[Problems, np.ndarray], Ends]
) -> np.ndarray:
    """Each problem's best position, or NaN.

    `find` takes some problems and their places among all, and gives the best end of each.
    """
    rough = find(problems.rough(), np.arange(len(problems)))
    care = last_care(problems, rough.which)
    enough = np.maximum(care.negligible, WORTH_FINISHING * abs(rough.losses))
    exact = refined(problems, rough.starts, care._replace(negligible=enough))
    best = np.full((len(problems), len(problems.free)), np.nan)
    best[exact.which] = exact.positions

    expected, found = np.full((2, len(problems)), np.nan)
    expected[rough.which], found[exact.which] = rough.losses, exact.losses
    sound = np.isclose(expected, found, MISLED, ROUNDING * problems.counts) & _probes_agree(
        problems
    )
    if len(misled := np.flatnonzero(~sound & (problems.counts > 0))):
        again = find(problems.only(misled), misled)
        again = again.rows(~(again.losses >= found[misled[again.which]]))
        best[misled[again.which]] = again.positions
    return best


def _probes_agree(problems: Problems) -> np.ndarray:
    learner = candidates_for(problems.free_in_learner, PROBES, seed=0)
    points = np.hstack([learner, typical_responses(problems)[[0] * PROBES]])
    pairs = np.arange(len(problems)).repeat(PROBES), np.tile(points, (len(problems), 1))
    agree = np.isclose(problems.rough().losses(*pairs), problems.losses(*pairs), PROBE_TOLERANCE)
    return agree.reshape(-1, PROBES).mean(axis=1) > 0.5
