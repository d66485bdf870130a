"""The paper's optimiser, as a cross-check: 100 uniform points, then SciPy's Powell method."""

import numpy as np

from problearn.fitting.optimizers.starts import best_points
from problearn.fitting.problems import Problems

RANDOM_POINTS = 100
# SciPy's line search cannot compare infinities.
_INVALID = 1e100


def powell(problems: Problems, seed: int) -> np.ndarray:
    """Each problem's best position, (problems, free parameters); NaN if none was valid."""
    from scipy.optimize import minimize

    free = list(problems.free.values())
    bounds = np.array([(parameter.low, parameter.high) for parameter in free])

    def to_positions(values: np.ndarray) -> np.ndarray:
        inside = np.clip(values, *bounds.T)
        return np.column_stack([each.to_unit(column) for each, column in zip(free, inside.T)])

    def mean_loss(values: np.ndarray, which: np.ndarray, reports: int) -> float:
        return min(problems.losses(which, to_positions(values[None]))[0] / reports, _INVALID)

    points = np.random.default_rng(seed).uniform(
        bounds[:, 0], bounds[:, 1], (RANDOM_POINTS, len(free))
    )
    no_other_axes = np.empty((problems.subjects, 0))
    which, starts = best_points(problems, to_positions(points), no_other_axes, count=1, apart=0.0)
    best = np.full((len(problems), len(free)), np.nan)
    for index, position in zip(which, starts):
        start = np.clip([each.from_unit(at) for each, at in zip(free, position)], *bounds.T)
        arguments = np.array([index]), max(problems.counts[index], 1)
        result = minimize(mean_loss, start, arguments, method="Powell", bounds=bounds)
        best[index] = to_positions((result.x if result.fun < _INVALID else start)[None])[0]
    return best
