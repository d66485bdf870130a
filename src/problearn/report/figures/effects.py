"""Subjects' parameters by group and condition, beside the effects that they show."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from problearn.analysis.inputs import Unavailable, dataset_of
from problearn.data.dataset import Dataset
from problearn.models.parameter import Parameter
from problearn.report.effect_findings import leading_effects, model_of
from problearn.report.figures.style import (
    FULL_WIDTH,
    GREY,
    GROUP_COLOURS,
    INK,
    ROW_HEIGHT,
    Canvas,
    house_style,
    label_rows,
)
from problearn.report.labels import literal
from problearn.runs.effects.contrasts import on_effect_scale
from problearn.runs.effects.tables import conditions_of, covariates_of, dataset_effects
from problearn.runs.effects.trimmed import ALPHA, trimmed_mean
from problearn.runs.results import Run

MOST_PARAMETERS, MOST_EFFECTS = 4, 16
_MOST_SUBJECTS, _LEAST_HEIGHT, _LABELS_HEIGHT = 200, 1.5, 0.75
_MARKERS = "osD^v"


def drawn_effects(run: Run, dataset: str, table: pd.DataFrame | None = None) -> pd.DataFrame:
    """The leading model's effects on its learner, and on any parameter with one that stands."""
    dataset_of(run, dataset)
    table = dataset_effects(run, dataset) if table is None else table
    if (table := table.dropna(subset="estimate")).empty:
        raise Unavailable("Effects need likelihood fits, and groups, covariates or --vary.")
    rows = leading_effects(run, dataset, table)
    p = rows.groupby("parameter", sort=False)["p_holm"].min()
    wanted = ~p.index.isin(model_of(run, dataset, rows).response_parameters) | (p < ALPHA)
    names = (p[wanted] if wanted.any() else p).index[:MOST_PARAMETERS]
    rows = rows[rows["parameter"].isin(names)].sort_values("p")
    return rows.groupby("parameter").head(MOST_EFFECTS).sort_index()


def _log_ticks(low: float, high: float) -> tuple[np.ndarray, list[str]]:
    """Round numbers for an axis of natural logarithms."""
    if high - low < np.log(4):
        values = np.array(MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(*np.exp([low, high])))
    else:
        decades = 10.0 ** np.arange(np.floor(low / np.log(10)), high / np.log(10))
        steps = (1, 2, 5) if high - low < np.log(60) else (1, 3) if high - low < 6 else (1,)
        values = np.outer(decades, steps).ravel()
    values = values[(values >= np.exp(low)) & (values <= np.exp(high))]
    return np.log(values), [f"{value:g}" for value in values]


def _looks(data: Dataset) -> dict[str, dict[str, Any]]:
    return {
        group: {
            "color": GROUP_COLOURS[index % len(GROUP_COLOURS)],
            "marker": _MARKERS[index % len(_MARKERS)],
        }
        for index, group in enumerate(dict.fromkeys(data.groups or [""]))
    }


def _subjects(axes: Axes, data: Dataset, fits: pd.DataFrame, parameter: Parameter) -> None:
    """Against the conditions if the parameter is varied; else the groups, or else a covariate."""
    wide = fits.pivot(index="subject", columns="condition", values="value")
    levels = [each for each in conditions_of(data) if each in wide]
    values = on_effect_scale(wide.reindex(data.subjects)[levels or [""]].to_numpy(), parameter)
    looks, groups = _looks(data), np.array(data.groups or [""] * len(values))
    if not levels and len(looks) == 1 and data.covariates:
        covariate = covariates_of(data).iloc[:, 0]
        axes.plot(covariate, values[:, 0], ".", color=GROUP_COLOURS[0], alpha=0.6)
        axes.set_xlabel(literal(covariate.name))
    else:
        for index, (group, look) in enumerate(looks.items()):
            own, offset = values[groups == group], (index + 0.5) / len(looks) - 0.5
            places = np.arange(len(levels)) + 0.4 * offset if levels else np.array([index])
            shown = own[:: -(-len(own) // _MOST_SUBJECTS)]
            scatter = (0.618034 * np.arange(len(shown)) % 1 - 0.5) * (0.08 if levels else 0.4)
            faint: dict[str, Any] = {"linewidth": 0.5, "alpha": 0.4, "mew": 0, "markersize": 6}
            axes.plot(places[:, None] + scatter, shown.T, ".-", color=look["color"], **faint)
            centres = [trimmed_mean(column) for column in own.T]
            axes.plot(places, centres, linewidth=2, markersize=7, mec="white", zorder=3, **look)
        names = levels or list(looks)
        labels = [literal(name, max(30 // len(names), 8)) for name in names]
        axes.set_xticks(range(len(names)), labels, rotation=40 * (len(names) > 3), size=8)
        axes.set_xlim(-0.5, len(names) - 0.5)
    if parameter.log:
        axes.set_yticks(*_log_ticks(*axes.get_ylim()))


def _label(row: Any, log: bool) -> str:
    sign, pairs = " / " if log else " − ", [*filter(None, (row.groups, row.conditions))]
    room = 9 if len(pairs) + bool(row.covariate) > 1 else 19
    parts = [sign.join(literal(level, room) for level in reversed(pair)) for pair in pairs]
    parts[:0] = [f"{literal(row.covariate, 12)} (per SD)"] * bool(row.covariate)
    return " : ".join(parts)


def _forest(axes: Axes, data: Dataset, rows: pd.DataFrame, log: bool) -> None:
    spreads = covariates_of(data).std()
    axes.axvline(0, color=GREY, linewidth=0.8)
    for place, row in enumerate(rows.itertuples()):
        unit = spreads[row.covariate] if row.covariate else 1
        axes.plot([row.low * unit, row.high * unit], [place, place], color=INK)
        face = INK if row.p_holm < ALPHA else "white"
        axes.plot(row.estimate * unit, place, "o", color=INK, markerfacecolor=face)
    label_rows(axes, [_label(row, log) for row in rows.itertuples()])
    axes.spines["left"].set_visible(False)
    axes.set_xlabel(f"{'Ratio' if log else 'Difference'} (95% interval)")
    if log:
        axes.set_xticks(*_log_ticks(*axes.get_xlim()))


@house_style()
def plot_effects(run: Run, dataset: str, numbers: pd.DataFrame | None = None) -> Figure:
    """Subjects' unpooled fits with their trimmed means, and each effect with its interval.

    A filled point stands after Holm's correction. The numbers are rows of `effects`. By default
    they are the best model's, for its learner and for any parameter with an effect that stands.
    """
    data, fits = dataset_of(run, dataset), run.unpooled_likelihood_parameters
    if numbers is None:
        numbers = drawn_effects(run, dataset)
    elif "covariate" not in numbers:
        keys = ["dataset", "model", "parameter", "effect", "contrast"]
        numbers = numbers[keys].merge(dataset_effects(run, dataset))
    panels = numbers.groupby(["model", "parameter"], sort=False)
    heights = np.maximum(ROW_HEIGHT * panels.size().to_numpy(), _LEAST_HEIGHT)
    legend = _looks(data) if data.groups is not None else None
    canvas = Canvas.of(run, dataset, (heights + _LABELS_HEIGHT).sum(), legend, FULL_WIDTH)
    tops = 0.22 + np.cumsum(heights + _LABELS_HEIGHT) - heights - _LABELS_HEIGHT
    for ((model, name), rows), top, height in zip(panels, tops, heights):
        parameter = model_of(run, dataset, rows).parameters[name]
        own = (fits[["dataset", "model", "parameter"]] == [dataset, model, name]).all(axis=1)
        axes = canvas.axes(0.6, top, 1.95, height)
        axes.set_title(f"{literal(model, 24)}: {literal(name, 24)}", loc="left")
        _subjects(axes, data, fits[own], parameter)
        _forest(canvas.panel(5.3, top, height), data, rows, parameter.log)
    return canvas.figure
