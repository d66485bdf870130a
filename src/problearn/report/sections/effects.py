"""The section on whether a parameter differs by group, condition or covariate."""

from collections.abc import Iterator, Sequence

from problearn.report.effect_findings import leading_effects
from problearn.report.figures.effects import drawn_effects, plot_effects
from problearn.report.page import Block, Section
from problearn.report.sections.by_dataset import DatasetView, for_each
from problearn.report.sections.comparison import HOLM_HEADING
from problearn.runs.effects.tables import EFFECT_COLUMNS, varying_gain
from problearn.runs.effects.trimmed import TRIM

_INTERVAL = {"low": "95% from", "high": "to", "p": "p"}
_EFFECT_HEADINGS = {
    **{"model": "Model", "parameter": "Parameter", "effect": "Effect", "contrast": "Contrast"},
    **{"estimate": "Estimate", **_INTERVAL, **HOLM_HEADING, "subjects": "Subjects"},
}
_GAIN_HEADINGS = {
    **{"model": "Model", "cv_loss": "Varied", "shared_cv_loss": "Shared", "gain": "Gain"},
    **{**_INTERVAL, "subjects_better": "Subjects who gain", "subjects": "of"},
}
_INTRODUCTION = (
    "Effects come from unpooled likelihood fits, in which the response has parameters of its own, "
    "so that a slower hand is not taken for slower learning. Holm's correction covers all of one "
    "model's effects: choose the model before reading them. The uncorrected p is for an effect "
    "that was named before the data were seen. A parameter means what its name says only if its "
    "model describes every group and condition."
)
_CAPTION = (
    f"on the left, each subject's fit, and in bold any groups' {TRIM:.0%} trimmed means. On the "
    "right, the effects; a filled point stands after Holm's correction. A colon marks an "
    "interaction: how the contrast after it differs by the one before it."
)


def _blocks(view: DatasetView) -> Iterator[Block]:
    run, table = view.run, view.effects
    if table.empty:
        return
    drawn = drawn_effects(run, view.name, table)[EFFECT_COLUMNS]
    yield view.picture("effects", plot_effects, drawn, _CAPTION)
    rows = leading_effects(run, view.name, table)[[*EFFECT_COLUMNS, "subjects"]]
    caption = f"every effect in {rows['model'].iloc[0]}; log is the natural logarithm"
    yield view.table("", caption, rows, _EFFECT_HEADINGS, folded=True)
    gains = varying_gain(run)
    if len(gains := gains[gains["dataset"] == view.name]):
        caption = "held-out loss with a value for each condition, and with a shared one"
        yield view.table("", caption, gains, _GAIN_HEADINGS)


def differences(views: Sequence[DatasetView]) -> list[Section]:
    """The section, if any dataset has effects."""
    blocks = for_each(views, _blocks, _INTRODUCTION)
    return [Section("Does a parameter differ?", blocks)] if blocks else []
