"""The report of a run."""

from collections.abc import Sequence
from pathlib import Path

from problearn.report.effect_findings import effect_findings
from problearn.report.findings import findings
from problearn.report.labels import listed
from problearn.report.page import Section, write_page
from problearn.report.sections import (
    behaviour,
    claims,
    comparison,
    effects,
    fit_checks,
    parameters,
    records,
)
from problearn.report.sections.by_dataset import DatasetView
from problearn.report.sections.methods import methods
from problearn.runs.results import Run
from problearn.text import counted


def _chapters(run: Run, views: Sequence[DatasetView]) -> list[Section]:
    learner = [
        comparison.likelihood(views),
        comparison.leaderboard(views),
        comparison.selection(views),
    ]
    if any(model.stages for model in run.models.values()):
        learner.append(comparison.factorial(views))
    fit = [fit_checks.examples, fit_checks.predictive, fit_checks.ceiling, fit_checks.by_session]
    values = [parameters.fitted(views, score) for score in run.scored_by]
    if grouped := [view for view in views if view.data.groups is not None]:
        values[1:1] = parameters.by_group(grouped), parameters.winners_by_group(grouped)
    paper = [
        claims.families(views),
        claims.volatility(run),
        comparison.pairwise(views),
        behaviour.calibration_and_distortion(views),
        behaviour.updating(views),
        behaviour.learning_rate(views),
    ]
    return [
        Section("Which learner?", learner),
        Section("How well does it fit?", [section(views) for section in fit]),
        Section(
            "Parameters and groups",
            [*parameters.introduction(views), *effects.differences(views), *values],
        ),
        Section("Chung & Meyniel's analyses", paper),
        Section("Methods", [methods(views), records.data_used(views), records.failures(views)]),
    ]


def write_report(run: Run) -> Path:
    """Write ``report.html`` and ``figures/`` in a run's folder, without fitting anything.

    Returns
    -------
    Path
        The page, which is self-contained and opens offline.

    Raises
    ------
    InputError
        If a file that the report did not write has a name that it needs.
    """
    views = [DatasetView(run, name) for name in run.datasets]
    title = f"{counted(len(run.all_models), 'model')} on {listed((v.title for v in views), 5)}"
    lead: list[str | Section] = [
        Section(
            f"{view.title}: {counted(len(view.data.subjects), 'subject')}",
            [*findings(run, view.name).values(), *effect_findings(run, view.name)],
        )
        for view in views
    ]
    if run.settings.protocol == "published":
        lead.append("These results use the published protocol, not the standard one.")
    if run.settings.pooling != "none":
        lead.append("Parameters are pooled over subjects, so tests over subjects are approximate.")
    return write_page(run.folder, title, lead, _chapters(run, views), one_column=len(views) == 1)
