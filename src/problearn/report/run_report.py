"""The report of a run."""

from pathlib import Path

from problearn.report.labels import listed
from problearn.report.page import write_page
from problearn.report.sections import behaviour, claims, comparison, fits
from problearn.report.sections.by_dataset import Cohort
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
    cohorts = [Cohort(run, name) for name in run.datasets]
    grouped = [cohort for cohort in cohorts if cohort.data.groups is not None]
    staged = any(model.stages for model in run.models.values())
    sections = [
        comparison.leaderboard(cohorts),
        fits.data_used(cohorts),
        behaviour.examples(cohorts),
        behaviour.calibration_and_distortion(cohorts),
        comparison.pairwise(cohorts),
        comparison.selection(cohorts),
        *([comparison.factorial(cohorts)] if staged else []),
        claims.families(cohorts),
        claims.volatility(run),
        behaviour.by_session(cohorts),
        behaviour.updating(cohorts),
        behaviour.learning_rate(cohorts),
        fits.parameters(cohorts),
        *([fits.groups(grouped)] if grouped else []),
        fits.failures(cohorts),
        methods(run),
    ]
    title = f"{counted(len(run.models), 'model')} on {listed((c.title for c in cohorts), 5)}"
    lead = [comparison.finding(cohort) for cohort in cohorts]
    if run.settings.protocol == "published":
        lead.append("These results use the published protocol, not the standard one.")
    if run.settings.pooling != "none":
        lead.append("Parameters are pooled over subjects, so tests over subjects are approximate.")
    return write_page(run.folder, title, lead, sections)
