"""The figure of fitted parameters."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from problearn.analysis.parameters import fitted_parameters
from problearn.benchmark.results import Run
from problearn.report.labels import dataset_title, literal
from problearn.report.style import (
    INK,
    WIDTH,
    Sheet,
    house_style,
    label_rows,
    model_styles,
    text_width,
    thinned,
)

_MEDIAN: dict[str, Any] = {"color": INK, "marker": "|", "markersize": 9, "linestyle": "none"}
_BOUND: dict[str, Any] = {"color": INK, "marker": "x", "markersize": 4, "linestyle": "none"}


@house_style()
def plot_fitted_parameters(run: Run, dataset: str, numbers: pd.DataFrame | None = None) -> Figure:
    """Where subjects' parameters lie between their bounds, with crosses for those at a bound.

    The numbers are those of `fitted_parameters`.
    """
    table = fitted_parameters(run, dataset) if numbers is None else numbers
    styles, strips = model_styles(run.models), table.groupby(["model", "parameter"], sort=False)
    labels = [
        f"{literal(model, 30)}: {literal(name, 20)}"
        for model, name in table[["model", "parameter"]].drop_duplicates().to_numpy()
    ]
    left, height = text_width(labels) + 0.15, 0.18 * max(len(labels), 2)
    width = max(WIDTH, left + 1.7)
    legend = {"median": _MEDIAN, "at a bound": _BOUND}
    sheet = Sheet.create(dataset_title(run.datasets[dataset]), height + 0.52, legend, width)
    axes = sheet.axes(left, 0.05, width - left - 0.2, height)
    for row, ((model, _), part) in enumerate(strips):
        shown = thinned(part["position"][part["bound"] == ""], row)
        axes.plot(*shown, ".", color=styles[model]["color"], alpha=0.7, markeredgewidth=0)
    bounded = table.assign(row=strips.ngroup(), end=table["position"].round())
    bounded = bounded.loc[table["bound"] != "", ["end", "row"]].drop_duplicates()
    axes.plot(bounded["end"], bounded["row"], **_BOUND)
    axes.plot(strips["position"].median().to_numpy(), range(len(labels)), **_MEDIAN)
    label_rows(axes, labels)
    axes.set(xlim=(-0.05, 1.05), xlabel="Place in the search range")
    axes.set_xticks([0, 1], ["lower", "upper"])
    return sheet.figure
