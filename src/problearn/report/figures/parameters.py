"""Figures of fitted parameters, with a panel and a numeric axis for each."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from problearn.analysis.groups import grouped_fits
from problearn.analysis.parameters import fitted_parameters
from problearn.models.parameter import Parameter
from problearn.report.figures.style import (
    FONT_SIZE,
    GROUP_COLOURS,
    INK,
    Canvas,
    figure_width,
    house_style,
    model_styles,
    text_width,
    thinned,
)
from problearn.report.labels import literal
from problearn.runs.results import Run

_PANEL_WIDTH, _STRIP_HEIGHT, _LABELS_HEIGHT = 2.3, 0.2, 0.5
_TICKS = 4


def _round_values(parameter: Parameter, low: float, high: float) -> Iterator[float]:
    """Numbers of few digits, about evenly spaced between two positions on the search scale."""
    for position in np.linspace(low, high, _TICKS):
        value = float(parameter.from_unit(position))
        candidates = (0.0, *(float(f"{value:.{digits}g}") for digits in range(1, 17)))
        allowed = (each for each in candidates if parameter.low <= each <= parameter.high)
        slack = (high - low) * (0.075 if low < position < high else 0.02)
        near = (each for each in allowed if abs(parameter.to_unit(each) - position) < slack)
        yield next(near, value)


def _value_axis(axes: Axes, parameter: Parameter, low: float, high: float) -> None:
    """Label an axis of positions on the search scale with the parameter's own values."""
    values = np.array(list(_round_values(parameter, low, high)))
    axes.set_xticks(parameter.to_unit(values), [f"{v:.4g}".replace("-", "−") for v in values])
    margin = 0.06 * (high - low)
    axes.set_xlim(low - margin, high + margin)
    axes.tick_params(labelsize=8, length=2.5, pad=2)


def _panels(
    run: Run,
    dataset: str,
    table: pd.DataFrame,
    strips: int,
    legend: Mapping[str, Mapping[str, Any]] | None = None,
) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    """A titled panel for each fitted quantity, with its rows of the table."""
    quantities = table.groupby(["model", "parameter", "condition"], sort=False)
    columns = min(int(figure_width(run) / _PANEL_WIDTH + 0.01), quantities.ngroups)
    height = _STRIP_HEIGHT * (strips + 0.4)
    step = height + _LABELS_HEIGHT
    canvas = Canvas.of(run, dataset, step * -(-quantities.ngroups // columns), legend)
    across, panels = canvas.width / columns, []
    for index, ((model, name, condition), rows) in enumerate(quantities):
        row, column = divmod(index, columns)
        axes = canvas.axes(0.2 + column * across, 0.22 + row * step, across - 0.4, height)
        own = literal(name, 22) + (f", {literal(condition, 10)}" if condition else "")
        title = f"{literal(model, max(40 - len(own), 8))}: {own}"
        fitting = FONT_SIZE * (across - 0.1) / text_width([title])
        axes.set_title(title, size=min(8, fitting), pad=3)
        axes.set(ylim=(strips - 0.5, -0.5), yticks=[])
        axes.spines["left"].set_visible(False)
        panels.append((axes, rows))
    return canvas.figure, panels


def _strip(axes: Axes, positions: pd.Series, row: int, colour: str, label: str) -> None:
    dots: dict[str, Any] = {"color": colour, "alpha": 0.7, "markeredgewidth": 0, "markersize": 5.5}
    axes.plot(*thinned(positions, row), ".", label=label, **dots)
    axes.plot(positions.median(), row, "|", color=INK, markersize=11, markeredgewidth=1.4)


@house_style()
def plot_fitted_parameters(
    run: Run, dataset: str, numbers: pd.DataFrame | None = None, *, score: str = "mse"
) -> Figure:
    """Subjects' parameters on axes that run from bound to bound, with the count at each bound.

    The numbers are those of `fitted_parameters` for the same score.
    """
    table = fitted_parameters(run, dataset, score) if numbers is None else numbers
    styles, models = model_styles(run.all_models), run.fits(score, dataset).models
    figure, panels = _panels(run, dataset, table, 1)
    for axes, rows in panels:
        model, name = rows[["model", "parameter"]].iloc[0]
        _strip(axes, rows["position"], 0, styles[model]["color"], model)
        _value_axis(axes, models[model].parameters[name], 0, 1)
        for bound, place, side in (("lower", -0.025, "right"), ("upper", 1.025, "left")):
            if count := (rows["bound"] == bound).sum():
                axes.text(place, 0, str(count), ha=side, va="center", size=7)
    return figure


@house_style()
def plot_group_parameters(run: Run, dataset: str, numbers: pd.DataFrame | None = None) -> Figure:
    """Each group's parameters in its own colour, from the unpooled likelihood fits.

    The numbers are those of `fitted_parameters`, with a column ``group``. By default they are the
    best model's.
    """
    table = numbers
    if table is None:
        table = grouped_fits(run, dataset)
        table = table[table["model"] == table["model"].iloc[0]]
    models = run.fits("likelihood", dataset).models
    groups = list(dict.fromkeys(run.datasets[dataset].groups or ()))
    colours = {group: GROUP_COLOURS[row % len(GROUP_COLOURS)] for row, group in enumerate(groups)}
    legend = {name: {"color": c, "marker": "o", "linestyle": "none"} for name, c in colours.items()}
    figure, panels = _panels(run, dataset, table, len(groups), legend)
    for axes, rows in panels:
        model, name = rows[["model", "parameter"]].iloc[0]
        for group, positions in rows.groupby("group")["position"]:
            _strip(axes, positions, groups.index(group), colours[group], group)
        low, high = rows["position"].min(), rows["position"].max()
        span = (low, high) if high - low > 0.02 else (0, 1)
        _value_axis(axes, models[model].parameters[name], *span)
    return figure
