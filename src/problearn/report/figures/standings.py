"""The standings as one picture: a row a learner, a column a dataset, and their mean."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter

from problearn.analysis.standings import Standings
from problearn.report.figures.style import (
    GREY,
    INK,
    PALE,
    Canvas,
    house_style,
    label_rows,
    percent,
    text_width,
)
from problearn.report.labels import amount, literal

_ROW, _HEADER, _MEANS = 0.235, 0.88, 1.75
_BLUE = "#0b5d96"
#: The colours of a cell and of its number.
_LOOKS = {
    "best in the dataset": (_BLUE, "white"),
    "not ruled out": ("#b5d8f0", INK),
    "ruled out": ("#f1f1f1", "#666666"),
}
_LEADS, _KEPT, _RULED_OUT = _LOOKS.values()


@house_style()
def plot_standings(standings: Standings) -> Figure:
    """Each learner's share in each dataset, marked where it is ruled out, and its mean share."""
    models = [literal(model) for model in standings.overall["model"]]
    titles = [standings.run.datasets[name].title for name in standings.datasets["dataset"]]
    headings = [literal(title, 26).replace("_", "\n", 1).replace(" (", "\n(") for title in titles]
    column = max(0.7, 0.84 * text_width("\n".join(headings).split("\n")) + 0.06)
    left, cells, height = text_width(models) + 0.2, column * len(titles), _ROW * len(models)
    legend = {
        label: {"color": fill, "marker": "s", "markersize": 10, "linestyle": "", "mec": PALE}
        for label, (fill, _) in _LOOKS.items()
    }
    width = max(left + cells + _MEANS + 0.7, 7.0)
    title = "How much of the gap between no learning and the best model does a learner explain?"
    canvas = Canvas.create("", _HEADER + height + 0.3, legend, width)
    canvas.figure.texts[0].set(text=title, weight="bold", size=min(11.5, 1.3 * width))
    table = canvas.axes(left, _HEADER, cells, height)
    _draw_cells(table, standings, headings)
    label_rows(table, models)
    _draw_means(canvas.panel(left + cells + 0.5, _HEADER, height, right=0.25), standings)
    subtitle = "Per cent, by the likelihood of held-out responses"
    canvas.figure.text(
        0.08 / width, 1 - 0.42 / canvas.figure.get_figheight(), subtitle, c="#555555"
    )
    return canvas.figure


def _draw_cells(axes: Axes, standings: Standings, headings: list[str]) -> None:
    shares, ranks, ruled_out = (
        standings.wide(name).astype(float).to_numpy() for name in ("share", "rank", "ruled_out")
    )
    for (row, column), share in np.ndenumerate(shares):
        leads = ranks[row, column] == 1
        fill, ink = _LEADS if leads else _RULED_OUT if ruled_out[row, column] else _KEPT
        if np.isnan(share):
            fill, ink = "white", GREY
        axes.add_patch(Rectangle((column - 0.475, row - 0.44), 0.95, 0.88, fc=fill, lw=0))
        weight = "bold" if leads else "normal"
        text = amount(100 * share, ".0f")
        axes.text(column, row, text, c=ink, weight=weight, ha="center", va="center_baseline")
    for column, (heading, each) in enumerate(zip(headings, standings.datasets.itertuples())):
        for text, up, colour, size in (
            (heading, 24, INK, 7.5),
            (f"{each.responses}\nn = {each.subjects:,}", 3, GREY, 7),
        ):
            note = axes.annotate(text, (column, -0.5), (0, up), textcoords="offset points")
            note.set(color=colour, size=size, ha="center", va="bottom")
    axes.set_xlim(-0.5, len(headings) - 0.5)
    axes.set_axis_off()


def _draw_means(axes: Axes, standings: Standings) -> None:
    overall = standings.overall
    rows = np.arange(len(overall))
    axes.hlines(rows, overall["low"], overall["high"], color=_BLUE, lw=1.6)
    axes.plot(overall["share"], rows, "o", color=_BLUE, ms=5, mec="white", mew=0.6)
    axes.axvline(1, color=GREY, lw=0.8)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_yticks(rows, [amount(100 * mean, ".0f") for mean in overall["share"]], weight="bold")
    axes.tick_params(length=0)
    axes.tick_params(axis="x", labelsize=8)
    axes.grid(color="#ececec", lw=0.7)
    axes.spines[:].set_visible(False)
    axes.locator_params(axis="x", nbins=4, steps=[1, 2, 2.5, 5, 10])
    axes.xaxis.set_major_formatter(FuncFormatter(percent))
    axes.set_title("mean over datasets,\nwith 95% interval", size=8, loc="center", pad=5)
