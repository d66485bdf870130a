"""The checks that every model should pass, built in or not."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from problearn.compiler.fairness import first_difference, irreproducible, look_ahead
from problearn.compiler.influence import inert_parameters
from problearn.compiler.preparation import LONG_PROBE, prepare, probe_outcomes, probe_values
from problearn.compiler.program import Program
from problearn.compiler.responses.probe import ResponseProbe, described, values_and_corners
from problearn.compiler.responses.responding import responding
from problearn.data.dataset import Dataset
from problearn.data.labels import Labels
from problearn.data.outcomes import simulate_task
from problearn.data.tasks import TASKS
from problearn.errors import InputError, ModelError
from problearn.fitting.folds import assign_folds
from problearn.fitting.unit import Unit
from problearn.models.catalog import Models, ModelSpec, as_named, one_model
from problearn.models.chain import Chain
from problearn.models.inputs import made_up
from problearn.models.overrides import Overrides
from problearn.models.parameter import Parameter
from problearn.workflows.check_response import (
    distribution_faults,
    redundant_parameters,
    unused_parameters,
)
from problearn.workflows.simulation.subjects import ReportNoise, respond, unanswered

PASS, WARNING, FAIL = "pass", "warning", "FAIL"
_DESIGN = replace(
    TASKS["recovery"], task=replace(TASKS["recovery"].task, hazard=0.03), sessions=3, trials=200
)
_RECOVERED = 0.8
#: Responses are noisy, and a choice says less than a rating, so they need more sessions.
_SESSIONS = {"rating": 30, "choice": 120}
_MADE_UP = "; its inputs were made up, from 0 to 1"


@dataclass(frozen=True)
class ModelCheck:
    """What `check_model` found.

    Attributes
    ----------
    results
        ``check, result, detail``. A result is "pass", "warning" or "FAIL".
    """

    model: str
    results: pd.DataFrame

    @property
    def passed(self) -> bool:
        """Whether no check failed."""
        return FAIL not in set(self.results["result"])


def check_model(
    model: ModelSpec, *, protocol: str = "standard", overrides: Overrides | None = None
) -> ModelCheck:
    """Test a model for the mistakes that would spoil a comparison.

    A response is tested too if the model ends in one. Named alone, it follows a delta rule.

    Examples
    --------
    >>> check_model("delta_rule").passed
    True
    """
    chain = one_model(model, protocol, lone_responses=True)
    return _checked((overrides or Overrides()).apply([chain])[0])


def check_models(
    models: Models, *, protocol: str = "standard", overrides: Overrides | None = None
) -> Iterator[ModelCheck]:
    """`check_model` for each model in a list or a file, in turn."""
    chains = as_named(models, protocol, lone_responses=True)
    return map(_checked, (overrides or Overrides()).apply(chains))


def _checked(chain: Chain) -> ModelCheck:
    learner = prepare(chain.without_response(), _DESIGN.task)
    rows = list(_findings(learner))
    if chain.response:
        sound = all(result != FAIL for _, result, _ in rows)
        rows += _response_findings(learner, chain, sound)
    return ModelCheck(chain.name, pd.DataFrame(rows, columns=["check", "result", "detail"]))


def _findings(program: Program) -> Iterator[tuple[str, str, str]]:
    slow = program.slow_because and f"it runs as plain Python, because {program.slow_because}"
    yield "speed", WARNING if slow else PASS, slow
    outcomes = probe_outcomes(120)
    random, carried = _repeatability(program, probe_outcomes(LONG_PROBE))
    yield "deterministic", FAIL if random else PASS, random
    yield "no state between sessions", FAIL if carried else PASS, carried
    if random or carried:
        yield "the other checks", WARNING, "they need a model that repeats itself"
        return
    yield "no look-ahead", *_verdict(look_ahead(program, outcomes))
    outside = _out_of_range(program)
    yield "estimates from 0 to 1", *_verdict(outside and outside + _MADE_UP * _guessed(program))
    yield "parameters are used", *_verdict(_unused(program), _guessed(program))
    yield "latent variables' timing", *_verdict(_mistimed(program, outcomes))
    yield "recovers its parameters", *_recovery(program)


def _response_findings(
    learner: Program, chain: Chain, sound: bool
) -> Iterator[tuple[str, str, str]]:
    try:
        program = responding(learner, chain)
    except ModelError as error:
        yield "the response compiles", FAIL, str(error)
        return
    yield "the response compiles", PASS, ""
    probe = ResponseProbe(program)
    for name, fault in distribution_faults(probe):
        yield name, *_verdict(fault and fault + _MADE_UP * _guessed(program))
        sound &= not fault
    yield (
        "the response's parameters are used",
        *_verdict(unused_parameters(probe), _guessed(program)),
    )
    name = "recovers the response's parameters"
    if not sound:
        yield name, WARNING, "this needs a model that passes the checks above"
    elif redundant := redundant_parameters(probe):
        yield name, *_verdict(redundant, _guessed(program))
    else:
        # The learner has been recovered already. Held still, it cannot trade off with the response.
        held = {key: _at_typical_value(each) for key, each in learner.parameters.items()}
        yield name, *_recovery(replace(program, parameters={**program.parameters, **held}))


def _at_typical_value(parameter: Parameter) -> Parameter:
    value = float(parameter.from_unit(parameter.typical))
    return Parameter(value, value)


def _guessed(program: Program) -> bool:
    """Whether it reads numbers, whose real values could be unlike the made-up ones."""
    return any(not each.levels for each in program.inputs)


def _verdict(fault: str, guessed: bool = False) -> tuple[str, str]:
    if not fault:
        return PASS, ""
    return (WARNING, fault + _MADE_UP) if guessed else (FAIL, fault)


def _repeatability(program: Program, outcomes: np.ndarray) -> tuple[str, str]:
    """Evidence of randomness, and of state that outlives a session."""
    values = probe_values(program.parameters, 4)

    def after(earlier: np.ndarray) -> np.ndarray:
        program.session(earlier, values)
        return program.session(outcomes, values)

    # Carried state fades, so it gives nearly the same result after the same long history.
    ones = np.ones(1000)
    first, second, third = after(ones), after(ones), after(1 - ones)
    if trial := first_difference(first, second):
        cause = "it is random, or counts something across sessions"
        return f"the same sessions gave another estimate on trial {trial}: {cause}", ""
    if trial := first_difference(first, third):
        return "", f"trial {trial} depends on the session before; set all state in start()"
    return "", irreproducible(program, outcomes)


def _out_of_range(program: Program) -> str:
    values = values_and_corners(program.parameters)
    streaks = np.repeat([1.0, 0.0], 250)
    for outcomes in (probe_outcomes(500), streaks, np.tile([0.0, 1.0], 100)):
        estimates = program.session(outcomes, values)[0]
        wrong = np.argwhere(~((estimates >= -1e-12) & (estimates <= 1 + 1e-12)))
        if len(wrong):
            index, trial = wrong[0]
            at = described(program.parameters, values[:, index])
            return f"the estimate is {estimates[index, trial]:.6g} on trial {trial + 1}{at}"
    return ""


def _unused(program: Program) -> str:
    unused = inert_parameters(program)
    return f"changing {', '.join(unused)} changes no estimate" if unused else ""


def _mistimed(program: Program, outcomes: np.ndarray) -> str:
    """Whether a variable depends on an outcome that, by its name, it comes before."""
    values = probe_values(program.parameters, 4)
    original = program.session(outcomes, values, latents=True)[1:]
    for cut in (3, 20, 41, 77):
        altered = np.r_[outcomes[:cut], 1 - outcomes[cut:]]
        found = program.session(altered, values, latents=True)[1:]
        for name, one, other in zip(program.latents, original, found):
            known = cut + name.endswith("_before")
            if trial := first_difference(one[:, :known], other[:, :known]):
                return f"{name} on trial {trial} changed with the outcomes from trial {cut + 1} on"
    return ""


def _recovery(program: Program) -> tuple[str, str]:
    """Fit a learner to its own noise-free reports, or a response to its own draws."""
    free = {
        name: index for index, (name, each) in enumerate(program.parameters.items()) if each.free
    }
    if not free:
        return PASS, "it has no free parameter"
    try:
        dataset, generating = _simulated(program)
    except ModelError:
        raise
    except InputError as error:
        return _verdict(str(error), _guessed(program))
    fits = Unit(program, dataset, assign_folds(dataset, "2")[0], for_report=False)()
    fitted = np.array([fit.parameters[0] for fit in fits]).T
    correlations = {
        name: rank_correlation(generating[row], fitted[row]) for name, row in free.items()
    }
    detail = "rank correlations: " + ", ".join(
        f"{name} {r:.2f}" for name, r in correlations.items()
    )
    if all(r >= _RECOVERED for r in correlations.values()):
        return PASS, detail
    # Sound parts can still trade off against each other, as a delta rule and a lag do exactly.
    if program.response or len(program.written) + len(program.compiled) > 1:
        return WARNING, detail
    return _verdict(detail, _guessed(program))


def _simulated(program: Program) -> tuple[Dataset, np.ndarray]:
    """A cohort with the program's own responses, and its parameters: (parameters, subjects)."""
    design = (
        replace(_DESIGN, sessions=_SESSIONS[program.response.kind]) if program.response else _DESIGN
    )
    trials = simulate_task(design, 8 if program.slow_because else 24, seed=0)
    # Where a column is read both as labels and as numbers, the labels have the last word.
    inputs = sorted(program.inputs, key=lambda each: bool(each.levels))
    columns = {
        each.column: Labels.of(np.take(each.levels, values.astype(int)) if each.levels else values)
        for each, values in zip(inputs, made_up(inputs, len(trials.outcome)).T)
        if each.column != "trial"
    }
    trials = replace(trials, columns=columns)
    if program.response:
        return respond(program, unanswered(trials, program.response.kind), None, (0,))
    return respond(program, trials, ReportNoise(0, 0), (0,))


def rank_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Spearman's correlation over the complete pairs; NaN if either side never varies."""
    return float(pd.DataFrame({0: first, 1: second}).corr("spearman").iloc[0, 1])
