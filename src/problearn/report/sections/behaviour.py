"""The sections that show what subjects do, beside what the models do."""

from collections.abc import Iterator, Sequence

import pandas as pd

from problearn.analysis import changes
from problearn.analysis.accuracy import accuracy
from problearn.analysis.inference import over_subjects
from problearn.analysis.inputs import REPORTS, Unavailable
from problearn.report.figures import behaviour as figures
from problearn.report.labels import interval, number, p_clause, signed
from problearn.report.page import Block, Note, Section
from problearn.report.sections.by_dataset import DatasetView, for_each
from problearn.text import counted


def calibration_and_distortion(views: Sequence[DatasetView]) -> Section:
    """Reports against the ideal observer."""

    def build(view: DatasetView) -> Iterator[Block]:
        ideal = view.run.ideal_observer(view.name)
        table = view.calibration
        r = next(over_subjects(accuracy(view.data, ideal)).itertuples())
        if not r.subjects:
            raise Unavailable("No subject's reports vary.")
        caption = (
            "the mean report in eight bins of the ideal observer's estimate, with the median "
            f"subject's distortion. Mean r = {number(r.mean)} over {counted(r.subjects, 'subject')}"
        )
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
    return Section("Calibration and distortion", for_each(views, build, introduction))


def updating(views: Sequence[DatasetView]) -> Section:
    """Speed of updating after a change."""

    def build(view: DatasetView) -> Iterator[Block]:
        table = view.update_weights
        crossing = changes.crossing_offsets(table)[REPORTS]
        counts = table["subjects"][table["source"] == REPORTS]
        when = "does not pass the old within the window"
        if not pd.isna(crossing):
            when = f"passes the old at offset {crossing:.0f}"
        fewest = f"{counts.min():,} to " if counts.min() < counts.max() else ""
        caption = (
            "the weights of the old and the new probability around a change, in the reports (with "
            "a 95% band) and in any least-squares fits. "
            f"In the reports of {fewest}{counted(counts.max(), 'subject')}, the new weight {when}."
        )
        yield from view.pictures(
            "update_weights", figures.plot_update_weights, table, "source", caption
        )

    introduction = (
        "At each trial around a change, each subject's estimates are regressed on the probability "
        "before the change and the one after it. Offset 0 is the first trial drawn from the new "
        "one."
    )
    return Section("Speed of updating", for_each(views, build, introduction))


def learning_rate(views: Sequence[DatasetView]) -> Section:
    """The apparent learning rate around a change, beside a learner that does not adapt."""

    def build(view: DatasetView) -> Iterator[Block]:
        table, fixed = view.learning_rates, view.fixed_pace_model
        rise = table[table["measure"] == "mean rise"].set_index("source")
        mean, low, high = rise.loc[REPORTS, ["mean", "low", "high"]]
        caption = (
            "the apparent learning rate around a change, less its baseline (right), with 95% "
            "intervals. Over offsets 0 to 9, the reports' rate changes by "
            f"{signed(mean)}{interval(low, high)}. "
        )
        if fixed is None:
            caption += "For a check, fit delta_rule+llo+lag by least squares."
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
        "trials before a change."
    )
    caution = Note(
        "A rise after a change is no evidence of adaptation. A learner with a fixed pace can show "
        "one too, when its belief is distorted or reported late."
    )
    return Section("Learning rate around a change", for_each(views, build, introduction, caution))
