"""The page and the figure of `learning-rates`."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from problearn.errors import InputError
from problearn.paper.learning_rates import BLOCKS, QUANTITIES, LearningRates
from problearn.report.figures.style import GREY, INK, Canvas, house_style, model_styles
from problearn.report.page import Picture, Section, Table, write_page
from problearn.runs.storage.folder import default_folder
from problearn.runs.storage.store import DATABASE

_WIDTH, _ROW = 7.0, 1.2
_LABELS = {
    "volatility": "Volatility",
    "latent_rate": "Latent rate",
    "observed_rate": "Observed rate",
    "first_order": "First-order term",
    "second_order": "Second-order term",
}


@house_style()
def plot_learning_rates(rates: LearningRates) -> Figure:
    """Volatility and learning rates over the reversal task, with volatility free and fixed."""
    styles = model_styles(rates.trials["model"].unique())
    fixed: dict[str, Any] = {"color": INK, "linestyle": (0, (3, 1.5)), "linewidth": 0.8}
    legend = {f"{name}, volatility free": {"color": own["color"]} for name, own in styles.items()}
    legend["volatility fixed"] = fixed
    reversal: dict[str, Any] = {"color": GREY, "linewidth": 0.4}
    legend["reversal"] = reversal
    title = f"Learning rates on the reversal task (means of {rates.sequences} simulated sequences)"
    canvas = Canvas.create(title, _ROW * len(QUANTITIES) + 0.55, legend, _WIDTH)
    for column, (model, part) in enumerate(rates.trials.groupby("model", sort=False)):
        free, held = (part[part["tracking"] == tracking] for tracking in ("free", "fixed"))
        switches = free.loc[free["true_probability"].diff().abs() > 0, "trial"]
        for row, quantity in enumerate(QUANTITIES):
            axes = canvas.axes(0.8 + 3.3 * column, 0.25 + row * _ROW, 2.7, _ROW - 0.2)
            for trial in switches:
                axes.axvline(trial - 0.5, **reversal)
            axes.plot(free["trial"], free[quantity], color=styles[model]["color"])
            axes.plot(held["trial"], held[quantity], **fixed)
            last = row == len(QUANTITIES) - 1
            axes.set(title="" if row else model, xlabel="Trial" * last)
            axes.set_ylabel("" if column else _LABELS[quantity], size=8)
            axes.tick_params(labelbottom=last, labelsize=8)
    return canvas.figure


def write_learning_rates_report(rates: LearningRates, out: str | Path | None = None) -> Path:
    """Write ``report.html`` and ``figures/`` in a folder, and return the page."""
    named = default_folder(["learning-rates"], [rates.sequences, rates.seed])
    folder = Path(out or named).expanduser().resolve()
    if (folder / DATABASE).exists():
        raise InputError(
            f"{folder} holds other results, with a report of their own. Use another --out folder."
        )
    blocks = ", ".join(
        f"{name} is trials {first} to {last}" for name, (first, last) in BLOCKS.items()
    )
    caption = (
        "The latent rate scales the step in log odds. The observed rate is the change in the "
        "estimate over its error, and the last two rows are the first terms of its expansion."
    )
    lead = (
        "The learning rate that an observer would infer rises after each reversal even when the "
        "volatility is held fixed, because it depends on the size of the error. Such a rise is no "
        "evidence that a learner tracks volatility (Piray & Daw 2020)."
    )
    shown = {name: name.replace("_", " ") for name in rates.blocks if not name.endswith("_sem")}
    section = Section(
        "Latent and observed learning rates",
        [
            Picture("learning_rates", plot_learning_rates(rates), rates.trials, caption),
            Table(f"Means by block: {blocks}", rates.blocks, shown, "learning_rates_by_block"),
        ],
    )
    return write_page(
        folder, "Learning rates in latent and in observation space", [lead], [section]
    )
