"""Simulating subjects from each model, and cross-validating every model on them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from problearn.compiler.program import Program
from problearn.data.tasks import Design
from problearn.models.catalog import Models
from problearn.models.overrides import Overrides
from problearn.models.parameter import Parameter
from problearn.progress import Progress
from problearn.runs import ranking
from problearn.runs.lineup import ResponseSpec
from problearn.runs.results import Run
from problearn.runs.settings import Settings
from problearn.workflows.simulation.contest import contest
from problearn.workflows.simulation.folder import extent_of, folder_for, study
from problearn.workflows.simulation.plan import Plan, Sizes, sorted_sizes
from problearn.workflows.simulation.samples import check_sample_sizes, verdicts
from problearn.workflows.simulation.subjects import ReportNoise

SCORES, PARAMETERS = "recovery_scores.csv", "recovery_parameters.csv"
_USUAL_SAMPLE = 20


@dataclass(frozen=True, eq=False)
class Recovery:
    """The results of a recovery study.

    Attributes
    ----------
    scores
        ``sessions, trials, generating, subject, model``, and then ``cv_mse`` for ratings and
        ``cv_loss`` for subjects with a response; NaN where a fold failed.
    parameters
        ``sessions, trials, model, subject, parameter, generating, recovered``: each learner and its
        stages, fitted to all of its own subjects' trials by the first of `scored_by`.
    response_parameters
        The same for the parameters of the response.
    models
        Each model's parameters, with those of its response.
    noise
        The Gaussian noise on the reports; None if the subjects have a response.
    source
        The dataset that the design and the subjects take after, if any.
    responding
        A sentence on how the subjects respond.
    sample_sizes
        The numbers of subjects in the experiments of `verdicts`.
    """

    folder: Path
    scores: pd.DataFrame
    parameters: pd.DataFrame
    models: Mapping[str, Mapping[str, Parameter]]
    noise: ReportNoise | None
    settings: Settings
    source: str | None
    response_parameters: pd.DataFrame
    responding: str
    sample_sizes: tuple[int, ...]

    @property
    def scored_by(self) -> tuple[str, ...]:
        """Which of "likelihood" and "mse" the study has, in that order."""
        return tuple(name for name, each in ranking.SCORES.items() if each.column in self.scores)

    @property
    def compares_models(self) -> bool:
        """Whether any model was fitted to another's reports."""
        return bool((self.scores["generating"] != self.scores["model"]).any())

    @property
    def untested(self) -> str:
        """A sentence naming the parameters that had one value for all subjects, if any had."""
        values = self.parameters.groupby(["model", "parameter"], sort=False)["generating"].nunique()
        names = ", ".join(f"{name} of {model}" for model, name in values.index[values < 2])
        return names and f"Not tested, as every simulated subject had the same value: {names}."

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """What a run would say of experiments drawn from one model's subjects.

        ``sessions, trials, sample_size, generating, model``; the share of the experiments in which
        that model is ``kept``, which is to say not ruled out; and in which it is kept ``alone``.
        """
        return verdicts(self.scores, self.scored_by[0], self.sample_sizes, self.settings.seed)


def recover(
    models: Models | None = None,
    task: str | Design | None = None,
    *,
    source: Run | str | Path | None = None,
    dataset: str | None = None,
    subjects: int = 100,
    sessions: Sizes = (),
    trials: Sizes = (),
    sample_sizes: Sizes = (),
    response: ResponseSpec | None = None,
    noise: float | None = None,
    autocorrelation: float | None = None,
    parameters_only: bool = False,
    protocol: str | None = None,
    folds: str | int | None = None,
    overrides: Overrides | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> Recovery:
    """Find out whether a design can tell models apart and identify their parameters.

    Subjects respond through a response model, and are scored as `run` scores them.

    Parameters
    ----------
    models
        By default the paper's ten, or those of `source`.
    task
        A task's name or a `Design`. By default "recovery", or the real trials of `source`.
    source, dataset
        A finished run, and which of its datasets, to take the design, each subject's fitted
        parameters, the protocol and the folds from.
    subjects
        How many to simulate from each model.
    sessions, trials
        Other sizes for the design. Every combination is tried.
    sample_sizes
        The numbers of subjects in an experiment. By default 20, or as many as `source` has, but
        at most half of `subjects`.
    response
        By default "step". "softmax" gives choices.
    noise, autocorrelation
        In place of a response, Gaussian noise on the estimates, which are then scored by least
        squares alone. 0 is noise-free.
    parameters_only
        Fit each model to its own subjects alone.

    The other options are those of `run`.

    Examples
    --------
    >>> found = recover(["hmm", "delta_rule"], "foucault", subjects=5, noise=0)
    >>> len(found.scores)
    20
    """
    progress = progress or Progress()
    plan = Plan.of(
        models,
        task,
        progress,
        source=source,
        dataset=dataset,
        sessions=sessions,
        trials=trials,
        response=response,
        noise=noise,
        autocorrelation=autocorrelation,
        protocol=protocol,
        folds=folds,
        overrides=overrides,
        seed=seed,
    )
    names = list(plan.programs)
    plan.check_size(subjects, 1 if parameters_only else len(names))
    check_sample_sizes(sorted_sizes(sample_sizes), ranking.FEWEST_TO_RULE_OUT, subjects)
    usual = min(len(plan.real.subjects) if plan.real else _USUAL_SAMPLE, subjects // 2)
    sizes = sorted_sizes(sample_sizes) or [usual] * (usual >= ranking.FEWEST_TO_RULE_OUT)

    folder = folder_for(out, "recovery", plan, [subjects, plan.designs, parameters_only])
    compared = not parameters_only and len(names) > 1
    extent = {**extent_of(plan, subjects), "comparisons of models": int(compared)}
    with study(
        folder, (SCORES, PARAMETERS), {"kind": "recover"}, extent, plan, jobs, scheduler, progress
    ) as opened:
        tables = [
            contest(opened.workspace, plan, rivals, design, subjects)
            for design in plan.designs
            for rivals in ([names] if compared else [[name] for name in names])
        ]
        scores, parameters = (pd.concat(parts, ignore_index=True) for parts in zip(*tables))
        of_learners, of_responses = _split(parameters, plan.programs)
        opened.write({SCORES: scores, PARAMETERS: of_learners})
    return Recovery(
        folder,
        scores,
        of_learners,
        {name: program.parameters for name, program in plan.programs.items()},
        plan.noise,
        plan.settings,
        plan.real.name if plan.real else None,
        of_responses,
        plan.described(),
        tuple(sizes if compared else ()),
    )


def _split(parameters: pd.DataFrame, programs: Mapping[str, Program]) -> list[pd.DataFrame]:
    """The rows of the learners and their stages, and those of the responses."""
    pairs = [
        (model, name)
        for model, program in programs.items()
        for name in list(program.parameters)[program.belief_parameters :]
    ]
    of_response = pd.MultiIndex.from_frame(parameters[["model", "parameter"]]).isin(pairs)
    return [parameters[rows].reset_index(drop=True) for rows in (~of_response, of_response)]
