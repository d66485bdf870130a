"""The tests that a model must pass before it may compete."""

from contextlib import suppress

import numpy as np

from problearn.compiler.preparation import LONG_PROBE, probe_outcomes, probe_values
from problearn.compiler.program import Program
from problearn.errors import ModelError

_SETS = 4
_RANGE_TRIALS, _PLAINLY_OFTEN = 48, 0.2
#: Each round's parameter sets, and how far from the best so far they lie on the search scale.
_SEARCH = ((4, 0.5), *((64, 0.5 * 0.7**round) for round in range(16)))


def first_difference(one: np.ndarray, other: np.ndarray) -> int | None:
    """The first trial, from 1, on which arrays of shape (..., trials) differ beyond rounding."""
    same = np.isclose(one, other, rtol=1e-9, atol=1e-9, equal_nan=True)
    differing = np.flatnonzero(~same.reshape(-1, same.shape[-1]).all(axis=0))
    return int(differing[0]) + 1 if len(differing) else None


def irreproducible(program: Program, outcomes: np.ndarray) -> str:
    """How a repeat of one session differs from the first, if it does."""
    values = probe_values(program.parameters, _SETS)
    first = program.session(outcomes, values)
    trial = first_difference(first, program.session(outcomes, values[:, ::-1])[:, ::-1])
    return f"a repeat of the same session gave another estimate on trial {trial}" if trial else ""


def look_ahead(program: Program, outcomes: np.ndarray) -> str:
    """How an estimate depends on later outcomes, if one does. The session's length is kept."""
    values, trials = probe_values(program.parameters, _SETS), len(outcomes)
    original = program.session(outcomes, values)
    cuts = {1, 2, trials // 4, trials // 2, trials // 2 + 1, trials - 2, trials - 1}
    for cut in sorted(cut for cut in cuts if 0 < cut < trials):
        # Flipping can leave a count or a pattern as it was, so the future is also made constant.
        for future in (1 - outcomes[cut:], np.full(trials - cut, 1 - outcomes[-1])):
            altered = program.session(np.r_[outcomes[:cut], future], values)
            if trial := first_difference(original[..., :cut], altered[..., :cut]):
                return f"its estimate on trial {trial} changed with the outcomes after trial {cut}"
    return ""


def _not_probabilities(program: Program, session: np.ndarray) -> str:
    """How the estimates are plainly not probabilities: often outside 0 to 1, at any parameters.

    A model that strays only in a part of its bounds is left to the fit, which avoids that part.
    So the search closes in on the parameters that stray least, and the first good ones end it.
    """
    trials = np.resize(session, (_RANGE_TRIALS, session.shape[1]))
    generator = np.random.default_rng(0)
    outcomes = generator.random(_RANGE_TRIALS) < np.repeat([0.3, 0.7], _RANGE_TRIALS // 2)
    both_ways = [np.column_stack([each, trials[:, 1:]]) for each in (outcomes, ~outcomes)]
    parameters = list(program.parameters.values())
    best, least, found = np.full((len(parameters), 1), 0.5), np.inf, ""
    for sets, reach in _SEARCH if any(each.free for each in parameters) else _SEARCH[:1]:
        # On a bound, a rate of 0 can hold the estimate still at a value that happens to pass.
        places = best + generator.uniform(-reach, reach, (len(parameters), sets))
        places = places.clip(1e-4, 1 - 1e-4)
        values = np.reshape(
            [each.from_unit(at) for each, at in zip(parameters, places)], (-1, sets)
        )
        estimates = np.hstack([program.session(each, values)[0] for each in both_ways])
        for place, own in zip(places.T, estimates):
            if len(own := own[~np.isnan(own)]):
                excess = np.clip(abs(own - 0.5) - 0.5, 0, 1e100)
                if np.mean(excess > 1e-9) < _PLAINLY_OFTEN:
                    return ""
                if excess.mean() < least:
                    best, least = place[:, None], excess.mean()
                found = (
                    found or f"on a test session they ran from {own.min():.3g} to {own.max():.3g}"
                )
    return found


def refuse_if_unfair(program: Program, session: np.ndarray) -> None:
    """Stop a model that looks ahead, does not repeat, or does not estimate a probability.

    `session` is a real one's rows of `Program.trials_of`.
    """
    # Compiled links are arithmetic on one trial at a time, and the tests check the built-in ones.
    if not all(link.built_in for link in program.written):
        _refuse_if_it_peeks_or_varies(program, session[:, 0])
    if how := _not_probabilities(program, session):
        held = [
            f"{name} = {each.low:g}" for name, each in program.parameters.items() if not each.free
        ]
        raise ModelError(
            f"The estimates of {program.name} are not probabilities"
            f"{' with ' + ', '.join(held) if held else ''}: {how}, and no values of its parameters "
            "were found that keep them from 0 to 1. "
            + ("Fix another value, or have" if held else "Check its bounds, and have")
            + " the model return the probability of a 1, not a percentage or log odds."
        )


def _refuse_if_it_peeks_or_varies(program: Program, real_outcomes: np.ndarray) -> None:
    sessions = probe_outcomes(48), real_outcomes[:LONG_PROBE]
    repeats = [irreproducible(program, outcomes) for outcomes in sessions]
    with suppress(ModelError):  # A model may be written for short sessions only.
        repeats.append(irreproducible(program, probe_outcomes(LONG_PROBE)))
    if how := next(filter(None, repeats), ""):
        raise ModelError(
            f"The model {program.name} cannot be fitted: {how}. Remove any randomness, and "
            "keep state in attributes of self that are set afresh for each session."
        )
    for outcomes in sessions:
        if how := look_ahead(program, outcomes):
            raise ModelError(
                f"The model {program.name} looks ahead: {how}. An estimate may depend on its own "
                "trial's outcome and earlier ones only."
            )
