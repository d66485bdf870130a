"""The default optimiser: a global design, then local refinement of its best points."""

import numpy as np

from problearn.engine.design import best_points, spread
from problearn.engine.levenberg import descend
from problearn.engine.problems import Problems

T = dict(size=[1,32,128,256,512], starts=[1,2,3,4,4], apart=0.25, rough=2048, rstarts=2, rounds=3, rpoints=24, edge=0.05, shrink=0.5, rapart=0.05, rad=2.0)


def search(problems: Problems, seed: int) -> np.ndarray:
    """Each problem's best position, (problems, free parameters); NaN if none was valid."""
    smooth = np.array([parameter.smooth for parameter in problems.free.values()])
    size = len(smooth)
    if smooth.all():
        points, count, apart = T["size"][min(size, 4)] * max(1, size - 3), T["starts"][min(size, 4)], T["apart"]
    else:
        points, count, apart = T["rough"], T["rstarts"], T["rapart"]
    # Optima often lie on a bound, so the outermost points are put there.
    design = np.clip(spread(points, size, seed) * (1 + 2 * T["edge"]) - T["edge"], 0, 1)
    chosen = best_points(problems, design, count, apart)
    which, rank = np.nonzero(chosen >= 0)
    best = np.full((len(problems), size), np.nan)
    if not len(which):
        return best
    positions = design[chosen[which, rank]]

    rough = np.tile(~smooth, (len(which), 1))
    if smooth.any():
        positions, models = descend(problems, which, positions, np.flatnonzero(smooth))
        losses = models[:, 0, 0]
    else:
        losses = problems.losses(which, positions)
    if rough.any():
        _probe_around(problems, which, positions, losses, rough, T["rad"] * points ** (-1 / size), seed)
        if smooth.any():
            positions, models = descend(problems, which, positions, np.flatnonzero(smooth))
            losses = models[:, 0, 0]
    worst_first = np.lexsort((-rank, -losses))
    best[which[worst_first]] = positions[worst_first]
    return best


def _probe_around(
    problems: Problems,
    which: np.ndarray,
    positions: np.ndarray,
    losses: np.ndarray,
    axes: np.ndarray,
    radius: float,
    seed: int,
) -> None:
    """Move each position to the best of a shrinking cloud around it, along its marked axes."""
    count, size = T["rpoints"], positions.shape[1]
    clouds = (2 * spread(T["rounds"] * count, size, seed) - 1).reshape(-1, count, size)
    for cloud in clouds:
        tried = np.clip(positions[:, None] + radius * cloud * axes[:, None], 0, 1)
        found = problems.losses(np.repeat(which, count), tried.reshape(-1, size)).reshape(-1, count)
        better = found.min(axis=1) < losses
        positions[better] = tried[better, found.argmin(axis=1)[better]]
        losses[better] = found.min(axis=1)[better]
        radius *= T["shrink"]
