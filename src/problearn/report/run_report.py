"""The report of a run."""

from pathlib import Path

from problearn.benchmark.results import Run
from problearn.report import behaviour_sections, claim_sections, comparison_sections, fit_sections
from problearn.report.blocks import Cohort
from problearn.report.labels import listed
from problearn.report.methods import methods
from problearn.report.page import write_page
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
        comparison_sections.leaderboard(cohorts),
        fit_sections.data_used(cohorts),
        behaviour_sections.examples(cohorts),
        behaviour_sections.calibration_and_distortion(cohorts),
        comparison_sections.pairwise(cohorts),
        comparison_sections.selection(cohorts),
        *([comparison_sections.factorial(cohorts)] if staged else []),
        claim_sections.families(cohorts),
        claim_sections.volatility(run),
        behaviour_sections.by_session(cohorts),
        behaviour_sections.updating(cohorts),
        behaviour_sections.learning_rate(cohorts),
        fit_sections.parameters(cohorts),
        *([fit_sections.groups(grouped)] if grouped else []),
        fit_sections.failures(cohorts),
        methods(run),
    ]
    title = f"{counted(len(run.models), 'model')} on {listed((c.title for c in cohorts), 5)}"
    lead = [comparison_sections.finding(cohort) for cohort in cohorts]
    if run.settings.protocol == "published":
        lead.append("These results use the published protocol, not the standard one.")
    if run.settings.pooling != "none":
        lead.append("Parameters are pooled over subjects, so tests over subjects are approximate.")
    return write_page(run.folder, title, lead, sections)
