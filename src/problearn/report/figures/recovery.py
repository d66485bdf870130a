"""Figures of a recovery study. Those of one size show the largest."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from problearn.analysis.recovery import confusion, model_recovery, parameter_recovery
from problearn.report.figures.style import (
    GREY,
    INK,
    WIDTH,
    Canvas,
    house_style,
    label_rows,
    model_styles,
    text_width,
)
from problearn.report.labels import WORDING, literal
from problearn.workflows.recover import Recovery
from problearn.workflows.simulation.contest import SIZE

_CELL, _COLUMNS, _PANEL = 0.3, 4, 1.75
_MOST_POINTS = 1000
_TITLES = {"share": "Winning models", "inverse": "True models"}


def largest(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of the design with the most sessions and trials."""
    return table[(table[SIZE] == table[SIZE].max()).all(axis=1)]


@house_style()
def plot_confusion(recovery: Recovery, column: str = "share", score: str | None = None) -> Figure:
    """The confusion matrix, or with ``column="inverse"`` its inversion."""
    names = list(recovery.models)
    table = largest(confusion(recovery, score))
    by = WORDING[score or recovery.scored_by[0]].method
    matrix = (
        table.pivot(index="generating", columns="winner", values=column)
        .loc[names, names]
        .to_numpy()
    )
    labels = [f"{literal(name)}  {number}" for number, name in enumerate(names, 1)]
    left, side = text_width(labels) + 0.45, max(_CELL * len(names), 1.5)
    canvas = Canvas.create(
        f"{_TITLES[column]}, by {by} (simulated)", side + 0.6, width=max(WIDTH, left + side + 0.2)
    )
    axes = canvas.axes(left, 0.05, side, side)
    cells = [index - 0.5 for index in range(len(names) + 1)]
    axes.pcolormesh(cells, cells, matrix, cmap="Blues", vmin=0, vmax=1)
    for row, column_index in zip(*(matrix >= 0.005).nonzero()):
        value = matrix[row, column_index]
        colour = "white" if value > 0.55 else INK
        axes.text(column_index, row, f"{value:.2f}", ha="center", va="center", size=7, color=colour)
    label_rows(axes, labels)
    axes.set_xticks(range(len(names)), [str(number + 1) for number in range(len(names))])
    axes.set(xlabel="Winning model", ylabel="Generating model")
    return canvas.figure


@house_style()
def plot_parameter_recovery(recovery: Recovery) -> Figure:
    """Generating against recovered values, a panel for each parameter of each model."""
    table, styles = largest(parameter_recovery(recovery)), model_styles(recovery.models)
    values = largest(recovery.parameters).groupby(["model", "parameter"])
    rows, width = -(-len(table) // _COLUMNS), max(WIDTH, min(len(table), _COLUMNS) * _PANEL + 0.1)
    title = "Recovered (y) against generating (x), simulated"
    canvas = Canvas.create(title, rows * _PANEL + 0.05, width=width)
    for index, row in enumerate(table.itertuples()):
        down, across = divmod(index, _COLUMNS)
        axes = canvas.axes(0.55 + across * _PANEL, 0.45 + down * _PANEL, 1.15, 1.0)
        own = values.get_group((row.model, row.parameter)).head(_MOST_POINTS)
        both = own[["generating", "recovered"]]
        ends = [both.min(axis=None), both.max(axis=None)]
        axes.plot(ends, ends, color=GREY, linewidth=0.6)
        colour = styles[row.model]["color"]
        axes.plot(own["generating"], own["recovered"], ".", color=colour, markersize=2.5, alpha=0.6)
        axes.locator_params(nbins=3)
        if recovery.models[row.model][row.parameter].log and ends[1] > 30 * ends[0] > 0:
            axes.set(xscale="log", yscale="log")
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_locator(LogLocator(numticks=4))
                axis.set_minor_locator(NullLocator())
        axes.tick_params(labelsize=7)
        rho = "no ρ" if pd.isna(row.correlation) else f"ρ = {row.correlation:.2f}"
        heading = f"{literal(row.model, 26)}\n{literal(row.parameter, 26)}\n{rho}"
        axes.set_title(heading + ("" if row.identified else ", not identified"), size=7.5, pad=3)
    return canvas.figure


@house_style()
def plot_recovery_by_size(recovery: Recovery) -> Figure:
    """Recovery against the size of the design: of each model, and of its worst parameter."""
    styles = model_styles(recovery.models)
    worst = parameter_recovery(recovery).groupby([*SIZE, "model"], sort=False)["correlation"].min()
    panels = {"Lowest rank correlation": worst.rename("value").reset_index()}
    if recovery.compares_models:
        shares = model_recovery(recovery).rename(columns={"recovered": "value"})
        panels = {"Own subjects won": shares, **panels}
    sizes = recovery.scores[SIZE].drop_duplicates()
    sizes = pd.MultiIndex.from_frame(sizes.iloc[sizes.prod(axis=1).argsort(kind="stable")])
    canvas = Canvas.create("Recovery by size (simulated)", 1.9 * len(panels) + 0.35, styles)
    for index, (label, table) in enumerate(panels.items()):
        axes = canvas.axes(0.7, 0.1 + 1.9 * index, WIDTH - 0.95, 1.55)
        for model, own in table.groupby("model", sort=False):
            axes.plot(own.set_index(SIZE)["value"].reindex(sizes).to_numpy(), **styles[model])
        axes.set_xticks(range(len(sizes)), [f"{count}×{length}" for count, length in sizes], size=8)
        axes.set(ylabel=label, ylim=(min(0, table["value"].min()) - 0.04, 1.04))
    axes.set_xlabel("Sessions × trials")
    return canvas.figure
