"""Learners over several datasets, on a scale that ratings and choices share."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from problearn.analysis.inference import mean_intervals, over_subjects, ratio_intervals
from problearn.analysis.inputs import NO_LEARNING, Unavailable, ranked_errors
from problearn.runs.ranking import levelled
from problearn.runs.results import Run

_SCORE = "likelihood"
_SHARE = ["share", "low", "high"]


@dataclass(frozen=True, eq=False, repr=False)
class Standings:
    """How much of the gap between no learning and the best model each learner explains.

    Attributes
    ----------
    run
        The run that they come from.
    overall
        ``model, share, low, high, least, datasets_led, datasets_ruled_out``, best first: the mean
        of its shares with a 95% interval, and the smallest of them. Datasets count equally, and are
        taken as fixed. A model that some dataset could not rank has no mean.
    shares
        ``dataset, model, share, low, high, rank, ruled_out, cv_loss``. The leader's share is 1.
    datasets
        ``dataset, responses, subjects, leader, gap, low, high``: the gap is in nats a response.
    generality
        ``dataset, chosen, share, low, high, rank, ruled_out, leader``: how the model with the best
        mean share in the other datasets does in this one. ``same_study`` names those of them with
        this one's citation, and ``chosen_without_them`` is the choice when they too are left out.
    left_out
        For each of the run's datasets that has no shares, the reason.
    """

    run: Run
    overall: pd.DataFrame
    shares: pd.DataFrame
    datasets: pd.DataFrame
    generality: pd.DataFrame
    left_out: Mapping[str, str]

    def __repr__(self) -> str:
        return f"<Standings of {len(self.overall)} models on {', '.join(self.datasets['dataset'])}>"

    @property
    def folder(self) -> Path:
        """Where their page is written, apart from the run's own."""
        return self.run.folder / "standings"

    def wide(self, column: str = "share") -> pd.DataFrame:
        """A column of `shares` with a row a model, best first, and a column a dataset."""
        table = self.shares.pivot(index="model", columns="dataset", values=column)
        return table.loc[self.overall["model"], self.datasets["dataset"]]


def standings(run: Run) -> Standings:
    """Rank a run's models over all of its datasets, by held-out likelihood.

    No learning is the model ``constant``: a fixed belief, with the same response model as the
    learners. A share is a model's gain over it, divided by the gain of the dataset's leader.

    Raises
    ------
    Unavailable
        If no dataset has likelihood fits of ``constant`` and of a learner that clearly beats it.
    """
    gains, left_out = {}, {}
    for name in run.datasets:
        try:
            gains[name] = _gains(run, name)
        except Unavailable as reason:
            left_out[name] = str(reason)
    if not gains:
        reasons = " ".join(dict.fromkeys(left_out.values()))
        raise Unavailable(f"No dataset of this run has standings. {reasons}")
    shares = pd.concat([_shares(run, name, own) for name, own in gains.items()], ignore_index=True)
    datasets = pd.DataFrame(_gap(run, name, own) for name, own in gains.items())
    return Standings(run, _overall(shares), shares, datasets, _generality(run, shares), left_out)


def _gains(run: Run, dataset: str) -> pd.DataFrame:
    """Nats a response gained over no learning: a row a subject, and the best model first."""
    losses = levelled(ranked_errors(run, dataset, _SCORE))
    if NO_LEARNING not in losses:
        raise Unavailable(
            f"No learning is measured by the model {NO_LEARNING}, which is not ranked here. "
            "Repeat the run with it in --models."
        )
    gains = losses.rsub(losses[NO_LEARNING], axis=0).drop(columns=NO_LEARNING)
    if gains.empty or not over_subjects(gains)["low"].iloc[0] > 0:
        raise Unavailable(f"No learner clearly beats {NO_LEARNING}, so there is no gap to share.")
    return gains


def _shares(run: Run, dataset: str, gains: pd.DataFrame) -> pd.DataFrame:
    board = run.board(dataset, _SCORE).set_index("model").drop(NO_LEARNING)
    table = ratio_intervals(gains, gains.iloc[:, 0]).reindex(board.index)
    table["rank"] = table["share"].rank(method="min", ascending=False).astype("Int64")
    table = table.join(board[["ruled_out", "cv_loss"]]).reset_index()
    table.insert(0, "dataset", dataset)
    return table


def _gap(run: Run, dataset: str, gains: pd.DataFrame) -> dict[str, object]:
    return {
        "dataset": dataset,
        "responses": "choices" if run.datasets[dataset].has_choices else "ratings",
        "subjects": len(gains),
        "leader": gains.columns[0],
        **mean_intervals(gains).iloc[0].rename({"mean": "gap"}),
    }


def _overall(shares: pd.DataFrame) -> pd.DataFrame:
    count = shares["dataset"].nunique()
    by_model = shares.assign(
        squared_margin=(shares["high"] - shares["share"]) ** 2,
        led=shares["rank"].eq(1).fillna(False),
    ).groupby("model", sort=False)
    share = by_model["share"].sum(min_count=count) / count
    # The datasets' subjects are independent, so their margins add in squares.
    margin = np.sqrt(by_model["squared_margin"].sum()) / count
    table = {
        "share": share,
        "low": share - margin,
        "high": share + margin,
        "least": by_model["share"].min(),
        "datasets_led": by_model["led"].sum().astype(int),
        "datasets_ruled_out": by_model["ruled_out"].sum(),
    }
    return pd.DataFrame(table).sort_values("share", ascending=False, kind="stable").reset_index()


def _chosen(shares: pd.DataFrame, without: list[str]) -> str:
    """The model with the best mean share in the rest of the datasets; "" if there is none."""
    rest = shares[~shares["dataset"].isin(without)]
    ranked = _overall(rest).dropna(subset="share")["model"] if len(rest) else []
    return next(iter(ranked), "")


def _generality(run: Run, shares: pd.DataFrame) -> pd.DataFrame:
    citations = {name: run.datasets[name].citation for name in shares["dataset"].unique()}
    rows = []
    for name, own in shares.groupby("dataset", sort=False):
        if not (chosen := _chosen(shares, [name])):
            continue
        same = [each for each, cited in citations.items() if cited and cited == citations[name]]
        others = [each for each in same if each != name]
        rows.append(
            {
                **own.set_index("model").reindex([chosen]).iloc[0],
                "dataset": name,
                "chosen": chosen,
                "leader": own["model"].iloc[0],
                "same_study": ", ".join(others),
                "chosen_without_them": _chosen(shares, same) if others else "",
            }
        )
    columns = ["dataset", "chosen", *_SHARE, "rank", "ruled_out", "leader"]
    table = pd.DataFrame(rows, columns=[*columns, "same_study", "chosen_without_them"])
    return table.astype({"rank": "Int64", "ruled_out": "boolean"}).fillna({"ruled_out": False})
