"""Improving on starts without a slope to follow: clouds of points around the best so far."""

from typing import NamedTuple

import numpy as np

from problearn.fitting.optimizers.starts import Starts, rank_within, spread
from problearn.fitting.problems import Problems

#: Points lie on a lattice with this many steps to a cloud's radius, so that fits share them.
LATTICE_STEPS = 4


class Clouds(NamedTuple):
    """In each round, `points` are scored around each of a problem's best `centres`.

    From round to round the centres fall to a third, and the radius to a sixth.
    """

    centres: int
    points: int
    rounds: int
    radius: float


def probed(
    problems: Problems, starts: Starts, axes: np.ndarray, clouds: Clouds, seed: int, keep: int = 1
) -> Starts:
    """The best that are found by moving the starts along `axes`, (problems, free) bool."""
    which, positions = starts
    losses = problems.losses(which, positions)
    size, count = len(problems.free_in_learner), clouds.rounds * clouds.points
    offsets = np.pad(2 * spread(count, size, seed) - 1, [(0, 0), (0, len(problems.free) - size)])
    for cloud, progress in zip(np.split(offsets, clouds.rounds), np.linspace(0, 1, clouds.rounds)):
        centres = _lowest(which, losses, max(round(clouds.centres / 3**progress), 1))
        which, positions, losses = which[centres], positions[centres], losses[centres]
        radius = clouds.radius / 6**progress
        step = radius / LATTICE_STEPS
        around, origin = which.repeat(len(cloud)), positions.repeat(len(cloud), axis=0)
        moved = np.round((origin + radius * np.tile(cloud, (len(which), 1))) / step) * step
        tried = np.where(axes[around], moved.clip(0, 1), origin)
        losses = np.r_[losses, problems.losses(around, tried)]
        which, positions = np.r_[which, around], np.r_[positions, tried]
    best = _lowest(which, losses, keep)
    return Starts(which[best], positions[best])


def _lowest(which: np.ndarray, losses: np.ndarray, count: int) -> np.ndarray:
    """Each problem's best valid rows. Points with the same loss share a plateau, and count once."""
    order = np.lexsort((losses, which))
    order = order[np.isfinite(losses[order])]
    repeats = (np.diff(which[order], prepend=-1) == 0) & (np.diff(losses[order], prepend=0) == 0)
    return order[~repeats][rank_within(which[order[~repeats]]) < count]
