"""The figure of fitted parameters."""

import pandas as pd
from matplotlib.figure import Figure

from problearn.analysis.parameters import fitted_parameters
from problearn.report.figures.style import (
    GREY,
    INK,
    WIDTH,
    Canvas,
    house_style,
    label_rows,
    model_styles,
    text_width,
    thinned,
)
from problearn.report.labels import literal
from problearn.runs.results import Run

_MARGIN = 0.17


@house_style()
def plot_fitted_parameters(run: Run, dataset: str, numbers: pd.DataFrame | None = None) -> Figure:
    """Where subjects' parameters lie between their bounds, with a count of those at each bound.

    The numbers are those of `fitted_parameters`.
    """
    table = fitted_parameters(run, dataset) if numbers is None else numbers
    labels: list[str] = []
    headings, strips = {}, {}
    for model, fits in table.groupby("model", sort=False):
        headings[len(labels)] = literal(model)
        labels.append("")
        for name, part in fits.groupby("parameter", sort=False):
            strips[len(labels)] = model, part
            labels.append(literal(name, 24))
    left, height = max(text_width(labels) + 0.15, 0.6), 0.17 * len(labels)
    canvas = Canvas.create(run.datasets[dataset].title, height + 0.55)
    axes = canvas.axes(left, 0.05, WIDTH - left - 0.1, height)
    styles = model_styles(run.models)
    for row, heading in headings.items():
        axes.text(0.5, row, heading, ha="center", va="center")
    for row, (model, part) in strips.items():
        colour = styles[model]["color"]
        axes.plot(*thinned(part["position"], row), ".", color=colour, alpha=0.7, markeredgewidth=0)
        bounds = part["bound"].tolist()
        for bound, place, side in (("lower", -0.025, "right"), ("upper", 1.025, "left")):
            if count := bounds.count(bound):
                axes.text(place, row, str(count), ha=side, va="center", size=8)
    medians = [part["position"].median() for _, part in strips.values()]
    axes.plot(medians, list(strips), "|", color=INK, markersize=9, markeredgewidth=1.4)
    tops = pd.Index(strips) - 0.5
    for end in (0, 1):
        axes.vlines([end] * len(tops), tops, tops + 1, GREY, linewidth=0.6, zorder=1)
    label_rows(axes, labels)
    axes.spines["left"].set_visible(False)
    axes.set(xlim=(-_MARGIN, 1 + _MARGIN), xlabel="Place on the search scale")
    axes.set_xticks([0, 1], ["lower bound", "upper bound"])
    return canvas.figure
