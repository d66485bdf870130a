"""Figures of behaviour. Each takes its analysis's frame as `numbers`, or computes it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from problearn.analysis.accuracy import calibration, distorted
from problearn.analysis.changes import REPORTS, learning_rate_around_changes, update_weights
from problearn.analysis.inputs import dataset_of
from problearn.analysis.sessions import TRUE_PROBABILITY, example_sessions, session_errors
from problearn.report.figures.style import GREY, INK, PALE, WIDTH, Canvas, house_style, model_styles
from problearn.report.labels import literal
from problearn.runs.results import Run

_LEFT = 0.8
_PANEL = WIDTH - _LEFT - 0.15
_OFFSET_LABEL = "Trials since the change"


def _styles(run: Run, sources: Iterable[str]) -> dict[str, dict[str, Any]]:
    known = model_styles(run.models) | {
        REPORTS: {"color": INK, "linewidth": 1.8, "zorder": 3},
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
        axes.plot(part[x].to_numpy(float), part[y].to_numpy(), **style)
    axes.locator_params(axis="x", integer=True, nbins=8)


def _around_change(axes: Axes, table: pd.DataFrame, styles: dict[str, Any]) -> None:
    reports = table[table["source"] == REPORTS]
    offsets = reports["offset"].astype(float)
    axes.fill_between(offsets, reports["low"], reports["high"], color=PALE, linewidth=0)
    axes.axvline(0, color=GREY, linewidth=0.6)
    _lines(axes, table, ("source", "offset", "mean"), styles)


@house_style()
def plot_example_sessions(run: Run, dataset: str, numbers: pd.DataFrame | None = None) -> Figure:
    """Some subjects' reports in one session, with the best models' held-out estimates.

    The numbers are those of `example_sessions`.
    """
    table = example_sessions(run, dataset) if numbers is None else numbers
    known = _styles(run, table["source"].unique())
    styles = {source: {"linewidth": 0.8} | style for source, style in known.items()}
    styles[REPORTS] |= {"linestyle": "none", "marker": ".", "markersize": 2.5, "markevery": 1}
    sessions = table.groupby(["subject", "session"], sort=False)
    canvas = Canvas.create(run.datasets[dataset].title, 1.4 * len(sessions) + 0.25, styles)
    for index, ((subject, session), part) in enumerate(sessions):
        axes = canvas.axes(0.6, 0.22 + 1.4 * index, WIDTH - 0.8, 0.9)
        _lines(axes, part, ("source", "trial", "estimate"), styles)
        axes.locator_params(axis="x", nbins=6)
        axes.set(ylim=(-0.05, 1.05), yticks=[0, 1], ylabel="Estimate")
        axes.set_title(f"Subject {literal(subject, 20)}, session {literal(session, 20)}")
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
    canvas = Canvas.create(data.title, 3.0, legend)
    axes = canvas.axes(1.2, 0.08, 2.45, 2.45)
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
    """Each model's held-out error by session number.

    The numbers are those of `session_errors`.
    """
    table = session_errors(run, dataset) if numbers is None else numbers
    styles = _styles(run, table["model"].unique())
    canvas = Canvas.create(run.datasets[dataset].title, 2.6, styles)
    axes = canvas.axes(_LEFT, 0.12, _PANEL, 2.0)
    _lines(axes, table, ("model", "session", "mse"), styles)
    axes.set(xlabel="Session", ylabel="Held-out MSE")
    return canvas.figure


@house_style()
def plot_update_weights(run: Run, dataset: str, numbers: pd.DataFrame | None = None) -> Figure:
    """The weights of the old and the new probability around a change, for subjects and models.

    The numbers are those of `update_weights`.
    """
    table = update_weights(run, dataset) if numbers is None else numbers
    styles = _styles(run, table["source"].unique())
    canvas = Canvas.create(run.datasets[dataset].title, 3.6, styles)
    old, new = (canvas.axes(_LEFT, down, _PANEL, 1.45) for down in (0.05, 1.68))
    old.sharey(new)
    for axes, probability in ((old, "old"), (new, "new")):
        _around_change(axes, table[table["probability"] == probability], styles)
        axes.set_ylabel(f"Weight of the\n{probability} probability")
        axes.yaxis.set_label_coords(-0.11, 0.5)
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
    styles = _styles(run, table["source"].unique())
    canvas = Canvas.create(run.datasets[dataset].title, 2.6, styles)
    rise = canvas.axes(_LEFT + 0.05, 0.12, _PANEL - 1.15, 2.0)
    rise.axhline(0, color=GREY, linewidth=0.6)
    _around_change(rise, table[table["measure"] == "rise"], styles)
    rise.locator_params(axis="x", nbins=5)
    rise.set(xlabel=_OFFSET_LABEL, ylabel="Learning rate less baseline")
    baseline = canvas.axes(WIDTH - 0.68, 0.12, 0.58, 2.0)
    before = table[table["measure"] == "baseline"]
    dash: dict[str, Any] = {"marker": "_", "markersize": 6}
    for index, row in enumerate(before.itertuples()):
        baseline.vlines(index, row.low, row.high, styles[row.source]["color"])
        baseline.plot(index, row.mean, **dash | styles[row.source])
    baseline.axhline(0, color=GREY, linewidth=0.6)
    baseline.set(xlim=(-0.6, len(before) - 0.4), xticks=[], xlabel="Baseline")
    return canvas.figure
