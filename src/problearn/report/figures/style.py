"""The look of every figure: fonts, a fixed layout in inches, and one style a model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.transforms import ScaledTranslation

from problearn.report.labels import font_families, literal
from problearn.runs.results import Run

# Narrow enough to read on a phone, and to sit two or three abreast on a desktop.
WIDTH = 4.6
# Two columns of a journal's page.
FULL_WIDTH = 7.2
FONT_SIZE = 9
ROW_HEIGHT = 0.2
INK, GREY, PALE = "#1a1a1a", "#777777", "#dddddd"
_LEGEND_ROW = 0.18

_RC = {
    "font.size": FONT_SIZE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": FONT_SIZE,
    "axes.titley": 1.0,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
    "legend.frameon": False,
}
# Journals ask for TrueType, and an editor can change only text that is stored as text.
_FONTS_IN_FILES: Any = {"pdf.fonttype": 42, "ps.fonttype": 42, "svg.fonttype": "none"}

# Hues from Okabe & Ito's and Paul Tol's palettes. No palette keeps this many apart for every
# reader, so each learner also has its own marker.
_BUILT_IN = {
    "hmm": ("#0072b2", "o"),
    "hgf": ("#009e73", "s"),
    "vkf": ("#56b4e9", "D"),
    "mixture": ("#d55e00", "^"),
    "reduced_bayes": ("#332288", "v"),
    "reduced_bayes_weighted": ("#aa4499", "<"),
    "change_point": ("#999933", ">"),
    "pid": ("#e69f00", "P"),
    "pearce_hall": ("#882255", "X"),
    "delta_rule": ("#cc79a7", "p"),
    "bocpd": ("#44aa99", "h"),
    "leaky_beta": ("#117733", "d"),
    "hmm_prior": ("#6699cc", "*"),
    "adaptive_hmm": ("#004488", "H"),
    "behrens": ("#0099bb", "^"),
    "reversal_hmm": ("#775599", "s"),
    "kalman": ("#557722", "v"),
    "dual_rate": ("#aa6644", "D"),
    "constant": ("#888888", "8"),
}
_SPARE_COLOURS = ("#ee3377", "#cc3311", "#997700", "#33bbee", "#663333", "#ee7733", "#225555")
GROUP_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288")
_SPARE_MARKERS = ("s", "^", "D", "o", "v", "P")
_COMMON_STAGES = ("", "llo+lag", "lag", "llo")
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (4, 1, 1, 1)), (0, (7, 2)), (0, (3, 1, 1, 1, 1, 1)))
_FILLS = ("full", "none", "left", "bottom", "right", "top")


@contextmanager
def house_style() -> Iterator[None]:
    """Our Matplotlib settings in place of the user's, as a `with` block or a decorator."""
    with matplotlib.style.context(["default", _RC | {"font.family": font_families()}]):
        yield


class _Figure(Figure):
    """A figure whose text stays text, whoever saves it."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context(_FONTS_IN_FILES):
            super().savefig(*arguments, **options)


def figure_width(run: Run) -> float:
    """Inches. The figures of several datasets sit abreast, and those of one fill the page."""
    return FULL_WIDTH if len(run.datasets) == 1 else WIDTH


def model_styles(models: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Keywords for `Axes.plot`, for each of a run's model names.

    The learner sets the colour and marker, and its stages the dashes and the marker's fill.
    Built-in learners look the same in every run.
    """
    parts = {name: name.partition("+")[::2] for name in models}
    others = sorted({learner for learner, _ in parts.values()} - set(_BUILT_IN))
    looks = _BUILT_IN | {
        learner: (_SPARE_COLOURS[i % len(_SPARE_COLOURS)], _SPARE_MARKERS[i % len(_SPARE_MARKERS)])
        for i, learner in enumerate(others)
    }
    variants = [*_COMMON_STAGES, *sorted({s for _, s in parts.values()} - set(_COMMON_STAGES))]
    styles = {}
    for name, (learner, stages) in parts.items():
        variant = variants.index(stages) % len(_FILLS)
        styles[name] = {
            "color": looks[learner][0],
            "marker": looks[learner][1],
            "linestyle": _DASHES[variant],
            "fillstyle": _FILLS[variant],
            "markerfacecoloralt": "white",
        }
    return styles


def text_width(labels: Iterable[str]) -> float:
    """The width in inches of the widest of some labels that `literal` has prepared."""
    font = FontProperties(family=font_families(), size=FONT_SIZE)
    widths = (text_to_path.get_text_width_height_descent(text, font, False)[0] for text in labels)
    return max(widths, default=0) / 72


def _legend_columns(labels: Sequence[str], width: float) -> int:
    """The most columns that fit, each as wide as its longest label and a handle."""
    entries = np.array([text_width([label]) + 0.52 for label in labels])
    for columns in range(len(labels), 1, -1):
        if sum(part.max() for part in np.array_split(entries, columns)) <= width:
            return columns
    return 1


@dataclass(frozen=True)
class Canvas:
    """A figure whose axes are placed in inches, which spares Matplotlib's slow layout passes."""

    figure: Figure
    top: float

    @classmethod
    def create(
        cls,
        title: str,
        height: float,
        legend: Mapping[str, Mapping[str, Any]] | None = None,
        width: float = WIDTH,
    ) -> Canvas:
        """A figure with a title, `height` inches for axes and their labels, and a legend below.

        The legend maps labels to the keywords of their lines.
        """
        legend = legend or {}
        labels = [literal(label) for label in legend]
        columns = _legend_columns(labels, width)
        rows = -(-len(labels) // columns)
        top = height + rows * _LEGEND_ROW + 0.1 * bool(rows)
        figure = _Figure((width, top + 0.3))
        heading = literal(title, int(width * 11))
        figure.text(0.08 / width, (top + 0.1) / (top + 0.3), heading, size=FONT_SIZE + 1.5)
        if legend:
            handles = [Line2D([], [], **style) for style in legend.values()]
            figure.legend(
                handles,
                labels,
                loc="lower center",
                ncols=columns,
                borderaxespad=0.1,
                columnspacing=1.2,
                handlelength=2.4,
                handletextpad=0.5,
                labelspacing=0.4,
            )
        return cls(figure, top)

    @classmethod
    def of(
        cls,
        run: Run,
        dataset: str,
        height: float,
        legend: Mapping[str, Mapping[str, Any]] | None = None,
        least_width: float = 0,
    ) -> Canvas:
        """The canvas for a figure of one of a run's datasets."""
        width = max(figure_width(run), least_width)
        return cls.create(run.datasets[dataset].title, height, legend, width)

    @property
    def width(self) -> float:
        """In inches."""
        return self.figure.get_figwidth()

    def panel(self, left: float, down: float, height: float, right: float = 0.15) -> Axes:
        """Axes that fill the width between two margins."""
        return self.axes(left, down, self.width - left - right, height)

    def axes(self, left: float, down: float, width: float, height: float) -> Axes:
        """Axes `left` inches from the figure's edge and `down` inches below its title."""
        across, up = self.figure.get_size_inches()
        bottom = self.top - down - height
        axes = self.figure.add_axes((left / across, bottom / up, width / across, height / up))
        axes.locator_params(nbins=5, steps=[1, 2, 5, 10])
        # Placing the labels here saves measuring every tick label at each drawing.
        axes.xaxis.set_label_coords(0.5, -0.26 / height)
        axes.yaxis.set_label_coords(-(left - 0.2) / width, 0.5)
        return axes


def percent(share: float, _place: float) -> str:
    """A tick's label, with no more digits than it has."""
    return f"{round(100 * share, 8):zg}%".replace("-", "−")


def label_rows(axes: Axes, labels: Sequence[str]) -> None:
    """Make rows 0, 1, .. run downward, with labels that `literal` has prepared."""
    axes.set(ylim=(len(labels) - 0.5, -0.5), yticks=[])
    beside = axes.get_yaxis_transform() + ScaledTranslation(-0.06, 0, axes.figure.dpi_scale_trans)
    for row, label in enumerate(labels):
        axes.text(0, row, label, transform=beside, ha="right", va="center")


def thinned(values: pd.Series, row: int) -> tuple[np.ndarray, np.ndarray]:
    """Points for a strip of subjects: at most 200 values, evenly spaced in rank, and heights."""
    ordered = np.sort(values.dropna())
    ranks = np.linspace(0, len(ordered) - 1, min(len(ordered), 200)).round().astype(int)
    # Steps of the golden ratio scatter neighbours without random numbers.
    return ordered[ranks], row + 0.6 * ((0.5 + 0.618034 * np.arange(len(ranks))) % 1 - 0.5)
