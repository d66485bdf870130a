"""Figures of how well models fit. Each takes its analysis's frame as `numbers`, or computes it."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from problearn.analysis.fit_checks.ceiling import noise_ceiling
from problearn.analysis.fit_checks.predictive import predictive_checks
from problearn.report.figures.behaviour import source_styles
from problearn.report.figures.style import (
    GREY,
    ROW_HEIGHT,
    Canvas,
    house_style,
    label_rows,
    model_styles,
    percent,
    text_width,
)
from problearn.report.labels import literal
from problearn.runs.results import Run

_AXES = {
    "moves": ("", "Share of responses"),
    "step": ("Size of a step", "Share of moves"),
    "hold": ("Length of a hold, in responses", "Share of holds"),
}


@house_style()
def plot_predictive_checks(run: Run, dataset: str, numbers: pd.DataFrame | None = None) -> Figure:
    """Moves, steps and holds in the subjects and in simulations from their fits.

    The numbers are those of `predictive_checks`.
    """
    table = predictive_checks(run, dataset) if numbers is None else numbers
    styles: dict[str, dict[str, Any]] = {
        source: {"marker": "o"} | style | {"linewidth": 1.2}
        for source, style in source_styles(run, table["source"].unique()).items()
    }
    legend = {f"{s}, simulated" if s in run.all_models else s: look for s, look in styles.items()}
    below = [measure for measure in ("step", "hold") if measure in set(table["measure"])]
    canvas = Canvas.of(run, dataset, 1.75 * len(below) + 0.05, legend)
    panels = {"moves": canvas.axes(0.7, 0.08, 0.5, 1.2)}
    for row, measure in enumerate(below):
        panels[measure] = canvas.panel(1.95, 0.08 + 1.75 * row, 1.2)
        panels[measure].yaxis.set_label_coords(-0.48 / (canvas.width - 2.1), 0.5)
    for measure, axes in panels.items():
        sources = table[table["measure"] == measure].groupby("source", sort=False)
        for index, (source, rows) in enumerate(sources):
            places = np.arange(len(rows)) + 0.3 * (index + 0.5) / len(sources) - 0.15
            axes.vlines(places, rows["low"], rows["high"], styles[source]["color"], linewidth=0.8)
            axes.plot(places, rows["mean"].to_numpy(), label=source, **styles[source])
        axes.set_xticks(range(len(rows)), list(rows["bin"]), size=8)
        axes.set(xlabel=_AXES[measure][0], ylabel=_AXES[measure][1], xlim=(-0.4, len(rows) - 0.6))
        axes.set_ylim(0, min(1.1 * axes.get_ylim()[1], 1.03))
        axes.yaxis.set_major_formatter(percent)
    return canvas.figure


@house_style()
def plot_noise_ceiling(run: Run, dataset: str, numbers: pd.DataFrame | None = None) -> Figure:
    """The share of the explainable error that each model explains, with its interval.

    The numbers are those of `noise_ceiling`.
    """
    table = noise_ceiling(run, dataset) if numbers is None else numbers
    styles, labels = model_styles(run.all_models), [literal(name) for name in table["model"]]
    left, height = text_width(labels) + 0.15, ROW_HEIGHT * max(len(table), 2)
    ceiling: dict[str, Any] = {"color": GREY, "linestyle": "--", "linewidth": 0.8}
    canvas = Canvas.of(run, dataset, height + 0.55, {"noise ceiling": ceiling}, left + 2.5)
    axes = canvas.panel(left, 0.05, height, right=0.25)
    axes.axvline(1, **ceiling)
    for row, model in enumerate(table.itertuples()):
        axes.hlines(row, model.low, model.high, styles[model.model]["color"])
        axes.plot(model.explained, row, label=model.model, **styles[model.model])
    label_rows(axes, labels)
    axes.xaxis.set_major_formatter(percent)
    axes.set_xlabel("Share of the explainable error explained")
    return canvas.figure
