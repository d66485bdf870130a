"""The default optimiser: a spread of candidates, then local refinement of the best."""

from dataclasses import dataclass

import numpy as np

from problearn.data.offsets import spans
from problearn.fitting.optimizers.levenberg import Care
from problearn.fitting.optimizers.local import Ends, final_care, polished, ranked, refined
from problearn.fitting.optimizers.starts import best_points, candidates_for
from problearn.fitting.problems import Problems
from problearn.models.parameter import Parameter


@dataclass(frozen=True)
class Effort:
    """How many candidates are scored, how many are refined, and how far apart those lie.

    In a likelihood's search, the folds try the best `ends` of a half's minima. With `afresh` they
    try the half's starts too, since little data can have minima that its halves lack.
    """

    points: int
    starts: int
    apart: float = 0.3
    ends: int = 2
    afresh: bool = False


#: By the number of free parameters in the learner and its stages; the last serves for any more.
SMOOTH_EFFORT = (
    Effort(48, 2),
    Effort(128, 3),
    Effort(512, 6),
    Effort(1024, 8),
    Effort(2048, 10, apart=0.6),
)
#: Without gradients the candidates have to do most of the work.
STEPWISE_EFFORT = Effort(1024, 1)
#: The same for a likelihood, where the effort is spent on each half of a subject's folds.
HALF_EFFORT = (Effort(8, 0), Effort(48, 3), Effort(96, 3), Effort(192, 3), Effort(512, 7, 0.6))
STEPWISE_HALF_EFFORT = Effort(384, 24, apart=0.0)
#: How many starts look for a half's response parameters.
PILOT_STARTS = 4


#: The default search always scores the same candidates, so that a result has no seed to depend on.
FIXED_SEED = 0


def search(problems: Problems, seed: int, depth: str = "default") -> np.ndarray:
    """Each problem's best position, (problems, free parameters); NaN if none was valid.

    A "quick" search refines the best of a few points, and may stop at a local minimum. A
    "deep" one is far larger than the default, and the seed shifts its candidates.
    """
    program = problems.objective.program
    learner = [each for place, each in problems.free.items() if place < program.belief_parameters]
    efforts, stepwise = SMOOTH_EFFORT, STEPWISE_EFFORT
    if program.response:
        efforts, stepwise = HALF_EFFORT, STEPWISE_HALF_EFFORT
    effort = efforts[: max(len(learner), 1)][-1] if _smooth(learner) else stepwise
    if program.response and program.response.kind == "choice" and effort.starts:
        # A choice says less than a rating, so minima are many; but it is quick to score.
        effort = Effort(3 * effort.points, 2 * effort.starts, effort.apart, ends=3, afresh=True)
    if depth == "quick":
        effort = Effort(max(effort.points // 16, 16), min(effort.starts, 1))
    if depth == "deep":
        effort = Effort(8 * effort.points, max(4 * effort.starts, 8), 0.8 * effort.apart, 6, True)
    else:
        seed = FIXED_SEED
    candidates = candidates_for(learner, effort.points, seed)
    if program.response:
        ends = _from_halves(problems, learner, candidates, effort, seed)
        ends = _with_the_lost(problems, ends, candidates, effort)
    else:
        no_response = np.empty((problems.objective.counts.shape[1], 0))
        starts = best_points(problems, candidates, no_response, effort.starts, effort.apart)
        ends = refined(problems, *_merged(starts, _at_focus(problems)))
    return polished(problems, ends, effort.points ** (-1 / max(len(learner), 1)), seed)


def thorough(problems: Problems, seed: int) -> np.ndarray:
    """A check on the default: the better of its result and that of a far larger, seeded search."""
    found = np.array([search(problems, seed, depth) for depth in ("default", "deep")])
    every = np.arange(len(problems))
    losses = [problems.losses(every, np.nan_to_num(each, nan=0.5)) for each in found]
    return found[np.argmin(np.where(np.isnan(found[..., 0]), np.inf, losses), axis=0), every]


def released(problems: Problems, shared: np.ndarray) -> np.ndarray:
    """The best positions near these, at which each parameter's copies are still equal."""
    which = np.flatnonzero(~np.isnan(shared).any(axis=1))
    ends = refined(problems, which, shared[which], final_care(problems, which))
    return polished(problems, ends, 0.05, FIXED_SEED)


def _at_focus(problems: Problems) -> tuple[np.ndarray, np.ndarray]:
    """A start for each problem with each parameter at its focus, if any has one.

    A model is usually at its simplest there. Minima nearby are often narrow, so that candidates
    beside them score badly and are never refined.
    """
    free = list(problems.free.values())
    focus = [each.to_unit(each.focus[0]) if each.focus else each.typical for each in free]
    which = np.arange(len(problems) * (_smooth(free) and any(each.focus for each in free)))
    return which, np.tile(np.array(focus).clip(0, 1), (len(which), 1))


def _merged(*starts: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    which, positions = map(np.concatenate, zip(*starts))
    order = np.argsort(which, kind="stable")
    return which[order], positions[order]


def _smooth(parameters: list[Parameter]) -> bool:
    return all(parameter.smooth for parameter in parameters)


def _typical_hands(problems: Problems, learner_axes: int) -> np.ndarray:
    typical = [each.typical for each in list(problems.free.values())[learner_axes:]]
    return np.tile(typical, (problems.objective.counts.shape[1], 1))


def _with_the_lost(problems: Problems, ends: Ends, candidates: np.ndarray, effort: Effort) -> Ends:
    """A half's fits can all be invalid on a fold's other sessions. That fold then starts afresh."""
    lost = np.setdiff1d(np.arange(len(problems)), ends.which)
    if not len(lost):
        return ends
    hands = _typical_hands(problems, candidates.shape[1])
    which, starts = best_points(problems, candidates, hands, PILOT_STARTS, Effort.apart)
    found = refined(problems, which[np.isin(which, lost)], starts[np.isin(which, lost)])
    order = np.argsort(np.r_[ends.which, found.which], kind="stable")
    return Ends(*(np.concatenate(both)[order] for both in zip(ends, found)))


def _from_halves(
    problems: Problems, learner: list[Parameter], candidates: np.ndarray, effort: Effort, seed: int
) -> Ends:
    """Search the odd and the even folds, and start each fit from a half that it trains on.

    A learner's candidates can only be judged with the subject's own response parameters, and
    those cannot come from all the trials without leaking. So each half finds its own.
    """
    halves, (problem, half) = problems.halves()

    def roughly(which: np.ndarray, starts: np.ndarray, damping: float, share: float) -> Ends:
        negligible = share * np.minimum(halves.counts[which] / 250, 2)
        return refined(halves, which, starts, Care(damping, negligible))

    hands, smooth = _typical_hands(halves, len(learner)), _smooth(learner)
    few = candidates_for(learner, max(effort.points // 8, 8), seed)
    pilots = best_points(halves, few, hands, PILOT_STARTS if smooth else 1, Effort.apart)
    ends = roughly(*pilots, np.inf, 1.0).best()
    which, positions = ends.which, ends.positions
    if effort.starts:
        hands[which] = positions[:, len(learner) :]
        more = best_points(halves, candidates, hands, effort.starts, effort.apart)
        which, positions = _merged((which, positions), more)
        if smooth:
            which, positions, _ = roughly(which, positions, 20.0, 0.5).best(effort.ends)
            which, positions = _merged((which, positions), *[more] * effort.afresh)

    first, last = (np.searchsorted(which, half, side) for side in ("left", "right"))
    which, starts = np.repeat(problem, last - first), positions[spans(first, last - first)]
    if not smooth:
        return ranked(problems, which, starts)
    return refined(problems, which, starts, final_care(problems, which))
