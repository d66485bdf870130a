"""The page of a recovery study."""

from pathlib import Path

import pandas as pd

from problearn.analysis.recovery import (
    IDENTIFIED,
    confusion,
    experiment_recovery,
    model_recovery,
    parameter_recovery,
)
from problearn.report.figures import recovery as figures
from problearn.report.labels import WORDING, listed
from problearn.report.page import Block, Picture, Section, Table, write_page
from problearn.text import counted
from problearn.workflows.recover import Recovery
from problearn.workflows.simulation.contest import SIZE

_RECOVERED, _POWER = 0.9, 0.8
_SHOWN_ROWS = 30
# Further digits of a simulated share or correlation are noise.
_FORM = ".2f"


def write_recovery_report(recovery: Recovery) -> Path:
    """Write ``report.html`` and ``figures/`` in the study's folder, and return the page."""
    sizes = recovery.scores[SIZE].drop_duplicates()
    sessions, trials = sizes.max()
    lead = [
        f"Simulated reports: {counted(recovery.scores['subject'].nunique(), 'subject')} a model, "
        f"{'typically' if recovery.source else 'each'} with "
        f"{counted(sessions, 'session')} of {counted(trials, 'trial')}"
        + (f", after {recovery.source}. " if recovery.source else ". ")
        + recovery.responding
    ]
    parts = []
    if recovery.sample_sizes:
        parts.append(_experiments(recovery))
    if recovery.compares_models:
        parts.append(_models(recovery))
    numbers = parameter_recovery(recovery)
    if len(numbers):
        parts.append(_parameters(recovery, numbers))
    lead += [finding for finding, _ in parts]
    sections = [section for _, section in parts]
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


def _table(
    caption: str, frame: pd.DataFrame, name: str, headings: dict[str, str] | None = None
) -> Table:
    return Table(caption, frame, headings, name, folded=len(frame) > _SHOWN_ROWS, form=_FORM)


def _experiments(recovery: Recovery) -> tuple[str, Section]:
    summary, size = experiment_recovery(recovery), max(recovery.sample_sizes)
    top = figures.largest(summary[summary["sample_size"] == size])
    open_cases = top[1 - top["rival_kept"] < _POWER]
    pairs = "; ".join(open_cases["rival"] + " if the truth is " + open_cases["model"])
    finding = (
        f"With {size} subjects, the closest rival is ruled out in fewer than {_POWER:.0%} of "
        f"experiments: {pairs}."
        if pairs
        else f"With {size} subjects, each wrong model is ruled out in at least {_POWER:.0%} of "
        "experiments."
    )
    pool = recovery.scores["subject"].nunique()
    method = (
        f"An experiment is a random sample of one model's {pool} subjects, judged as a run would "
        f"judge it. The samples overlap: at most {pool // size} share no subject, so "
        "simulate more subjects for finer shares. A model that nests the true one is seldom ruled "
        "out, however many subjects there are."
    )
    headings = {
        **{name: name for name in SIZE},
        "sample_size": "subjects",
        "model": "true model",
        "kept": "it is kept",
        "alone": "it alone is kept",
        "wrong_alone": "a wrong one alone is kept",
        "rival": "closest rival",
        "rival_kept": "that rival is kept",
    }
    tables = [
        _table("Shares of experiments", summary, "experiment_recovery", headings),
        Table(
            "How often each model is kept",
            recovery.verdicts,
            name="verdicts",
            folded=True,
            form=_FORM,
        ),
    ]
    return finding, Section("Whole experiments", [method, *tables])


def _models(recovery: Recovery) -> tuple[str, Section]:
    summary, matrix = model_recovery(recovery), figures.largest(confusion(recovery))
    top = figures.largest(summary)
    missed = listed(top.loc[top["recovered"] < _RECOVERED, "model"])
    finding = (
        f"These models win fewer than {_RECOVERED:.0%} of their own subjects: {missed}."
        if missed
        else f"Every model wins at least {_RECOVERED:.0%} of its own subjects."
    )
    blocks: list[Block] = [
        Picture(
            "confusion",
            figures.plot_confusion(recovery),
            matrix,
            "The share of each generating model's subjects that each model wins by "
            f"{WORDING[recovery.scored_by[0]].measure}. Rows add up to 1. A tie goes to the model "
            "with fewer parameters.",
        ),
        Picture(
            "inversion",
            figures.plot_confusion(recovery, "inverse"),
            matrix,
            "The chance that a model generated the reports, given the winner, if these models are "
            "equally likely and no other is. Columns add up to 1.",
        ),
    ]
    if len(recovery.scored_by) > 1:
        caption = (
            "The same subjects, won by CV-MSE. Least squares takes a report for the belief, and so "
            "favours a learner that can imitate a slow hand."
        )
        figure, numbers = figures.plot_confusion(recovery, score="mse"), confusion(recovery, "mse")
        blocks.append(Picture("confusion_mse", figure, figures.largest(numbers), caption))
    caption = "Each model's recovery. A failed fit cannot win its subject."
    return finding, Section("Model recovery", [*blocks, _table(caption, summary, "model_recovery")])


def _parameters(recovery: Recovery, summary: pd.DataFrame) -> tuple[str, Section]:
    lost = figures.largest(summary).query("not identified")
    names = listed(lost["parameter"] + " of " + lost["model"])
    finding = (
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
        _table("Each parameter's recovery", summary, "parameter_correlations"),
    ]
    if len(responses := parameter_recovery(recovery, response=True)):
        caption = "The recovery of the response's parameters"
        blocks.append(
            Table(caption, responses, name="response_correlations", folded=True, form=_FORM)
        )
    return finding, Section("Parameter recovery", blocks)
