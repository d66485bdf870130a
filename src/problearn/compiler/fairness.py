"""The tests that a model must pass before it may compete."""

from contextlib import suppress

import numpy as np

from problearn.compiler.preparation import LONG_PROBE, probe_outcomes, probe_values
from problearn.compiler.program import Program
from problearn.errors import ModelError

_SETS = 4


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


def refuse_if_unfair(program: Program, session: np.ndarray) -> None:
    """Stop a model that looks ahead or does not repeat, on a probe or on one of the real sessions.

    Compiled links can do neither, since they are arithmetic on one trial at a time.
    """
    if not program.written:
        return
    sessions = probe_outcomes(48), session[:LONG_PROBE]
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
