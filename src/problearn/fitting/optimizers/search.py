"""The default optimiser: a spread of candidates, then local refinement of its best points."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from problearn.data.dataset import spans
from problearn.fitting.optimizers.levenberg import Care, descend
from problearn.fitting.optimizers.starts import best_points, candidates_for, spread
from problearn.fitting.problems import Problems
from problearn.models.parameter import Parameter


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
LIKELIHOOD_EFFORT = (
    Effort(24, 1),
    Effort(64, 3),
    Effort(128, 3),
    Effort(256, 3),
    Effort(512, 7, 0.6),
)
PILOT_SHARE, KEPT = 8, 2
#: Without gradients the candidates have to do most of the work.
STEPWISE_EFFORT = Effort(1024, 1)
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


def search(problems: Problems, seed: int, quick: bool = False) -> np.ndarray:
    """Each problem's best position, (problems, free parameters); NaN if none was valid.

    A quick search refines the best of a few points, and may stop at a local minimum.
    """
    program = problems.objective.program
    learners = [each for place, each in problems.free.items() if place < program.belief_parameters]
    smooth = all(parameter.smooth for parameter in learners)
    efforts = LIKELIHOOD_EFFORT if program.response else SMOOTH_EFFORT
    effort = efforts[: max(len(learners), 1)][-1] if smooth else STEPWISE_EFFORT
    if quick:
        effort = Effort(max(effort.points // 16, 16), 1)
    candidates = candidates_for(learners, effort.points, seed)
    if program.response:
        ends = _from_halves(problems, learners, candidates, effort, seed)
    else:
        no_response = np.empty((problems.objective.counts.shape[1], 0))
        starts = best_points(problems, candidates, no_response, effort.starts, effort.apart)
        ends = refined(problems, *starts)
    return _polished(problems, ends, effort.points ** (-1 / max(len(learners), 1)), seed)


def released(problems: Problems, shared: np.ndarray, seed: int) -> np.ndarray:
    """The best positions near these, at which each parameter's copies are still equal."""
    which = np.flatnonzero(~np.isnan(shared).any(axis=1))
    return _polished(problems, refined(problems, which, shared[which], _final_care(problems, which)), 0.1, seed)


def _polished(problems: Problems, ends: Ends, spacing: float, seed: int) -> np.ndarray:
    """Each problem's best end, after a look around it along the learner's flat axes."""
    best = np.full((len(problems), len(problems.free)), np.nan)
    which, positions, flat = ends.best()
    best[which] = positions
    flat = flat & (np.array(list(problems.free)) < problems.objective.program.belief_parameters)
    if (probed := flat.any(axis=1)).any():
        moved = _probed(
            problems, which[probed], positions[probed], 2 * spacing * flat[probed], seed
        )
        which, positions, _ = refined(problems, which[probed], moved, _final_care(problems, which[probed]))
        best[which] = positions
    return best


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


def _from_halves(
    problems: Problems, learners: list[Parameter], candidates: np.ndarray, effort: Effort, seed: int
) -> Ends:
    """Search the odd and the even folds, and start each fit from a half that it trains on.

    The learner's candidates can only be judged with the subject's own response parameters, and
    those cannot come from all the trials without leaking. So each half finds its own.
    """
    halves, half_of = problems.halves()
    typical = [each.typical for each in list(problems.free.values())[len(learners) :]]
    hands = np.tile(typical, (len(halves), 1))
    few = candidates_for(learners, max(effort.points // T["share"], 8), seed)
    ends = refined(halves, *best_points(halves, few, hands, T["pilots"], effort.apart), Care(T["d0"], T["t0"]))
    if len(learners) > T["second"]:
        pilot = ends.best()
        hands[pilot.which] = pilot.positions[:, len(learners) :]
        which, starts = best_points(halves, candidates, hands, effort.starts, effort.apart)
        which, starts = np.r_[pilot.which, which], np.vstack([pilot.positions, starts])
        order = np.argsort(which, kind="stable")
        ends = refined(halves, which[order], starts[order], Care(T["d1"], T["t1"]))
    ends = ends.best(T["kept"] if len(learners) > T["second"] else 1)
    first, last = (np.searchsorted(ends.which, half_of[1], side) for side in ("left", "right"))
    which = np.repeat(half_of[0], last - first)
    return refined(problems, which, ends.positions[spans(first, last - first)], _final_care(problems, which))


T = dict(share=8, pilots=1, d0=np.inf, t0=0.0, second=0, d1=20.0, t1=0.0, kept=2, d2=20.0, t2=0.0)


def _final_care(problems: Problems, which: np.ndarray) -> Care:
    if not problems.objective.program.response:
        return Care()
    return Care(T["d2"], T["t2"])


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
