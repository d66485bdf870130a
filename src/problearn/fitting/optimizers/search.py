"""The default optimiser: a spread of candidates, then local refinement of the best."""

import numpy as np

from problearn.fitting.optimizers.clouds import probed
from problearn.fitting.optimizers.effort import Effort, effort_for
from problearn.fitting.optimizers.halves import starts_from_halves
from problearn.fitting.optimizers.levenberg import Care
from problearn.fitting.optimizers.local import Ends, flat_axes, last_care, preferred, refined
from problearn.fitting.optimizers.precision import checked_in_double
from problearn.fitting.optimizers.starts import Starts, merged, screened, typical_responses
from problearn.fitting.problems import Problems

#: The default search always scores the same candidates, so that a result has no seed to depend on.
FIXED_SEED = 0


def search(problems: Problems, seed: int, depth: str = "default") -> np.ndarray:
    """Each problem's best position, (problems, free parameters); NaN if none was valid.

    A "quick" search refines the best of a few points, and may stop at a local minimum. A
    "deep" one is far larger than the default, and the seed shifts its candidates.
    """
    effort, seed = effort_for(problems, depth), seed if depth == "deep" else FIXED_SEED
    return checked_in_double(problems, lambda some, _: _explored(some, effort, seed))


def thorough(problems: Problems, seed: int) -> np.ndarray:
    """A check on the default: the better of its result and that of a far larger, seeded search."""
    found = np.vstack([search(problems, seed, depth) for depth in ("default", "deep")])
    valid = np.flatnonzero(~np.isnan(found[:, 0]))
    starts = merged(Starts(valid % len(problems), found[valid]))
    return preferred(problems, refined(problems, starts, Care(steps=1))).by_problem(len(problems))


def search_near(problems: Problems, positions: np.ndarray) -> np.ndarray:
    """The best position near each problem's own; NaN where that is NaN."""

    def descended(some: Problems, among: np.ndarray) -> Ends:
        which = np.flatnonzero(~np.isnan(positions[among]).any(axis=1))
        return _finished(some, Starts(which, positions[among[which]]), Effort(0, 0), FIXED_SEED)

    return checked_in_double(problems, descended)


def _explored(problems: Problems, effort: Effort, seed: int) -> Ends:
    def from_candidates(some: Problems) -> Ends:
        responses = typical_responses(some)
        starts = screened(some, responses, effort.points, effort.starts, effort.apart, seed)
        return _finished(some, starts, effort, seed)

    if not problems.objective.program.response:
        return from_candidates(problems)
    ends = _finished(problems, starts_from_halves(problems, effort, seed), effort, seed)
    # A half's fits can all be invalid on a fold's other sessions. That fold then starts afresh.
    if len(lost := np.setdiff1d(np.flatnonzero(problems.counts), ends.which)):
        found = from_candidates(problems.only(lost))
        return ends.joined(found._replace(which=lost[found.which]))
    return ends


def _finished(problems: Problems, starts: Starts, effort: Effort, seed: int) -> Ends:
    """Each problem's best end, by descents where there is a slope and by clouds where not."""

    def descended(starts: Starts) -> Ends:
        return preferred(problems, refined(problems, starts, last_care(problems, starts.which)))

    axes = np.zeros((len(problems), len(problems.free)), bool)
    if not problems.is_smooth:
        axes[:, : len(problems.free_in_learner)] = True
        return descended(probed(problems, starts, axes, effort.clouds, seed, effort.minima))
    ends = descended(starts)
    axes[ends.which] = flat_axes(problems, ends)
    if not (is_flat := axes[ends.which].any(axis=1)).any():
        return ends
    moved = probed(problems, ends.rows(is_flat).starts, axes, effort.clouds, seed)
    return preferred(problems, ends.joined(descended(moved)))
