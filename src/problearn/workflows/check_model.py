"""The checks that every model should pass, built in or not."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, product

import numpy as np
import pandas as pd

from problearn.compiler.fairness import first_difference, irreproducible, look_ahead
from problearn.compiler.influence import inert_parameters
from problearn.compiler.preparation import LONG_PROBE, prepare, probe_outcomes, probe_values
from problearn.compiler.program import Program
from problearn.data.tasks import TASKS, simulate_task
from problearn.errors import InputError, ModelError
from problearn.fitting.folds import assign_folds
from problearn.fitting.unit import Unit
from problearn.models.catalog import Models, ModelSpec, resolve, resolve_one
from problearn.models.chain import Chain
from problearn.models.overrides import Overrides
from problearn.workflows.simulate import ReportNoise, respond

PASS, WARNING, FAIL = "pass", "warning", "FAIL"
_DESIGN = replace(
    TASKS["recovery"], task=replace(TASKS["recovery"].task, hazard=0.03), sessions=3, trials=200
)
_RECOVERED = 0.8
_MOST_CORNERS = 64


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

    Examples
    --------
    >>> check_model("delta_rule").passed
    True
    """
    return _checked(resolve_one(model, protocol, overrides))


def check_models(
    models: Models, *, protocol: str = "standard", overrides: Overrides | None = None
) -> Iterator[ModelCheck]:
    """`check_model` for each model in a list or a file, in turn."""
    return map(_checked, resolve(models, protocol, overrides))


def _checked(chain: Chain) -> ModelCheck:
    rows = _findings(prepare(chain, _DESIGN.task))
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
    for name, found in (
        ("no look-ahead", look_ahead(program, outcomes)),
        ("estimates from 0 to 1", _out_of_range(program)),
        ("parameters are used", _unused(program)),
        ("latent variables' timing", _mistimed(program, outcomes)),
    ):
        yield name, FAIL if found else PASS, found
    yield "recovers its parameters", *_recovery(program)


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
    ends = [(each.low, each.high) for each in program.parameters.values()]
    corners = np.array(list(islice(product(*ends), _MOST_CORNERS))).T
    values = np.hstack([probe_values(program.parameters, 32), corners])
    streaks = np.repeat([1.0, 0.0], 250)
    for outcomes in (probe_outcomes(500), streaks, np.tile([0.0, 1.0], 100)):
        estimates = program.session(outcomes, values)[0]
        wrong = np.argwhere(~((estimates >= -1e-12) & (estimates <= 1 + 1e-12)))
        if len(wrong):
            index, trial = wrong[0]
            at = ", ".join(
                f"{name} = {value:.6g}" for name, value in zip(program.parameters, values[:, index])
            )
            return f"the estimate is {estimates[index, trial]:.6g} on trial {trial + 1}" + (
                at and f" with {at}"
            )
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
    """Fit the model to its own noise-free reports."""
    free = {
        name: index for index, (name, each) in enumerate(program.parameters.items()) if each.free
    }
    if not free:
        return PASS, "it has no free parameter"
    trials = simulate_task(_DESIGN, 8 if program.slow_because else 24, seed=0)
    try:
        dataset, generating = respond(program, trials, ReportNoise(0, 0), (0,))
    except ModelError:
        raise
    except InputError as error:
        return FAIL, str(error)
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
    return WARNING if len(program.written) + len(program.compiled) > 1 else FAIL, detail


def rank_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Spearman's correlation over the complete pairs; NaN if either side never varies."""
    return float(pd.DataFrame({0: first, 1: second}).corr("spearman").iloc[0, 1])
