"""The default optimiser: a spread of candidates, then local refinement of its best points."""

from dataclasses import dataclass

import numpy as np

from problearn.fitting.optimizers.levenberg import descend
from problearn.fitting.optimizers.starts import best_points, candidates_for, spread
from problearn.fitting.problems import Problems


@dataclass(frozen=True)
class Effort:
    """How many candidates are scored, how many are refined, and how far apart those lie."""

    points: int
    starts: int
    apart: float = 0.3


#: By the number of free parameters; the last serves for any more.
SMOOTH_EFFORT = (
    Effort(48, 2),
    Effort(128, 3),
    Effort(512, 6),
    Effort(1024, 8),
    Effort(2048, 10, apart=0.6),
)
#: Without gradients the candidates have to do most of the work.
STEPWISE_EFFORT = Effort(1024, 1)
PROBE_ROUNDS, PROBE_POINTS = 2, 16


def search(problems: Problems, seed: int, quick: bool = False) -> np.ndarray:
    """Each problem's best position, (problems, free parameters); NaN if none was valid.

    A quick search refines the best of a few points, and may stop at a local minimum.
    """
    smooth = np.array([parameter.smooth for parameter in problems.free.values()])
    effort = SMOOTH_EFFORT[: len(smooth)][-1] if smooth.all() else STEPWISE_EFFORT
    if quick:
        effort = Effort(max(effort.points // 16, 16), 1)
    candidates = candidates_for(list(problems.free.values()), effort.points, seed)
    chosen = best_points(problems, candidates, effort.starts, effort.apart)
    best = np.full((len(problems), len(smooth)), np.nan)
    which, rank = np.nonzero(chosen >= 0)
    if not len(which):
        return best
    which, positions, stepwise = _refined(problems, which, candidates[chosen[which, rank]], smooth)
    best[which] = positions

    if stepwise.any():
        probed = stepwise.any(axis=1)
        which, spacing = which[probed], effort.points ** (-1 / len(smooth))
        positions = _probed(
            problems, which, positions[probed], 2 * spacing * stepwise[probed], seed
        )
        which, positions, _ = _refined(problems, which, positions, smooth)
        best[which] = positions
    return best


def _refined(
    problems: Problems, which: np.ndarray, starts: np.ndarray, smooth: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The problems, the best end of each one's starts, and the axes with no gradient there."""
    stepwise = np.tile(~smooth, (len(which), 1))
    if not smooth.any():
        return which, starts, stepwise
    positions, models = descend(problems, which, starts, np.flatnonzero(smooth))
    # A parameter that only sets a threshold shows itself by having no slope at all.
    curvature = np.diagonal(models, axis1=1, axis2=2)[:, 1:]
    if problems.penalty:
        curvature = curvature - np.diagonal(problems.penalty.precision, 0, 1, 2)[which][:, smooth]
    stepwise[:, smooth] = ~(curvature > 0)
    order = np.lexsort((models[:, 0, 0], which))
    leaders = order[np.unique(which[order], return_index=True)[1]]
    return which[leaders], positions[leaders], stepwise[leaders]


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
