"""The sections about the fits themselves: parameters, groups, failures and the data used."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from problearn.analysis.groups import group_parameters, group_winners
from problearn.analysis.parameters import fitted_parameters, parameter_summary
from problearn.report.figures.parameters import plot_fitted_parameters
from problearn.report.labels import listed, p_clause
from problearn.report.page import Block, Note, Section, Table
from problearn.report.sections.by_dataset import DatasetView, for_each
from problearn.report.sections.comparison import HOLM_HEADING
from problearn.text import counted

_NAMES = {"model": "Model", "parameter": "Parameter"}
_MAX_NOTES = 50


def parameters(views: Sequence[DatasetView]) -> Section:
    """Fitted values, bounds that bind, and reliability."""
    headings = _NAMES | {
        "range": "Range",
        "median": "Median",
        "q1": "Quartiles from",
        "q3": "to",
        "at_lower": "At lower bound",
        "at_upper": "At upper bound",
        "fold_sd": "SD over folds",
        "reliability": "Split-half reliability",
    }

    def build(view: DatasetView) -> Iterator[Block]:
        run = view.run
        fits = fitted_parameters(run, view.name)
        yield from view.pictures("parameters", plot_fitted_parameters, fits, "model")
        table = parameter_summary(run, view.name)
        declared = (run.models[m].parameters[name] for m, name in table[[*_NAMES]].to_numpy())
        table["range"] = [f"[{p.low:g},\xa0{p.high:g}]" + "\xa0log" * p.log for p in declared]
        yield view.table("parameter_summary", "every parameter", table, headings, folded=True)
        if table["reliability"].isna().all():
            yield Note(
                f"Split-half reliability is not available for {view.title}. It needs at least "
                "four subjects, each fitted on both halves, whose fits differ."
            )

    introduction = (
        "Each dot is a fit to all of one subject's trials, and a bar the median. Numbers count the "
        "fits at a bound, which suggest that the model is reducing to a simpler one, or wants a "
        "value outside its range. Folds share most of their training trials, so the spread over "
        "folds understates the uncertainty. "
        "Split-half reliability compares fits to separate halves: where it is low, do not "
        "interpret differences between subjects."
    )
    if views[0].run.settings.pooling != "none":
        introduction += (
            " These fits are pooled, which draws them toward the group and off the bounds. Check "
            "bounds and reliability in a run without pooling."
        )
    return Section("Fitted parameters", [introduction, *for_each(views, build)])


def groups(views: Sequence[DatasetView]) -> Section:
    """Winning models and parameters by group."""

    def winners(view: DatasetView) -> Iterator[Block]:
        table = group_winners(view.run, view.name)
        caption = f"best models by group (permutation test, {p_clause(table['p'].iloc[0])})"
        headings = {"group": "Group", "model": "Model", "subjects_best": "Subjects best"}
        yield view.table("group_winners", caption, table, headings | {"share": "Share"})

    def fits(view: DatasetView) -> Iterator[Block]:
        table = group_parameters(view.run, view.name)
        headings = {"group": "Group", "subjects": "Subjects", "median": "Median", "p": "p"}
        caption = "parameters by group (Kruskal–Wallis tests)"
        yield view.table("group_parameters", caption, table, _NAMES | headings | HOLM_HEADING)

    introduction = (
        "A parameter means what its name says only if its model describes both groups, and a "
        "test has little power on a parameter whose reliability is low."
    )
    if views[0].run.settings.pooling != "none":
        introduction += " Pooling draws all groups toward one prior, which shrinks differences."
    blocks = [*for_each(views, winners), *for_each(views, fits)]
    notes = dict.fromkeys(block for block in blocks if isinstance(block, Note))
    return Section("Groups", [introduction, *(b for b in blocks if isinstance(b, Table)), *notes])


def failures(views: Sequence[DatasetView]) -> Section:
    """Failed folds, and who is left out of the ranking."""
    headings = {"model": "Model", "subject": "Subject", "fold": "Fold", "status": "Reason"}

    def build(view: DatasetView) -> Iterator[Block]:
        scores = view.run.scores
        here = scores["dataset"] == view.name
        failed = scores.loc[here & (scores["status"] != "ok"), list(headings)]
        total = counted(int(here.sum()), "fit")
        if failed.empty:
            yield f"In {view.title}, none of the {total} failed."
        else:
            counts = listed(
                f"{n:,} of {name}" for name, n in failed["model"].value_counts().items()
            )
            yield Note(f"In {view.title}, {len(failed):,} of the {total} failed: {counts}.")
            yield view.table("failed_fits", "failed fits", failed, headings, folded=True)
        fitted = list(scores.loc[here, "model"].unique())
        if absent := [model for model in view.run.models if model not in fitted]:
            yield Note(f"Not fitted to {view.title}: {listed(absent)}.")
        for noun, everyone, ranked in (
            ("Subjects", view.data.subjects, view.errors.index),
            ("Models", tuple(fitted), view.errors.columns),
        ):
            if len(out := pd.Index(everyone).difference(ranked, sort=False)):
                yield Note(
                    f"{noun} left out of the ranking in {view.title}, which needs every model "
                    f"scored on the same subjects: {listed(out)}."
                )

    return Section("Failed fits and exclusions", for_each(views, build))


def _notes(notes: Sequence[str], prefix: str = "") -> Iterator[Note]:
    yield from (Note(prefix + text) for text in notes[:_MAX_NOTES])
    if len(notes) > _MAX_NOTES:
        yield Note(f"{prefix}{counted(len(notes) - _MAX_NOTES, 'further note')} not shown.")


def data_used(views: Sequence[DatasetView]) -> Section:
    """Each dataset's size, timing and notes, and the run's notes."""

    def build(view: DatasetView) -> Iterator[Block]:
        data = view.data
        hazard = "not known" if data.task.hazard is None else f"{data.task.hazard:g}"
        yield (
            f"{view.title}: {counted(len(data.subjects), 'subject')}, "
            f"{counted(len(data.sessions), 'session')} and {counted(len(data.outcome), 'trial')}, "
            f"{np.count_nonzero(~np.isnan(data.estimate)):,} with a report. The hazard is "
            f"{hazard}. {data.timing}"
        )
        yield from _notes(data.notes, f"{view.title}: ")

    return Section("Data and notes", [*for_each(views, build), *_notes(views[0].run.notes)])
