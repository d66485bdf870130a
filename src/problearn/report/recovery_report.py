"""The page of a recovery study."""

from pathlib import Path

import pandas as pd

from problearn.analysis.recovery import (
    IDENTIFIED,
    SIZE,
    confusion,
    model_recovery,
    parameter_recovery,
)
from problearn.report.figures import recovery as figures
from problearn.report.labels import listed
from problearn.report.page import Block, Picture, Section, Table, write_page
from problearn.text import counted
from problearn.workflows.recover import Recovery

_RECOVERED = 0.9
_SHOWN_ROWS = 30


def write_recovery_report(recovery: Recovery) -> Path:
    """Write ``report.html`` and ``figures/`` in the study's folder, and return the page."""
    sizes = recovery.scores[SIZE].drop_duplicates()
    sessions, trials = sizes.max()
    lead = [
        f"Simulated reports: {counted(recovery.scores['subject'].nunique(), 'subject')} a model, "
        f"{'typically' if recovery.source else 'each'} with "
        f"{counted(sessions, 'session')} of {counted(trials, 'trial')}"
        + (f", after {recovery.source}. " if recovery.source else ". ")
        + str(recovery.noise)
    ]
    sections = []
    if recovery.compares_models:
        sections.append(_models(recovery, lead))
    numbers = parameter_recovery(recovery)
    if len(numbers):
        sections.append(_parameters(recovery, numbers, lead))
    if recovery.untested:
        lead.append(recovery.untested)
    if len(sizes) > 1 and sections:
        if recovery.compares_models:
            numbers = model_recovery(recovery).merge(
                numbers, "outer", [*SIZE, "model"], suffixes=("", "_own")
            )
        caption = "The other figures show the largest design."
        picture = Picture(
            "recovery_by_size", figures.plot_recovery_by_size(recovery), numbers, caption
        )
        sections.append(Section("The size of the design", [picture]))
    title = f"Recovery of {counted(len(recovery.models), 'model')}"
    return write_page(recovery.folder, title, lead, sections)


def _models(recovery: Recovery, lead: list[str]) -> Section:
    summary, matrix = model_recovery(recovery), figures.largest(confusion(recovery))
    top = figures.largest(summary)
    missed = listed(top.loc[top["recovered"] < _RECOVERED, "model"])
    lead.append(
        f"These models win fewer than {_RECOVERED:.0%} of their own subjects: {missed}."
        if missed
        else f"Every model wins at least {_RECOVERED:.0%} of its own subjects."
    )
    blocks: list[Block] = [
        Picture(
            "confusion",
            figures.plot_confusion(recovery),
            matrix,
            "The share of each generating model's subjects that each model wins by CV-MSE. Rows "
            "add up to 1. A tie goes to the model with fewer parameters.",
        ),
        Picture(
            "inversion",
            figures.plot_confusion(recovery, "inverse"),
            matrix,
            "The chance that a model generated the reports, given the winner, if these models are "
            "equally likely and no other is. Columns add up to 1.",
        ),
        Table(
            "Each model's recovery. A failed fit cannot win its subject.",
            summary,
            name="model_recovery",
            folded=len(summary) > _SHOWN_ROWS,
        ),
    ]
    return Section("Model recovery", blocks)


def _parameters(recovery: Recovery, summary: pd.DataFrame, lead: list[str]) -> Section:
    lost = figures.largest(summary).query("not identified")
    names = listed(lost["parameter"] + " of " + lost["model"])
    lead.append(
        f"The design cannot identify {names} (rank correlation below {IDENTIFIED})."
        if names
        else f"Every tested parameter has a rank correlation of at least {IDENTIFIED}."
    )
    blocks: list[Block] = [
        Picture(
            "parameter_recovery",
            figures.plot_parameter_recovery(recovery),
            figures.largest(recovery.parameters),
            "Each model fitted to all of its own reports. The line marks perfect recovery, and ρ "
            "is Spearman's correlation.",
        ),
        Table(
            "Each parameter's recovery",
            summary,
            name="parameter_correlations",
            folded=len(summary) > _SHOWN_ROWS,
        ),
    ]
    return Section("Parameter recovery", blocks)
