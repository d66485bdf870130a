"""Ratings and choices that a model would give."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from problearn.compiler.preparation import prepare
from problearn.compiler.program import Program
from problearn.compiler.responses.responding import responding
from problearn.data.dataset import Dataset, Task
from problearn.data.outcomes import simulate_task
from problearn.data.tasks import TASKS, Design
from problearn.errors import InputError
from problearn.models.catalog import ModelSpec, as_named, find_response, resolve_one
from problearn.models.overrides import Overrides
from problearn.runs.fitted_programs import fitted_programs
from problearn.runs.lineup import ResponseSpec
from problearn.runs.results import Run
from problearn.workflows.simulation.manipulation import Manipulation
from problearn.workflows.simulation.subjects import (
    ReportNoise,
    noise_with_a_response,
    respond,
    response_quantiles,
    subject_generators,
    unanswered,
)


def simulate(
    model: ModelSpec,
    task: str | Design = "foucault",
    *,
    subjects: int = 20,
    parameters: Mapping[str, float] | None = None,
    response: ResponseSpec | None = None,
    noise: float = 0.0,
    autocorrelation: float = ReportNoise.autocorrelation,
    effect: Mapping[str, float] | None = None,
    between: bool = False,
    effect_sd: float = 0.0,
    protocol: str = "standard",
    overrides: Overrides | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """A table that `run` reads, of a model's ratings or choices on a task.

    Parameters
    ----------
    task
        "foucault", "gallistel", "recovery", "reversal", or a `Design`.
    parameters
        Values for every subject. The rest are drawn for each from their plausible ranges.
    response
        A name, a file or a class: "step" for ratings that hold and step as people's do, or
        "softmax" for choices. Without one, the ratings are the model's estimates.
    noise, autocorrelation
        The standard deviation of Gaussian noise on those estimates, and its lag-1 autocorrelation.
    effect
        Factors by which parameters are multiplied in the condition "changed", which alternates
        with "baseline" from session to session.
    between
        Make those two groups of subjects, in place of conditions.
    effect_sd
        How much the effect varies over subjects: the standard deviation of the factor's logarithm.

    Returns
    -------
    DataFrame
        A row a trial, with each generating parameter in a column ``generating_NAME``.

    Examples
    --------
    >>> simulate("delta_rule", "reversal", subjects=2, parameters={"learning_rate": 0.2}).shape
    (400, 8)
    """
    design, overrides = Design.of(task), overrides or Overrides()
    fixed = {**overrides.fix, **dict(() if parameters is None else parameters)}
    program = _program(model, response, design.task, protocol, replace(overrides, fix=fixed))
    trials = simulate_task(design, subjects, seed)
    if program.response:
        if noise:
            raise noise_with_a_response()
        trials = unanswered(trials, program.response.kind)
    if manipulation := Manipulation.of(effect, between, effect_sd, seed):
        trials = manipulation.labelled(trials)
    added = None if program.response else ReportNoise(noise, autocorrelation)
    dataset, values = respond(program, trials, added, (seed,), manipulation=manipulation)
    subject = dataset.subject_of_trial()
    if manipulation:
        rows = values[manipulation.level_of_trial(dataset), :, subject].T
    else:
        rows = values[:, subject]
    generating = {f"generating_{name}": row for name, row in zip(program.parameters, rows)}
    return dataset.to_frame().assign(**generating)


def _program(
    model: ModelSpec,
    response: ResponseSpec | None,
    task: Task,
    protocol: str = "standard",
    overrides: Overrides | None = None,
) -> Program:
    resolve_one(model, protocol)  # Refuses a file or a list of several.
    (chain,) = as_named(model, protocol)
    chain = chain if response is None else chain.responding(find_response(response))
    (chain,) = (overrides or Overrides()).apply([chain])
    return responding(prepare(chain.without_response(), task), chain)


def simulated_responses(run: Run, dataset: str, model: str, seed: int = 0) -> np.ndarray:
    """Responses to a dataset's own trials, drawn from each subject's likelihood fit to them all.

    Returns
    -------
    (trials,) float64
        NaN on a trial that had no response, and for a subject whose fit failed.
    """
    found = fitted_programs(run, dataset, [model], "likelihood")
    if not found:
        raise InputError(f"The run has no likelihood fit of {model} to {dataset}.")
    real, values = run.datasets[dataset], found[0].values[:, 0]
    fitted = ~np.isnan(values).any(axis=1)
    responses = np.full(len(real.outcome), np.nan)
    if fitted.any():
        trials = real.select(np.flatnonzero(fitted))
        generators = subject_generators(trials, (seed,))
        quantiles = response_quantiles(trials, generators, ~np.isnan(trials.responses))
        drawn = found[0].program.responses(trials, values[fitted].T.copy(), quantiles)
        responses[fitted[real.subject_of_trial()]] = drawn
    return responses


def example_cohort() -> Dataset:
    """The dataset named ``simulated``, on which a reader can check the verdict."""
    design = TASKS["foucault"]
    trials = unanswered(simulate_task(design, 24, seed=0), "rating")
    cohort, _ = respond(_program("hmm", "step", design.task), trials, None, (0,))
    note = (
        "These are simulated reports, not people's. Every subject learns by hmm, and moves the "
        "slider late and seldom, as people do."
    )
    return replace(cohort, notes=(note,))
