"""Searching in single precision, which is over twice as fast, without being misled by it.

Each fit is judged by its own training loss, so the choice of precision cannot leak.
"""

from collections.abc import Callable

import numpy as np

from problearn.fitting.optimizers.local import Ends, last_care, preferred, refined
from problearn.fitting.optimizers.starts import candidates_for, typical_responses
from problearn.fitting.problems import Problems

#: Shares of the loss. If the precisions differ by the first where single ended, double goes on from
#: there. If they then differ by the second, it repeats the whole search.
UNFINISHED, MISLED = 1e-5, 1e-2
#: A loss a response that single precision cannot tell from 0.
ROUNDING = 1e-9
#: A user's arithmetic may fail in single precision far from where that ends. So it is always taken
#: further in double, and most of this many points must agree to this share.
PROBES, PROBE_TOLERANCE = 8, 1e-3


def checked_in_double(
    problems: Problems, find: Callable[[Problems, np.ndarray], Ends]
) -> np.ndarray:
    """Each problem's best position, or NaN.

    `find` takes some problems and their places among all, and gives the best end of each.
    """
    rough = find(problems.rough(), np.arange(len(problems)))
    exact = rough._replace(losses=problems.losses(*rough.starts))
    is_users = not problems.objective.program.built_in
    unfinished = rough.rows(is_users | ~np.isclose(rough.losses, exact.losses, UNFINISHED, 0))
    care = last_care(problems, unfinished.which)
    exact = exact.joined(refined(problems, unfinished.starts, care)).best()

    expected, found = np.full((2, len(problems)), np.nan)
    expected[rough.which], found[exact.which] = rough.losses, exact.losses
    sound = np.isclose(expected, found, MISLED, ROUNDING * problems.counts)
    if is_users:
        sound &= _probes_agree(problems)
    if len(misled := np.flatnonzero(~sound & (problems.counts > 0))):
        again = find(problems.only(misled), misled)
        exact = preferred(problems, exact.joined(again._replace(which=misled[again.which])))
    return exact.by_problem(len(problems))


def _probes_agree(problems: Problems) -> np.ndarray:
    learner = candidates_for(problems.free_in_learner, PROBES, seed=0)
    points = np.hstack([learner, typical_responses(problems)[[0] * PROBES]])
    pairs = np.arange(len(problems)).repeat(PROBES), np.tile(points, (len(problems), 1))
    agree = np.isclose(problems.rough().losses(*pairs), problems.losses(*pairs), PROBE_TOLERANCE)
    return agree.reshape(-1, PROBES).mean(axis=1) > 0.5
