"""The sections that show what subjects do, beside what the models do."""

from collections.abc import Iterator, Sequence

import pandas as pd

from problearn.analysis import changes
from problearn.analysis.accuracy import accuracy, calibration
from problearn.analysis.inference import over_subjects
from problearn.analysis.inputs import Unavailable
from problearn.analysis.sessions import example_sessions, session_errors
from problearn.report.figures import behaviour as figures
from problearn.report.labels import number, p_clause, signed
from problearn.report.page import Block, Note, Section
from problearn.report.sections.by_dataset import DatasetView, for_each
from problearn.text import counted


def examples(views: Sequence[DatasetView]) -> Section:
    """Single sessions with the fitted models."""

    def build(view: DatasetView) -> Iterator[Block]:
        table = example_sessions(view.run, view.name)
        yield view.picture("examples", figures.plot_example_sessions, table)

    introduction = (
        "The subjects at the quartiles of the best model's error, from well to poorly fitted, "
        "with the held-out estimates of the best models. At most 1,000 trials of a session are "
        "shown."
    )
    return Section("Example sessions", [introduction, *for_each(views, build)])


def calibration_and_distortion(views: Sequence[DatasetView]) -> Section:
    """Reports against the ideal observer."""

    def build(view: DatasetView) -> Iterator[Block]:
        ideal = view.run.ideal_observer(view.name)
        table = calibration(view.data, ideal)
        r = next(over_subjects(accuracy(view.data, ideal)).itertuples())
        if not r.subjects:
            raise Unavailable("No subject's reports vary.")
        caption = f"Mean r = {number(r.mean)} over {counted(r.subjects, 'subject')}"
        if r.subjects > 1:
            caption += f" (t = {number(r.t)}, {p_clause(r.p)})"
        delta, gamma = table[["delta", "gamma"]].iloc[0]
        caption += f"; median δ = {number(delta)} and γ = {number(gamma)}."
        yield view.picture("calibration", figures.plot_calibration, table, caption)

    introduction = (
        "The ideal observer is the HMM at the task's true hazard, and r is its correlation with a "
        "subject's reports. The curve is logit w = ln δ + γ logit p. A γ below 1 means that "
        "reports lie nearer the middle than the ideal estimate, which slow or noisy reporting "
        "also causes."
    )
    return Section("Calibration and distortion", [introduction, *for_each(views, build)])


def by_session(views: Sequence[DatasetView]) -> Section:
    """Held-out error by session number."""

    def build(view: DatasetView) -> Iterator[Block]:
        table = session_errors(view.run, view.name)
        fewest, most = table["subjects"].min(), table["subjects"].max()
        caption = f"Sessions have from {fewest} to {most} subjects." if fewest < most else ""
        yield from view.pictures(
            "session_errors", figures.plot_session_errors, table, "model", caption
        )

    introduction = (
        "A trend that all the models share belongs to the subjects, as with practice or fatigue, "
        "or to the sequences that they saw."
    )
    return Section("Error by session", [introduction, *for_each(views, build)])


def updating(views: Sequence[DatasetView]) -> Section:
    """Speed of updating after a change."""

    def build(view: DatasetView) -> Iterator[Block]:
        table = changes.update_weights(view.run, view.name)
        crossing = changes.crossing_offsets(table)[changes.REPORTS]
        counts = table["subjects"][table["source"] == changes.REPORTS]
        when = "does not pass the old within the window"
        if not pd.isna(crossing):
            when = f"passes the old at offset {crossing:.0f}"
        fewest = f"{counts.min():,} to " if counts.min() < counts.max() else ""
        caption = (
            f"In the reports of {fewest}{counted(counts.max(), 'subject')}, the new weight {when}."
        )
        yield from view.pictures(
            "update_weights", figures.plot_update_weights, table, "source", caption
        )

    introduction = (
        "At each trial around a change, each subject's estimates are regressed on the probability "
        "before the change and the one after it. Offset 0 is the first trial drawn from the new "
        "one. The band is the 95% interval over subjects."
    )
    return Section("Speed of updating", [introduction, *for_each(views, build)])


def learning_rate(views: Sequence[DatasetView]) -> Section:
    """The apparent learning rate around a change, beside a learner that does not adapt."""

    def build(view: DatasetView) -> Iterator[Block]:
        fixed = changes.fixed_pace_model(view.run, view.name)
        models = list(dict.fromkeys([view.lead.best, *([fixed] if fixed else [])]))
        table = changes.learning_rate_around_changes(view.run, view.name, models)
        rise = table[table["measure"] == "mean rise"].set_index("source")
        mean, low, high = rise.loc[changes.REPORTS, ["mean", "low", "high"]]
        interval = "" if pd.isna(low) else f" (95% interval {signed(low)} to {signed(high)})"
        caption = f"Over offsets 0 to 9, the reports' rate changes by {signed(mean)}{interval}. "
        if fixed is None:
            caption += "No ranked model is known to track no volatility: add delta_rule+llo+lag."
        else:
            change = signed(rise.loc[fixed, "mean"])
            caption += f"That of {fixed}, which tracks no volatility, changes by {change}."
            if not view.run.models[fixed].stages:
                caption += " It has no response stage: add delta_rule+llo+lag for a fairer check."
        yield view.picture(
            "learning_rate", figures.plot_learning_rate_around_changes, table, caption
        )

    introduction = (
        "The apparent learning rate is the update divided by the prediction error, where that "
        f"error exceeds {changes.MIN_PREDICTION_ERROR}. The baseline is its mean over the five "
        "trials before a change. The band and bars are 95% intervals over subjects."
    )
    caution = Note(
        "A rise after a change is no evidence of adaptation. A learner with a fixed pace can show "
        "one too, when its belief is distorted or reported late."
    )
    return Section(
        "Learning rate around a change", [introduction, caution, *for_each(views, build)]
    )
