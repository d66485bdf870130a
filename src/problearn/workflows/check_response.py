"""The checks that every response should pass, whichever learner it follows."""

from collections.abc import Iterator

import numpy as np

from problearn.compiler.preparation import probe_values
from problearn.compiler.responses.probe import (
    PROBE_TRIALS,
    ResponseProbe,
    described,
    sees_its_response,
)
from problearn.data.scale import CHOICES, Scale

_RATING_SCALES = Scale(), Scale(step=0.25), Scale(0.1, 0.9, 0.1), Scale(0.005, 0.995, 0.005)
_SETS = 8
_ROUNDING = 1e-7
# Far above the error of a central difference, and far below any usable effect.
_NUDGE, _COLLINEAR = 1e-5, 1e-6


def distribution_faults(probe: ResponseProbe) -> Iterator[tuple[str, str]]:
    """Each check's name, and what is wrong if anything is."""
    scales = _scales(probe)
    outside, unsummed = (_first(each) for each in zip(*map(probe.improper, scales)))
    yield "probabilities from 0 to 1", outside
    yield "probabilities sum to 1", unsummed
    yield "never sees the response that it scores", sees_its_response(probe.response)
    yield "the sampler agrees", _first([_sampler_fault(probe, each) for each in scales[:2]])


def _scales(probe: ResponseProbe) -> tuple[Scale, ...]:
    return (CHOICES,) if probe.response.kind == "choice" else _RATING_SCALES


def _first(faults: list[str] | tuple[str, ...]) -> str:
    return next(filter(None, faults), "")


def _sampler_fault(probe: ResponseProbe, scale: Scale) -> str:
    """A draw at a quantile has to be the step at which the probabilities add up to it."""
    values = probe_values(probe.parameters, _SETS)
    uniforms, trials = np.random.default_rng(0).random(PROBE_TRIALS), np.arange(PROBE_TRIALS)
    for own, responses in zip(values.T, probe.drawn(scale, values, uniforms)):
        at = described(probe.parameters, own)
        if np.isnan(responses).any():
            return f"it draws no response{at}"
        each = probe.probabilities(scale, own[:, None], responses)[0]
        step = scale.nearest(responses).astype(int)
        top = each.cumsum(axis=0)[step, trials]
        bottom = top - each[step, trials]
        wrong = ~((bottom - _ROUNDING <= uniforms) & (uniforms <= top + _ROUNDING))
        if wrong.any():
            trial = wrong.argmax()
            return (
                f"it draws {responses[trial]:.4g} at the quantile {uniforms[trial]:.3f}, but its "
                f"probabilities put that from {bottom[trial]:.3f} to {top[trial]:.3f}{at}; "
                "within() must hold for a span of many steps too"
            )
    return ""


def unused_parameters(probe: ResponseProbe) -> str:
    """Which free parameters change no probability."""
    scale, values = _scales(probe)[0], probe_values(probe.parameters, _SETS)
    original, unused = probe.probabilities(scale, values), []
    for index, (name, parameter) in enumerate(probe.parameters.items()):
        changed = values.copy()
        changed[index] = parameter.from_unit((parameter.to_unit(values[index]) + 0.5) % 1)
        if parameter.free and np.allclose(original, probe.probabilities(scale, changed), 1e-9, 0):
            unused.append(name)
    return f"changing {', '.join(unused)} changes no probability" if unused else ""


def redundant_parameters(probe: ResponseProbe) -> str:
    """Which parameters can undo each other exactly, so that no data could tell them apart."""
    scale, values = _scales(probe)[0], probe_values(probe.parameters, _SETS)
    slopes = {}
    for index, (name, parameter) in enumerate(probe.parameters.items()):
        sides = []
        for nudge in (-_NUDGE, _NUDGE):
            moved = values.copy()
            moved[index] = parameter.from_unit(parameter.to_unit(values[index]) + nudge)
            sides.append(probe.probabilities(scale, moved).reshape(_SETS, -1))
        if (slope := np.nan_to_num(sides[1] - sides[0])).any():
            slopes[name] = slope
    if len(slopes) < 2:
        return ""
    involved = np.zeros(len(slopes), bool)
    for jacobian in np.stack(list(slopes.values()), axis=2):
        sizes = np.linalg.norm(jacobian, axis=0)
        if sizes.all():
            _, singular, directions = np.linalg.svd(jacobian / sizes, full_matrices=False)
            if singular[-1] > _COLLINEAR:
                return ""
            involved |= abs(directions[-1]) > 0.01
    names = [name for name, among in zip(slopes, involved) if among]
    return f"a change in one of {', '.join(names)} is undone by the rest; fix one" if names else ""
