"""Figures that compare models. Each takes its analysis's frame as `numbers`, or computes it."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from problearn.analysis.comparison import factorial_comparison, model_comparison, pairwise_tests
from problearn.analysis.inference import ALPHA, over_subjects
from problearn.analysis.inputs import ranked_errors
from problearn.paper.claims import hmm_advantage
from problearn.report.figures.style import (
    GREY,
    INK,
    PALE,
    ROW_HEIGHT,
    WIDTH,
    Canvas,
    figure_width,
    house_style,
    label_rows,
    model_styles,
    percent,
    text_width,
    thinned,
)
from problearn.report.labels import literal
from problearn.runs.results import Run

_DOT: dict[str, Any] = {"linestyle": "none", "markersize": 6}
_OFF_SCALE = 4
_KEPT = "#e6f0f7"
_BEHIND = {"likelihood": "Loss above the best, nats", "mse": "CV-MSE above the best"}


@house_style()
def plot_model_comparison(
    run: Run, dataset: str, numbers: pd.DataFrame | None = None, *, score: str = "mse"
) -> Figure:
    """Each model's paired difference from the best, and the share of subjects that it fits best.

    The models that are not ruled out are shaded. The numbers are those of `model_comparison`.
    """
    table = model_comparison(run, dataset, score) if numbers is None else numbers
    table, score = table.dropna(subset="behind"), "mse" if "cv_mse" in table else "likelihood"
    styles, labels = model_styles(run.all_models), [literal(name) for name in table["model"]]
    left, height = text_width(labels) + 0.15, ROW_HEIGHT * max(len(table), 2)
    legend = {"not ruled out": {"color": _KEPT, "linewidth": 9, "solid_capstyle": "butt"}}
    canvas = Canvas.of(run, dataset, height + 0.55, legend, least_width=left + 3.1)
    gaps = canvas.panel(left, 0.05, height, right=1.35)
    shares = canvas.axes(canvas.width - 0.95, 0.05, 0.75, height)
    rows, colours = range(len(table)), [styles[name]["color"] for name in table["model"]]
    # A baseline far behind the rest is given as a number, so that it does not flatten the scale.
    furthest = _OFF_SCALE * table["behind_high"].iloc[1:].quantile(0.6, interpolation="higher")
    gaps.axvline(0, color=GREY, linewidth=0.6)
    for row, model in enumerate(table.itertuples()):
        if not model.ruled_out:
            gaps.axhspan(row - 0.5, row + 0.5, color=_KEPT, linewidth=0, zorder=0)
        if model.behind > furthest > 0:
            text = f"{model.behind:{',.0%' if score == 'mse' else '.2g'}} →"
            gaps.text(1, row, text, transform=gaps.get_yaxis_transform(), ha="right", va="center")
        else:
            gaps.hlines(row, model.behind_low, model.behind_high, colours[row])
            gaps.plot(model.behind, row, label=model.model, **styles[model.model] | _DOT)
    shares.barh(rows, table["share_best"], 0.65, color=colours)
    label_rows(gaps, labels)
    gaps.locator_params(axis="x", nbins=int(canvas.width) - 1, steps=[1, 2, 4, 5, 10])
    gaps.set_xlabel(_BEHIND[score])
    if score == "mse":
        gaps.xaxis.set_major_formatter(percent)
    for axes in (gaps, shares):
        axes.tick_params(labelsize=8)
    shares.set(ylim=gaps.get_ylim(), yticks=[], xlabel="Subjects best")
    shares.locator_params(axis="x", nbins=2)
    shares.xaxis.set_major_formatter(percent)
    return canvas.figure


@house_style()
def plot_pairwise_tests(run: Run, dataset: str, numbers: pd.DataFrame | None = None) -> Figure:
    """The difference in CV-MSE for each pair of models, dotted where it is significant.

    The numbers are those of `pairwise_tests`.
    """
    tests = pairwise_tests(ranked_errors(run, dataset)) if numbers is None else numbers
    models = pd.Index(pd.concat([tests["model"], tests["other"]]).unique())
    count = len(models)
    row, column = models.get_indexer(tests["model"]), models.get_indexer(tests["other"])
    differences = np.zeros((count, count))
    differences[row, column] = tests["difference"]
    differences -= differences.T
    labels = [f"{literal(name)}  {rank}" for rank, name in enumerate(models, 1)]
    left = text_width(labels) + 0.2
    side = max(
        min(figure_width(run) - left - 0.15, 0.57 * figure_width(run), 0.6 * count),
        1.8,
        0.18 * count,
    )
    canvas = Canvas.of(run, dataset, side + 0.95, least_width=left + side + 0.15)
    left = max(left, (canvas.width - side) / 2)
    axes = canvas.axes(left, 0.05, side, side)
    # One very poor model must not wash out the differences between the others.
    sizes = tests["difference"].abs()
    reach = sizes.quantile(0.75, interpolation="higher") or sizes.max() or 1.0
    cells = np.arange(count + 1) - 0.5
    mesh = axes.pcolormesh(cells, cells, differences, cmap="RdBu_r", vmin=-reach, vmax=reach)
    holds = (tests["p_holm"] < ALPHA).to_numpy()
    across, down = np.r_[row[holds], column[holds]], np.r_[column[holds], row[holds]]
    axes.plot(across, down, "o", color=INK, markeredgecolor="white", markeredgewidth=0.6)
    label_rows(axes, labels)
    ticks = range(0, count, 1 if count <= 12 else 2)
    axes.set_xticks(ticks, [str(tick + 1) for tick in ticks])
    axes.spines[:].set_visible(False)
    scale = canvas.axes(left, side + 0.38, side - 0.15, 0.08)
    bar = canvas.figure.colorbar(mesh, scale, orientation="horizontal", extend="both")
    bar.set_ticks([-reach, 0, reach], labels=[f"−{reach:.2g}", "0", f"{reach:.2g}"])
    bar.set_label("CV-MSE, row less column")
    bar.solids.set(rasterized=False, edgecolor="face")  # type: ignore[union-attr]
    return canvas.figure


@house_style()
def plot_factorial_comparison(
    run: Run, dataset: str, numbers: pd.DataFrame | None = None
) -> Figure:
    """The CV-MSE of each learner that has response stages, and of the best model that has none.

    The numbers are those of `factorial_comparison`.
    """
    table = factorial_comparison(run, dataset) if numbers is None else numbers
    plain = table["stages"] == ""
    table = table[table["learner"].isin([*table["learner"][~plain], *table["learner"][plain][:1]])]
    styles, learners = model_styles(run.models), pd.Index(table["learner"].unique())
    legend = {
        f"+{stages}" if stages else "no stage": styles[name] | _DOT | {"color": GREY, "marker": "o"}
        for stages, name in table.groupby("stages")["model"].first().items()
    }
    labels = [literal(name) for name in learners]
    left, height = text_width(labels) + 0.15, ROW_HEIGHT * max(len(learners), 2)
    canvas = Canvas.of(run, dataset, height + 0.55, legend)
    axes = canvas.panel(left, 0.05, height, right=0.25)
    spans = table.groupby("learner", sort=False)["cv_mse"]
    axes.hlines(range(len(learners)), spans.min(), spans.max(), PALE, zorder=1)
    for name, learner, error in table[["model", "learner", "cv_mse"]].to_numpy():
        axes.plot(error, learners.get_loc(learner), label=name, **styles[name] | _DOT)
    label_rows(axes, labels)
    axes.set_xlabel("CV-MSE")
    return canvas.figure


@house_style()
def plot_hmm_advantage(
    run: Run, numbers: pd.DataFrame | None = None, *, score: str = "mse"
) -> Figure:
    """Subjects' advantage of the HMM over the mixture in each dataset, with means and intervals.

    The numbers are those of `hmm_advantage` for the same score.
    """
    table = hmm_advantage(run, score) if numbers is None else numbers
    spans = table.groupby("trials", sort=False)
    names = {
        name: literal(f"{run.datasets[name].title}, {environment}", 40)
        for name, environment in table.groupby("dataset", sort=False)["environment"].first().items()
    }
    left, height = text_width(names.values()) + 0.15, 0.26 * len(names)
    step, width = height + 0.5, max(WIDTH, left + 2.4)
    canvas = Canvas.create("hmm against mixture", step * len(spans) + 0.25, width=width)
    reach = 1.05 * table["advantage"].abs().max() or 1.0
    for index, (trials, part) in enumerate(spans):
        axes = canvas.axes(left, 0.22 + index * step, width - left - 0.25, height)
        subjects = part.pivot(index="subject", columns="dataset", values="advantage")
        subjects = subjects.reindex(columns=list(names))
        summary, rows = over_subjects(subjects), range(len(names))
        axes.axvline(0, color=GREY, linewidth=0.6)
        for row, name in enumerate(names):
            axes.plot(*thinned(subjects[name], row), ".", color=GREY, alpha=0.5, markeredgewidth=0)
        axes.hlines(rows, summary["low"], summary["high"], INK, zorder=3)
        axes.plot(summary["mean"], rows, "o", color=INK, label="mean")
        label_rows(axes, list(names.values()))
        axes.set(xlim=(-reach, reach), title=f"{trials.capitalize()} trials")
        if score == "mse":
            axes.xaxis.set_major_formatter(percent)
    axes.set_xlabel(f"Advantage of hmm, {'held-out MSE' if score == 'mse' else 'nats a response'}")
    return canvas.figure
