"""What a study by simulation takes from a finished run."""

from dataclasses import dataclass, field

import numpy as np

from problearn.compiler.program import Program
from problearn.data.dataset import Dataset
from problearn.errors import InputError
from problearn.fitting.residuals import residual_noise
from problearn.models.catalog import Models
from problearn.runs.fitted_programs import Fitted, fitted_programs
from problearn.runs.lineup import LIKELIHOOD, MSE
from problearn.runs.results import Run
from problearn.workflows.simulation.subjects import Ranges, ReportNoise


@dataclass(frozen=True)
class Population:
    """Where a model's simulated subjects get their parameters.

    Attributes
    ----------
    ranges
        To draw from. A parameter that is not here is drawn from its plausible range.
    fitted : (real subjects, parameters)
        If given, only a subject without a fit, or with an invalid trajectory, is drawn.
    """

    ranges: Ranges = field(default_factory=dict)
    fitted: np.ndarray | None = None


def chosen_dataset(run: Run, name: str | None) -> Dataset:
    """The run's dataset of this name, or its only one."""
    if name is None and len(run.datasets) == 1:
        (name,) = run.datasets
    if name is None or name not in run.datasets:
        raise InputError(f"Say which design to take with --dataset: {', '.join(run.datasets)}.")
    return run.datasets[name]


def programs_and_populations(
    run: Run, real: Dataset, models: Models | None, noisy: bool, conditions: bool
) -> tuple[dict[str, list[Program]], dict[str, Population]]:
    """The programs by score, and the populations of those of the first score."""
    by_score = {
        score: {each.program.name: each for each in fitted_programs(run, real.name, models, score)}
        for score in run.scored_by
    }
    first = LIKELIHOOD if by_score.get(LIKELIHOOD) and not noisy else MSE
    if not (leading := by_score.get(first)):
        raise InputError(
            f"--noise needs least-squares fits of ratings, and the run has none of {real.name}. "
            "Leave out --noise and --autocorrelation."
            if noisy
            else f"The run has no fit of these models to {real.name}. Repeat it with them."
        )
    if lacking := [name for own in by_score.values() for name in own if name not in leading]:
        raise InputError(
            f"The run has no fit of {lacking[0]} to {real.name} by the score {first}. Repeat the "
            "run with that model, or leave it out of --models."
        )
    programs: dict[str, list[Program]] = {first: []}
    populations = {}
    for name, fitted in leading.items():
        program, values = (
            (fitted.program, fitted.values[:, 0])
            if conditions
            else _without_conditions(fitted, real)
        )
        programs[first].append(program)
        populations[name] = _population(program, values)
    if first == LIKELIHOOD and by_score.get(MSE, {}).keys() == leading.keys():
        programs[MSE] = [by_score[MSE][name].program for name in leading]
    return programs, populations


def _without_conditions(fitted: Fitted, real: Dataset) -> tuple[Program, np.ndarray]:
    """The model without conditions, and each subject's values in the condition that came first."""
    program, values = fitted.program, fitted.values[:, 0]
    if not program.variation:
        return program, values
    first = program.trials_of(real)[real.subject_trial_offsets[:-1], -1].astype(int)
    return program.varying(None), np.take_along_axis(values, program.places[first], axis=1)


def _population(program: Program, values: np.ndarray) -> Population:
    found = values[~np.isnan(values).all(axis=1)] if values.size else values
    if not len(found):
        raise InputError(
            f"Every fit of {program.name} failed in the run. Leave it out of --models."
        )
    # A response's extremes, drawn independently, would describe no real subject.
    ends = np.nanquantile(found, (0.25, 0.75) if program.response else (0, 1), axis=0)
    ranges = dict(zip(program.parameters, zip(*ends.tolist())))
    return Population(ranges, values if program.response else None)


def fitted_noise(run: Run, dataset: str) -> ReportNoise:
    """The median subject's held-out residuals under the best model."""
    best = run.leaderboard.loc[run.leaderboard["dataset"] == dataset, "model"].iloc[0]
    residuals = residual_noise(run.datasets[dataset], run.predictions(dataset, best))
    sd = np.sqrt(run.subject_errors(dataset)[best].median())
    return ReportNoise(float(sd), float(np.median(residuals.autocorrelation)))
