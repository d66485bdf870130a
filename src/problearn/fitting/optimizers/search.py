"""The default optimiser: a spread of candidates, then local refinement of the best."""

from dataclasses import dataclass

import numpy as np

from problearn.data.dataset import spans
from problearn.fitting.optimizers.levenberg import Care
from problearn.fitting.optimizers.local import Ends, final_care, polished, ranked, refined
from problearn.fitting.optimizers.starts import best_points, candidates_for
from problearn.fitting.problems import Problems
from problearn.models.parameter import Parameter


@dataclass(frozen=True)
class Effort:
    """How many candidates are scored, how many are refined, and how far apart those lie."""

    points: int
    starts: int
    apart: float = 0.3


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
#: How many starts look for a half's response parameters, and how many of its ends the folds try.
PILOT_STARTS, ENDS_TRIED = 4, 2


def search(problems: Problems, seed: int, quick: bool = False) -> np.ndarray:
    """Each problem's best position, (problems, free parameters); NaN if none was valid.

    A quick search refines the best of a few points, and may stop at a local minimum.
    """
    program = problems.objective.program
    learner = [each for place, each in problems.free.items() if place < program.belief_parameters]
    efforts, stepwise = SMOOTH_EFFORT, STEPWISE_EFFORT
    if program.response:
        efforts, stepwise = HALF_EFFORT, STEPWISE_HALF_EFFORT
    effort = efforts[: max(len(learner), 1)][-1] if _smooth(learner) else stepwise
    if quick:
        effort = Effort(max(effort.points // 16, 16), min(effort.starts, 1))
    candidates = candidates_for(learner, effort.points, seed)
    if program.response:
        ends = _from_halves(problems, learner, candidates, effort, seed)
    else:
        no_response = np.empty((problems.objective.counts.shape[1], 0))
        starts = best_points(problems, candidates, no_response, effort.starts, effort.apart)
        ends = refined(problems, *starts)
    return polished(problems, ends, effort.points ** (-1 / max(len(learner), 1)), seed)


def released(problems: Problems, shared: np.ndarray, seed: int) -> np.ndarray:
    """The best positions near these, at which each parameter's copies are still equal."""
    which = np.flatnonzero(~np.isnan(shared).any(axis=1))
    ends = refined(problems, which, shared[which], final_care(problems, which))
    return polished(problems, ends, 0.05, seed)


def _smooth(parameters: list[Parameter]) -> bool:
    return all(parameter.smooth for parameter in parameters)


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

    typical = [each.typical for each in list(problems.free.values())[len(learner) :]]
    hands, smooth = np.tile(typical, (len(halves), 1)), _smooth(learner)
    few = candidates_for(learner, max(effort.points // 8, 8), seed)
    pilots = best_points(halves, few, hands, PILOT_STARTS if smooth else 1, Effort.apart)
    ends = roughly(*pilots, np.inf, 1.0).best()
    which, positions = ends.which, ends.positions
    if effort.starts:
        hands[which] = positions[:, len(learner) :]
        more, starts = best_points(halves, candidates, hands, effort.starts, effort.apart)
        order = np.argsort(which := np.r_[which, more], kind="stable")
        which, positions = which[order], np.vstack([positions, starts])[order]
        if smooth:
            which, positions, _ = roughly(which, positions, 20.0, 0.5).best(ENDS_TRIED)

    first, last = (np.searchsorted(which, half, side) for side in ("left", "right"))
    which, starts = np.repeat(problem, last - first), positions[spans(first, last - first)]
    if not smooth:
        return ranked(problems, which, starts)
    return refined(problems, which, starts, final_care(problems, which))
