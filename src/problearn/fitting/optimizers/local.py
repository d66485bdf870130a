"""Descending from starts, and telling apart the minima that they end in."""

from typing import NamedTuple

import numpy as np

from problearn.fitting.optimizers.levenberg import Care, descend
from problearn.fitting.optimizers.starts import Starts, rank_within
from problearn.fitting.problems import Problems

#: An end lies in a better one's basin unless that one's curvature foretells a rise of the loss
#: this many times too large, and larger by a deviance of `DISTINCT_BY` besides.
DISTINCT_TIMES, DISTINCT_BY = 3, 20
#: Minima within the first deviance of the best are near ties. Among them, a trial of the response's
#: delay counts as the second. That only chooses between minima, and does not move them.
NEAR_TIE, DELAY_COST = 14, 4


class Ends(NamedTuple):
    """Where starts came to rest, sorted by problem and then by loss.

    Attributes
    ----------
    curvature : (starts, free parameters, free parameters)
        Half the Hessian of the loss; 0 for a parameter that moves in steps.
    """

    which: np.ndarray
    positions: np.ndarray
    losses: np.ndarray
    curvature: np.ndarray

    @property
    def starts(self) -> Starts:
        return Starts(self.which, self.positions)

    def rows(self, chosen: np.ndarray) -> Ends:
        return Ends(*(each[chosen] for each in self))

    def sorted(self) -> Ends:
        """In their proper order, without those that are invalid."""
        order = np.lexsort((self.losses, self.which))
        return self.rows(order[np.isfinite(self.losses[order])])

    def joined(self, others: Ends) -> Ends:
        return Ends(*map(np.concatenate, zip(self, others))).sorted()

    def best(self) -> Ends:
        """Each problem's lowest."""
        return self.rows(rank_within(self.which) == 0)

    def within(self, margin: np.ndarray | float) -> Ends:
        """Those whose loss is no further than this above their problem's lowest."""
        lowest = self.losses[np.searchsorted(self.which, self.which)]
        return self.rows(self.losses <= lowest + margin)

    def by_problem(self, problems: int) -> np.ndarray:
        """The positions, a row for each of so many problems; NaN for one that has no end."""
        positions = np.full((problems, self.positions.shape[1]), np.nan)
        positions[self.which] = self.positions
        return positions

    def distinct(self, count: int) -> Ends:
        """The lowest end in each of a problem's best few basins."""
        left, kept = np.arange(len(self.which)), []
        for _ in range(count):
            leader = left[np.searchsorted(self.which[left], self.which[left])]
            kept.append(left[left == leader])
            gap = self.positions[left] - self.positions[leader]
            foretold = ((self.curvature[leader] * gap[:, None]).sum(axis=2) * gap).sum(axis=1)
            rise = self.losses[left] - self.losses[leader]
            left = left[foretold > DISTINCT_TIMES * rise + DISTINCT_BY]
        return self.rows(np.sort(np.concatenate(kept)))


def refined(problems: Problems, starts: Starts, care: Care = Care()) -> Ends:
    """Descend from each start along the smooth axes. Starts that are invalid are dropped."""
    which, positions = starts
    smooth = np.flatnonzero([parameter.smooth for parameter in problems.free.values()])
    curvature = np.zeros((len(which), len(problems.free), len(problems.free)))
    if not len(which):
        losses = np.empty(0)
    elif len(smooth):
        positions, models = descend(problems, which, positions, smooth, care)
        losses, curvature[:, smooth[:, None], smooth] = models[:, 0, 0], models[:, 1:, 1:]
    else:
        losses = problems.losses(which, positions)
    return Ends(which, positions, losses, curvature).sorted()


def preferred(problems: Problems, ends: Ends) -> Ends:
    """Each problem's best end; among near ties, that whose response has the least delay.

    A quick learner behind a slow hand fits as well as the reverse. Left to chance, the two would
    swap from subject to subject, and an effect on learning would be credited to the hand.
    """
    program, ends, lowest = problems.objective.program, ends.within(NEAR_TIE), ends.best()
    if not (program.response and program.response.delay) or len(ends.which) == len(lowest.which):
        return lowest
    delays = program.response_delays(problems.values(ends.positions))
    judged = ends.losses + DELAY_COST * delays.mean(axis=0)
    chosen = ends.rows(np.lexsort((judged, ends.which))).best()
    # A descent is cut short when it falls behind another, so these may not be at a minimum yet.
    behind = chosen.rows(chosen.losses > lowest.losses)
    return chosen.joined(refined(problems, behind.starts, last_care(problems, behind.which))).best()


def flat_axes(problems: Problems, ends: Ends) -> np.ndarray:
    """The learner's parameters without any slope, as when one only sets a threshold."""
    curvature = ends.curvature - (problems.penalty.precision[ends.which] if problems.penalty else 0)
    of_learner = np.arange(len(problems.free)) < len(problems.free_in_learner)
    return ~(np.diagonal(curvature, axis1=1, axis2=2) > 0) & of_learner


def last_care(problems: Problems, which: np.ndarray) -> Care:
    """A likelihood's starts are near their ends, and a fold's needs few digits to be scored."""
    if not problems.objective.program.response:
        return Care()
    counts = problems.counts[which]
    is_a_fold = counts < problems.objective.counts.sum(axis=0)[problems.subject[which]]
    return Care(damping=3.0, negligible=is_a_fold * np.minimum(counts / 10_000, 0.08))
