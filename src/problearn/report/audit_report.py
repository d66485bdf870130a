"""The page and the figure of `reproduce`."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from problearn.paper.audit import STEPS
from problearn.paper.reproduction import Reproduction
from problearn.report.figures.style import GREY, Canvas, house_style, model_styles
from problearn.report.page import Block, Note, Picture, Section, Table, write_page

_WIDTH, _PANEL = 8.0, 1.75


@house_style()
def plot_audit(reproduction: Reproduction) -> Figure:
    """How far each model is behind the best, and how many subjects it fits best, at each step."""
    table = reproduction.audit
    scores = table["cv_mse"].fillna(table["cv_loss"])
    best = scores.groupby([table["dataset"], table["step"]]).transform("min")
    table = table.assign(behind=100 * (scores / best - 1), by_likelihood=table["step"] == STEPS[-1])
    styles, datasets = model_styles(table["model"].unique()), table.groupby("dataset", sort=False)
    title = "From the paper's ranking to the likelihood's"
    canvas = Canvas.create(title, len(datasets) * _PANEL + 0.3, styles, _WIDTH)
    for row, (dataset, part) in enumerate(datasets):
        steps = [step.replace(" ", "\n", 1) for step in part["step"].unique()]
        for left, column, label in (
            (0.65, "behind", "% above the best"),
            (4.65, "subjects_best", "Subjects best"),
        ):
            axes = canvas.axes(left, 0.25 + row * _PANEL, 3.25, _PANEL - 0.42)
            # No line joins the two scores, as a per cent of one is not a per cent of the other.
            places = pd.factorize(part["step"])[0]
            for (model, _), own in part.assign(place=places).groupby(["model", "by_likelihood"]):
                axes.plot(own["place"], own[column], **styles[str(model)])
            axes.axvline(places[part["by_likelihood"]].min() - 0.5, color=GREY, lw=0.6)
            axes.set_xticks(
                range(len(steps)),
                steps if row == len(datasets) - 1 else [""] * len(steps),
                size=6.5,
            )
            axes.set(title=dataset, ylabel=label)
            axes.yaxis.set_label_coords(-0.11, 0.5)
            if column == "behind":
                # The likelihood's differences are small beside the errors'.
                axes.set_yscale("symlog", linthresh=1, linscale=0.5)
                axes.set_yticks([0, 1, 10, 100], ["0", "1", "10", "100"])
                axes.set_ylim(-0.3, 250)
            else:
                axes.locator_params(axis="y", integer=True)
    return canvas.figure


def write_audit_report(reproduction: Reproduction) -> Path:
    """Write ``report.html`` and ``figures/`` in the reproduction's folder, and return the page."""
    verdict = "All of our numbers agree" if reproduction.matches else "Some of our numbers disagree"
    exempt = reproduction.exempt[["dataset", "subject", "fold", "paper_mse", "test_mse"]]
    replay: list[Block] = [
        "Each model is run at the paper's own parameters, under the published protocol.",
        Table("The paper's numbers and ours", reproduction.checks),
        f"In {len(exempt)} folds the HGF's precision goes negative in the held-out session. "
        "Rounding can decide the error there, so those folds need not agree.",
        Table("Exempt HGF folds", exempt, folded=True),
    ]
    steps = (
        "Each step keeps the changes before it: refitting with our optimiser; scoring every "
        "model and dataset after the same outcome; the models' original equations; wider bounds; "
        "telling no model the range of the task's probabilities; and the held-out likelihood of "
        "the step response in place of the squared error. Right of the line the score is in nats, "
        "most of which no learner can remove, so its per cents are smaller."
    )
    audit: list[Block] = [
        Picture("audit", plot_audit(reproduction), reproduction.audit, steps),
        Note(
            "The size of a step depends on the order of the steps. Khaw's shift by one row is "
            "inferred from the data, so the steps are shown with and without it."
        ),
        Table(
            "The leaders. A lead holds if every other model is ruled out, that is, if p best is "
            "0.025 or less.",
            reproduction.winners.drop(columns=["p_holm", "subjects_excluded"]),
        ),
        Table("Every model at every step", reproduction.audit, folded=True),
    ]
    return write_page(
        reproduction.folder,
        "Reproducing Chung & Meyniel",
        [f"{verdict} with the paper's."],
        [Section("Replay", replay), Section("Audit", audit)],
    )
