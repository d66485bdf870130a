"""The report of a run."""

from pathlib import Path

from problearn.report.labels import listed
from problearn.report.page import write_page
from problearn.report.sections import behaviour, claims, comparison, fits
from problearn.report.sections.by_dataset import DatasetView
from problearn.report.sections.methods import methods
from problearn.runs.results import Run
from problearn.text import counted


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
    grouped = [view for view in views if view.data.groups is not None]
    staged = any(model.stages for model in run.models.values())
    sections = [
        comparison.leaderboard(views),
        fits.data_used(views),
        behaviour.examples(views),
        behaviour.calibration_and_distortion(views),
        comparison.pairwise(views),
        comparison.selection(views),
        *([comparison.factorial(views)] if staged else []),
        claims.families(views),
        claims.volatility(run),
        behaviour.by_session(views),
        behaviour.updating(views),
        behaviour.learning_rate(views),
        fits.parameters(views),
        *([fits.groups(grouped)] if grouped else []),
        fits.failures(views),
        methods(run),
    ]
    title = f"{counted(len(run.models), 'model')} on {listed((c.title for c in views), 5)}"
    lead = [comparison.finding(view) for view in views]
    if run.settings.protocol == "published":
        lead.append("These results use the published protocol, not the standard one.")
    if run.settings.pooling != "none":
        lead.append("Parameters are pooled over subjects, so tests over subjects are approximate.")
    return write_page(run.folder, title, lead, sections)
