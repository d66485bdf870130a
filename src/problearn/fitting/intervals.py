"""A 95% interval for each parameter of a subject's likelihood fit, on the search scale.

Each end is the furthest of three. The curvature at the best fit gives one. Another lies where
the deviance has risen by chi-squared's critical value, which matters where the likelihood is
lopsided. The third is the jackknife's, as only the folds show error that the response model omits.
"""

from collections.abc import Sequence

import numpy as np

from problearn.fitting.problems import Problems

_Z = 1.959964
# So little that a parameter on which the data are silent spans its bounds.
_LEAST_PRECISION = 1.0
_PROFILE_ROUNDS, _DAMPING = 2, 10.0
_LEAST_STRETCH, _MOST_STRETCH = 0.5, 4.0


def intervals(
    problems: Problems, which: np.ndarray, positions: np.ndarray, left_out: Sequence[np.ndarray]
) -> np.ndarray:
    """The ends for these problems at their best positions: (2, problems, free).

    `left_out` has, for each, the positions of its fits without one fold: (folds, free).
    """
    count, size = positions.shape
    if not size:
        return np.empty((2, count, 0))
    models = problems.quadratic_models(which, positions, np.arange(size))
    # Where slopes are huge, rounding can leave the curvature negative in some direction.
    precisions, directions = np.linalg.eigh(models[:, 1:, 1:])
    variances = 1 / (precisions.clip(0) + _LEAST_PRECISION)
    covariance = directions * variances[:, None] @ directions.swapaxes(1, 2)
    errors = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
    reach = _Z * np.maximum(errors, [_jackknife_errors(each) for each in left_out])
    ridges = _Z * covariance / errors[..., None]
    low, high = _profile_ends(problems, which, positions, models[:, 0, 0], ridges)
    return np.clip([np.minimum(low, positions - reach), np.maximum(high, positions + reach)], 0, 1)


def _jackknife_errors(fits: np.ndarray) -> np.ndarray:
    return np.sqrt((len(fits) - 1) * fits.var(axis=0)) if len(fits) else np.zeros(fits.shape[1])


def _profile_ends(
    problems: Problems,
    which: np.ndarray,
    positions: np.ndarray,
    least: np.ndarray,
    ridges: np.ndarray,
) -> np.ndarray:
    """Row k of a problem's `ridges` takes parameter k to a first guess, and the others with it."""
    count, size = positions.shape
    owner, side, axis = np.indices((count, 2, size)).reshape(3, -1)
    centres = positions[owner]
    points = np.clip(centres + (2 * side - 1)[:, None] * ridges[owner, axis], 0, 1)

    def stretch(rows: np.ndarray, losses: np.ndarray) -> None:
        """The root of the deviance's rise grows about in proportion to the distance."""
        rise = np.maximum(losses - least[owner[rows]], (_Z / _MOST_STRETCH) ** 2)
        factor = np.maximum(_Z / np.sqrt(rise), _LEAST_STRETCH)[:, None]
        points[rows] = np.clip(centres[rows] + factor * (points[rows] - centres[rows]), 0, 1)

    # Refitting the others takes derivatives, which is too dear for the response's many parameters.
    learner = np.array(list(problems.free))[axis] < problems.objective.program.belief_parameters
    for _ in range(_PROFILE_ROUNDS if learner.any() else 0):
        points[learner], losses = _refitted(
            problems, which[owner[learner]], points[learner], axis[learner]
        )
        stretch(learner, losses)
    if not learner.all():
        stretch(~learner, problems.losses(which[owner[~learner]], points[~learner]))
    return points[np.arange(len(axis)), axis].reshape(count, 2, size).swapaxes(0, 1)


def _refitted(
    problems: Problems, which: np.ndarray, points: np.ndarray, held: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The points after a Newton step along all but their held axes, and their losses."""
    axes = np.arange(points.shape[1])
    models = problems.quadratic_models(which, points, axes)
    invalid = ~np.isfinite(models).all(axis=(1, 2))
    models[invalid] = 0
    models[invalid, 0, 0] = np.inf
    gradient, curvature = models[:, 0, 1:], models[:, 1:, 1:]
    moves = (axes != held[:, None]) & np.where(gradient > 0, points > 0, points < 1)
    damped = curvature * moves[:, None] * moves[..., None] + _DAMPING * np.eye(len(axes))
    steps = -np.linalg.solve(damped, (gradient * moves)[..., None])[..., 0]
    steps = np.clip(points + steps, 0, 1) - points
    change = (steps * (2 * gradient + (curvature * steps[:, None]).sum(axis=2))).sum(axis=1)
    return points + steps * (change < 0)[:, None], models[:, 0, 0] + np.minimum(change, 0)
