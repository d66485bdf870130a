"""The local half of the search: descending from starts, and probing where there is no slope."""

from typing import NamedTuple

import numpy as np

from problearn.fitting.optimizers.levenberg import Care, descend
from problearn.fitting.optimizers.starts import spread
from problearn.fitting.problems import Problems

PROBE_ROUNDS, PROBE_POINTS = 2, 16


class Ends(NamedTuple):
    """Where starts came to rest, sorted by problem and then by loss.

    Attributes
    ----------
    flat : (starts, free parameters) bool
        The axes along which there is no gradient to follow.
    """

    which: np.ndarray
    positions: np.ndarray
    flat: np.ndarray

    def best(self, count: int = 1) -> "Ends":
        """Each problem's lowest."""
        rank = np.arange(len(self.which)) - np.searchsorted(self.which, self.which)
        return Ends(*(each[rank < count] for each in self))


def refined(problems: Problems, which: np.ndarray, starts: np.ndarray, care: Care = Care()) -> Ends:
    """Descend from each start along the smooth axes. Starts that are invalid are dropped."""
    smooth = np.array([parameter.smooth for parameter in problems.free.values()])
    flat = np.tile(~smooth, (len(which), 1))
    if not smooth.any() or not len(which):
        return Ends(which, starts, flat)
    positions, models = descend(problems, which, starts, np.flatnonzero(smooth), care)
    # A parameter that only sets a threshold shows itself by having no slope at all.
    curvature = np.diagonal(models, axis1=1, axis2=2)[:, 1:]
    if problems.penalty:
        curvature = curvature - np.diagonal(problems.penalty.precision, 0, 1, 2)[which][:, smooth]
    flat[:, smooth] = ~(curvature > 0)
    order = np.lexsort((models[:, 0, 0], which))
    order = order[np.isfinite(models[order, 0, 0])]
    return Ends(which[order], positions[order], flat[order])


def ranked(problems: Problems, which: np.ndarray, starts: np.ndarray) -> Ends:
    """The starts as they are, with the parameters that move in steps marked as flat."""
    order = np.lexsort((losses := problems.losses(which, starts), which))
    order = order[np.isfinite(losses[order])]
    stepwise = [not parameter.smooth for parameter in problems.free.values()]
    return Ends(which[order], starts[order], np.tile(stepwise, (len(order), 1)))


def polished(problems: Problems, ends: Ends, spacing: float, seed: int) -> np.ndarray:
    """Each problem's best end, after a look around it along the learner's flat axes."""
    best = np.full((len(problems), len(problems.free)), np.nan)
    which, positions, flat = ends.best()
    best[which] = positions
    flat = flat & (np.array(list(problems.free)) < problems.objective.program.belief_parameters)
    if (probed := flat.any(axis=1)).any():
        which, radii = which[probed], 2 * spacing * flat[probed]
        moved = _probed(problems, which, positions[probed], radii, seed)
        which, positions, _ = refined(problems, which, moved, final_care(problems, which))
        best[which] = positions
    return best


def final_care(problems: Problems, which: np.ndarray) -> Care:
    """For the last descent. A fold's likelihood needs no digits that its held-out score lacks."""
    if not problems.objective.program.response:
        return Care()
    counts = problems.counts[which]
    is_a_fold = counts < problems.objective.counts.sum(axis=0)[problems.subject[which]]
    return Care(damping=3.0, negligible=is_a_fold * np.minimum(counts / 10_000, 0.08))


def _probed(
    problems: Problems, which: np.ndarray, positions: np.ndarray, radii: np.ndarray, seed: int
) -> np.ndarray:
    """Move each position to the best of a cloud of points around it, as the cloud shrinks."""
    size = positions.shape[1]
    clouds = 2 * spread(PROBE_ROUNDS * PROBE_POINTS, size, seed).reshape(PROBE_ROUNDS, -1, size) - 1
    clouds[:, 0] = 0
    for cloud in clouds:
        tried = np.clip(positions[:, None] + radii[:, None] * cloud, 0, 1)
        losses = problems.losses(np.repeat(which, PROBE_POINTS), tried.reshape(-1, size))
        positions = tried[np.arange(len(which)), losses.reshape(len(which), -1).argmin(axis=1)]
        radii = radii / 2
    return positions
