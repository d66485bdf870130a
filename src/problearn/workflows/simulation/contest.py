"""Subjects simulated from each model, and every model fitted to them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from problearn.compiler.program import Program
from problearn.data.arranging import joined
from problearn.data.dataset import Dataset
from problearn.data.tasks import Design
from problearn.runs.contestants import Entry
from problearn.runs.ranking import SCORES
from problearn.runs.storage.cohorts import Cohort
from problearn.runs.workspace import Workspace
from problearn.workflows.simulation.manipulation import Manipulation
from problearn.workflows.simulation.plan import Plan
from problearn.workflows.simulation.source import Population
from problearn.workflows.simulation.subjects import respond

SIZE = ["sessions", "trials"]
_BATCH_TRIALS = 100_000


@dataclass(frozen=True)
class Simulated:
    """A cohort, with the model and the parameters behind each of its subjects."""

    cohort: Cohort
    generating: Sequence[tuple[str, np.ndarray]]


def simulated(
    plan: Plan,
    programs: Sequence[Program],
    trials: Dataset,
    reported: np.ndarray,
    originals: np.ndarray,
    manipulation: Manipulation | None = None,
) -> Iterator[Simulated]:
    """All programs answer the same outcomes, so a whole-session model runs once for all."""
    for subjects, rows in trials.batches(max(1, _BATCH_TRIALS // len(programs))):
        batch, parts, generating = trials.select(subjects), [], []
        for program in programs:
            population = plan.populations.get(program.name, Population())
            fitted = None if population.fitted is None else population.fitted[originals[subjects]]
            answered, values = respond(
                program,
                batch,
                plan.noise,
                (plan.settings.seed, *program.name.encode()),
                population.ranges,
                reported[rows],
                fitted=fitted,
                manipulation=manipulation,
            )
            parts.append(answered)
            generating += [(program.name, column) for column in values.T]
        yield Simulated(Cohort(joined(parts), plan.settings.folds), generating)


def contest(
    opened: Workspace, plan: Plan, names: Sequence[str], design: Design | None, subjects: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each of the named models, fitted to the subjects of each: the scores and the parameters."""
    trials, reported, originals = plan.trials(design, subjects)
    programs = [plan.programs[name] for name in names]
    cohorts = list(simulated(plan, programs, trials, reported, originals))
    pairs = {
        score: [
            (each, Entry.of(rival, each.cohort, plan.settings))
            for each in cohorts
            for rival in rivals
            if rival.program.name in names
        ]
        for score, rivals in plan.rivals.items()
    }
    opened.fit([entry for own in pairs.values() for _, entry in own])
    return _tables(opened, plan, pairs, trials.typical_size)


def _tables(
    opened: Workspace,
    plan: Plan,
    pairs: Mapping[str, Sequence[tuple[Simulated, Entry]]],
    size: tuple[int, int],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    keys, parameters = [], []
    for each, entry in pairs[plan.score]:
        program, subjects = entry.program, each.cohort.dataset.subjects
        for subject, (generator, truth), fit in zip(subjects, each.generating, opened.fits(entry)):
            keys.append((*size, generator, subject, program.name))
            if generator == program.name:
                found = zip(program.parameters.items(), truth, fit.parameters[0])
                parameters += [
                    (*size, generator, subject, name, *values)
                    for (name, parameter), *values in found
                    if parameter.free
                ]
    losses = {
        SCORES[score].column: [fit.cv_loss for _, entry in own for fit in opened.fits(entry)]
        for score, own in reversed([*pairs.items()])
    }
    named = [*SIZE, "model", "subject", "parameter", "generating", "recovered"]
    return (
        pd.DataFrame(keys, columns=[*SIZE, "generating", "subject", "model"]).assign(**losses),
        pd.DataFrame(parameters, columns=named),
    )
