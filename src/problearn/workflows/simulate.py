"""Reports that a model would give."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from problearn.compiler.preparation import prepare
from problearn.compiler.program import Program
from problearn.data.dataset import Dataset, joined, offsets_of
from problearn.data.report_noise import add_report_noise
from problearn.data.tasks import TASKS, Design, simulate_task
from problearn.errors import InputError
from problearn.models.catalog import ModelSpec, resolve_one
from problearn.models.overrides import Overrides
from problearn.models.parameter import Parameter
from problearn.runs.fitted_programs import fitted_programs
from problearn.runs.results import Run

Ranges = Mapping[str, tuple[float, float]]
_REDRAWS = 20
_EXAMPLE_MODELS = ("hmm", "vkf", "mixture", "reduced_bayes", "pid", "delta_rule")


@dataclass(frozen=True)
class ReportNoise:
    """Gaussian noise on the reports, correlated from one report to the next within a session.

    The defaults are near the held-out residuals of the best models in the two long tasks.
    """

    sd: float = 0.12
    autocorrelation: float = 0.9

    def __str__(self) -> str:
        if not self.sd:
            return "They are free of noise, which flatters every model."
        return (
            f"Their noise has a standard deviation of {self.sd:.3g} and an autocorrelation of "
            f"{self.autocorrelation:.2f}."
        )


def simulate(
    model: ModelSpec,
    task: str | Design = "foucault",
    *,
    subjects: int = 20,
    parameters: Mapping[str, float] | None = None,
    noise: float = 0.0,
    autocorrelation: float = ReportNoise.autocorrelation,
    protocol: str = "standard",
    overrides: Overrides | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """A table that `run` reads, of a model's reports on a task.

    Parameters
    ----------
    task
        "foucault", "gallistel", "recovery", "reversal", or a `Design`.
    parameters
        Values for every subject. The rest are drawn for each from their plausible ranges.
    noise, autocorrelation
        The standard deviation of Gaussian noise on the reports, and its lag-1 autocorrelation.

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
    chain = resolve_one(
        model,
        protocol,
        replace(overrides, fix={**overrides.fix, **dict(() if parameters is None else parameters)}),
    )
    trials = simulate_task(design, subjects, seed)
    dataset, values = respond(
        prepare(chain, design.task), trials, ReportNoise(noise, autocorrelation), (seed,)
    )
    subject = dataset.subject_of_trial()
    generating = {f"generating_{name}": row[subject] for name, row in zip(chain.parameters, values)}
    return dataset.to_frame().assign(**generating)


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
        streams = _streams(trials, (seed,))
        uniforms = _uniforms(trials, streams, ~np.isnan(trials.responses))
        drawn = found[0].program.responses(trials, values[fitted].T.copy(), uniforms)
        responses[fitted[real.subject_of_trial()]] = drawn
    return responses


def _streams(trials: Dataset, seed: tuple[int, ...]) -> list[np.random.Generator]:
    return [np.random.default_rng([*seed, *label.encode()]) for label in trials.subjects]


def _uniforms(
    trials: Dataset, streams: list[np.random.Generator], reported: np.ndarray
) -> np.ndarray:
    counts = np.diff(trials.subject_trial_offsets)
    uniforms = np.concatenate([stream.random(count) for stream, count in zip(streams, counts)])
    return np.where(reported, uniforms, np.nan)


def respond(
    program: Program,
    trials: Dataset,
    noise: ReportNoise,
    seed: tuple[int, ...],
    ranges: Ranges | None = None,
    reported: np.ndarray | None = None,
) -> tuple[Dataset, np.ndarray]:
    """The trials with a model's reports, and the parameters drawn: (parameters, subjects).

    A subject's draws depend on the seed and the subject's label alone. Parameters that give an
    invalid trajectory are drawn again. `reported` marks the trials that get a report.
    """
    streams = _streams(trials, seed)
    values = np.empty((len(program.parameters), len(streams)))
    offsets, invalid = trials.subject_trial_offsets, np.ones(len(streams), bool)
    for _ in range(_REDRAWS):
        for subject in np.flatnonzero(invalid).tolist():
            values[:, subject] = [
                _draw(each, (ranges or {}).get(name), streams[subject])
                for name, each in program.parameters.items()
            ]
        estimates = program.over(trials, values)[0]
        invalid = ~np.logical_and.reduceat(abs(estimates - 0.5) <= 0.5 + 1e-9, offsets[:-1])
        if not invalid.any():
            break
    else:
        tried = dict(zip(program.parameters, values[:, invalid.argmax()].tolist()))
        raise InputError(
            f"{program.name} gives an invalid trajectory, or estimates outside 0 to 1, at {tried} "
            "and at every other draw. Correct the model, or give --param or --bounds."
        )

    reported = np.ones(len(estimates), bool) if reported is None else reported
    counts = np.add.reduceat(reported, trials.session_offsets[:-1], dtype=np.int64)
    estimates[~reported] = np.nan
    for subject, stream in enumerate(streams):
        own = slice(*offsets[subject : subject + 2])
        sessions = offsets_of(counts[slice(*trials.subject_offsets[subject : subject + 2])])
        estimates[own][reported[own]] = add_report_noise(
            estimates[own][reported[own]], sessions, noise.sd, noise.autocorrelation, stream
        )
    return replace(trials, estimate=estimates, simulated=True), values


def _draw(
    parameter: Parameter, given: tuple[float, float] | None, stream: np.random.Generator
) -> float:
    """Uniform on the given or plausible range within the bounds; else on the search scale."""
    share, (low, high) = stream.random(), given or parameter.plausible or (np.inf, -np.inf)
    low, high = max(low, parameter.low), min(high, parameter.high)
    return low + share * (high - low) if low <= high else float(parameter.from_unit(share))


def example_cohort() -> Dataset:
    """The dataset named ``simulated``: four subjects from each of six models, with noise."""
    design, each = TASKS["foucault"], 4
    trials = simulate_task(design, each * len(_EXAMPLE_MODELS), seed=0)
    cohorts = []
    for index, model in enumerate(_EXAMPLE_MODELS):
        members = trials.select(np.arange(index * each, (index + 1) * each))
        program = prepare(resolve_one(model), design.task)
        cohorts.append(respond(program, members, ReportNoise(0.06, 0.6), (0,))[0])
    note = (
        f"These are simulated reports, not people's. Subjects come in sets of {each}, from "
        f"{', '.join(_EXAMPLE_MODELS)} in turn, with autocorrelated noise."
    )
    return replace(joined(cohorts), notes=(note,))
