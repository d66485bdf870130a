"""Figures of behaviour. Each takes its analysis's frame as `numbers`, or computes it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from problearn.analysis.accuracy import calibration, distorted
from problearn.analysis.changes import learning_rate_around_changes, update_weights
from problearn.analysis.inputs import CHOICES, REPORTS, dataset_of
from problearn.analysis.sessions import TRUE_PROBABILITY, example_sessions, session_errors
from problearn.report.figures.style import GREY, INK, PALE, Canvas, house_style, model_styles
from problearn.report.labels import literal
from problearn.runs.results import Run

_LEFT = 0.8
_EXAMPLE_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)))
_OUTCOMES: dict[str, Any] = {
    "color": GREY,
    "linestyle": "none",
    "marker": "|",
    "markeredgewidth": 0.5,
}
_OFFSET_LABEL = "Trials since the change"


def source_styles(run: Run, sources: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Keywords for `Axes.plot`, for models, the subjects and the true probability."""
    people = {"color": INK, "linewidth": 1.8, "zorder": 3}
    known = model_styles(run.all_models) | {
        REPORTS: people,
        CHOICES: people,
        TRUE_PROBABILITY: {
            "color": "#bbbbbb",
            "linewidth": 2.2,
            "drawstyle": "steps-mid",
            "zorder": 1,
        },
    }
    return {source: known[source] for source in sources}


def _lines(
    axes: Axes, table: pd.DataFrame, columns: tuple[str, str, str], styles: dict[str, Any]
) -> None:
    """A line for each source, with a few markers that are staggered between the lines."""
    source, x, y = columns
    for index, (name, part) in enumerate(table.groupby(source, sort=False)):
        every = max(1, len(part) // 5)
        # Earlier sources are the better models, so they are drawn on top.
        style = {"markevery": (index % every, every), "zorder": 2.5 - index / 1000} | styles[name]
        axes.plot(part[x].to_numpy(float), part[y].to_numpy(), label=name, **style)
    axes.locator_params(axis="x", integer=True, nbins=8)


def _around_change(axes: Axes, table: pd.DataFrame, styles: dict[str, Any]) -> None:
    reports = table[table["source"] == REPORTS]
    offsets = reports["offset"].astype(float)
    axes.fill_between(offsets, reports["low"], reports["high"], color=PALE, linewidth=0)
    axes.axvline(0, color=GREY, linewidth=0.6)
    _lines(axes, table, ("source", "offset", "mean"), styles)


@house_style()
def plot_example_sessions(
    run: Run, dataset: str, numbers: pd.DataFrame | None = None, *, score: str = "mse"
) -> Figure:
    """Some subjects' outcomes and responses in one session, with the best models' estimates.

    The numbers are those of `example_sessions`.
    """
    table = example_sessions(run, dataset, score) if numbers is None else numbers
    styles = source_styles(run, table["source"].unique())
    # Only data have marks, so models that share a colour and dashes need dashes of their own.
    for name, dashes in zip([each for each in styles if each in run.all_models], _EXAMPLE_DASHES):
        styles[name] = {"color": styles[name]["color"], "linestyle": dashes, "linewidth": 0.9}
    people = CHOICES if CHOICES in styles else REPORTS
    styles[people] |= {"linestyle": "none", "marker": ".", "markersize": 3}
    sessions = table.groupby(["subject", "session", "cue"], sort=False)
    step = 1.6
    canvas = Canvas.of(run, dataset, step * len(sessions) + 0.25, {"outcomes": _OUTCOMES} | styles)
    for index, ((subject, session, cue), part) in enumerate(sessions):
        axes = canvas.panel(0.6, 0.22 + step * index, step - 0.5, right=0.2)
        for rank, (name, rows) in enumerate(part.groupby("source", sort=False)):
            style: dict[str, Any] = {"zorder": 2.5 - rank / 1000} | styles[name]
            axes.plot(rows["trial"].to_numpy(), rows["estimate"].to_numpy(), label=name, **style)
        heights = np.where(rows["outcome"], 1.1, -0.1)
        axes.plot(rows["trial"].to_numpy(), heights, label="outcomes", **_OUTCOMES)
        axes.locator_params(axis="x", nbins=6, integer=True)
        axes.set(ylim=(-0.18, 1.18), yticks=[0, 0.5, 1], ylabel="Probability")
        title = f"Subject {literal(subject, 16)}, session {literal(session, 16)}"
        axes.set_title(title + (f", cue {literal(cue, 12)}" if cue else ""))
    axes.set_xlabel("Trial")
    return canvas.figure


@house_style()
def plot_calibration(run: Run, dataset: str, numbers: pd.DataFrame | None = None) -> Figure:
    """Mean reports against the ideal observer, with the median subject's distortion.

    The numbers are those of `calibration`.
    """
    data = dataset_of(run, dataset)
    table = calibration(data, run.ideal_observer(dataset)) if numbers is None else numbers
    dots: dict[str, Any] = {"color": INK, "marker": "o", "linestyle": "none", "markersize": 4}
    curve: dict[str, Any] = {"color": GREY}
    diagonal: dict[str, Any] = {"color": GREY, "linestyle": ":", "linewidth": 0.8}
    legend = {"mean ± s.e.m.": dots, "median curve": curve, "no distortion": diagonal}
    canvas = Canvas.of(run, dataset, 3.0, legend)
    axes = canvas.axes(canvas.width / 2 - 1.1, 0.08, 2.45, 2.45)
    axes.yaxis.set_label_coords(-0.17, 0.5)
    grid = np.linspace(0.001, 0.999, 200)
    axes.plot([0, 1], [0, 1], **diagonal)
    axes.plot(grid, distorted(grid, *table[["delta", "gamma"]].iloc[0]), **curve)
    axes.errorbar(table["ideal"], table["report"], table["sem"], **dots)
    axes.set(xlim=(0, 1), ylim=(0, 1), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    axes.set(xlabel="Ideal observer's estimate", ylabel="Report")
    return canvas.figure


@house_style()
def plot_session_errors(run: Run, dataset: str, numbers: pd.DataFrame | None = None) -> Figure:
    """Each model's held-out error by session number, with its standard error.

    The numbers are those of `session_errors`.
    """
    table = session_errors(run, dataset) if numbers is None else numbers
    styles = source_styles(run, table["model"].unique())
    canvas = Canvas.of(run, dataset, 2.6, styles)
    axes = canvas.panel(_LEFT, 0.12, 2.0)
    # Each model is shifted a little, so that the bars do not hide one another.
    shifts = dict(zip(styles, (np.arange(len(styles)) - (len(styles) - 1) / 2) * 0.5 / len(styles)))
    table = table.assign(place=table["session"] + table["model"].map(shifts))
    colours = [styles[model]["color"] for model in table["model"]]
    ends = table["mse"] - table["sem"], table["mse"] + table["sem"]
    axes.vlines(table["place"], *ends, colours, linewidth=0.6, alpha=0.6)
    _lines(axes, table, ("model", "place", "mse"), styles)
    axes.set(xlabel="Session", ylabel="Held-out MSE")
    return canvas.figure


@house_style()
def plot_update_weights(run: Run, dataset: str, numbers: pd.DataFrame | None = None) -> Figure:
    """The weights of the old and the new probability around a change, for subjects and models.

    The numbers are those of `update_weights`.
    """
    table = update_weights(run, dataset) if numbers is None else numbers
    styles = source_styles(run, table["source"].unique())
    canvas = Canvas.of(run, dataset, 3.6, styles)
    old, new = (canvas.panel(_LEFT, down, 1.45) for down in (0.05, 1.68))
    old.sharey(new)
    for axes, probability in ((old, "old"), (new, "new")):
        _around_change(axes, table[table["probability"] == probability], styles)
        axes.set_ylabel(f"Weight of the\n{probability} probability")
        axes.yaxis.set_label_coords(-0.4 / (canvas.width - _LEFT), 0.5)
    old.tick_params(labelbottom=False)
    new.set_xlabel(_OFFSET_LABEL)
    return canvas.figure


@house_style()
def plot_learning_rate_around_changes(
    run: Run, dataset: str, numbers: pd.DataFrame | None = None
) -> Figure:
    """The rise of the apparent learning rate around a change, with its baseline beside it.

    The numbers are those of `learning_rate_around_changes`.
    """
    table = learning_rate_around_changes(run, dataset) if numbers is None else numbers
    styles = source_styles(run, table["source"].unique())
    canvas = Canvas.of(run, dataset, 2.6, styles)
    rise = canvas.panel(_LEFT + 0.05, 0.12, 2.0, right=1.25)
    rise.axhline(0, color=GREY, linewidth=0.6)
    _around_change(rise, table[table["measure"] == "rise"], styles)
    rise.locator_params(axis="x", nbins=5)
    rise.set(xlabel=_OFFSET_LABEL, ylabel="Learning rate less baseline")
    baseline = canvas.axes(canvas.width - 0.68, 0.12, 0.58, 2.0)
    before = table[table["measure"] == "baseline"]
    dash: dict[str, Any] = {"marker": "_", "markersize": 6}
    for index, row in enumerate(before.itertuples()):
        baseline.vlines(index, row.low, row.high, styles[row.source]["color"])
        baseline.plot(index, row.mean, **dash | styles[row.source])
    baseline.axhline(0, color=GREY, linewidth=0.6)
    baseline.set(xlim=(-0.6, len(before) - 0.4), xticks=[], xlabel="Baseline")
    return canvas.figure
