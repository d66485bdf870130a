"""Comparing models by their held-out scores."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from problearn.analysis.inference import holm, mean_intervals, over_subjects
from problearn.analysis.inputs import Unavailable, ranked_errors
from problearn.runs import ranking
from problearn.runs.results import Run


def error_difference(errors: np.ndarray, others: np.ndarray) -> np.ndarray:
    """``errors - others``, but 0 where they tie, so that rounding is never significant."""
    return np.where(ranking.tied(errors, others), 0.0, errors - others)


def pairwise_tests(errors: pd.DataFrame) -> pd.DataFrame:
    """Paired t-tests between all pairs of models, on the subjects that they have in common.

    Parameters
    ----------
    errors
        CV-MSE with a row a subject and a column a model, as from `Run.subject_errors`.

    Returns
    -------
    DataFrame
        A row a pair: ``model, other, subjects, difference, sem, low, high, t, p, p_holm``. The
        difference is model less other, and Holm's correction covers all the pairs.
    """
    errors = ranking.comparable(errors)
    if errors.shape[1] < 2:
        raise Unavailable("Comparing models needs at least two that were fitted successfully.")
    if len(errors) < 2:
        raise Unavailable("A test over subjects needs at least two subjects.")
    first, second = np.triu_indices(errors.shape[1], 1)
    table = errors.to_numpy()
    tests = over_subjects(pd.DataFrame(error_difference(table[:, first], table[:, second])))
    tests.insert(0, "model", errors.columns[first])
    tests.insert(1, "other", errors.columns[second])
    return tests.rename(columns={"mean": "difference"}).assign(p_holm=holm(tests["p"]))


@dataclass(frozen=True)
class Lead:
    """How the model with the lowest mean error stands against the rest.

    Attributes
    ----------
    best
        The model with the lowest mean error.
    tied
        The other models that are not ruled out, best first.
    p_holm
        The paired t-test of `best` against each other model, corrected over all pairs as in
        `pairwise_tests`. NaN with one subject. It does not decide `tied`.
    p_best
        For each other model, the p-value of the hypothesis that none is better than it. At 0.025
        or below, the model is ruled out.
    """

    best: str
    tied: tuple[str, ...]
    p_holm: Mapping[str, float]
    p_best: Mapping[str, float]

    @property
    def winner(self) -> str | None:
        """The best model if it has rivals and all are ruled out; otherwise None."""
        return self.best if self.p_best and not self.tied else None


def _p_holm_against_first(errors: pd.DataFrame) -> dict[str, float]:
    if min(errors.shape) < 2:
        return dict.fromkeys(errors.columns[1:], np.nan)
    tests = pairwise_tests(errors)
    return tests[tests["model"] == errors.columns[0]].set_index("other")["p_holm"].to_dict()


def winner_lead(
    errors: pd.DataFrame, free_parameters: Mapping[str, int] | None = None, score: str = "mse"
) -> Lead:
    """Find the model with the lowest mean error, and those that cannot be ruled out beside it.

    Together they hold the best model about 95% of the time. With fewer than six subjects, none can
    be ruled out.

    Parameters
    ----------
    errors
        Held-out scores with a row a subject and a column a model. NaN marks a failed fit.
    free_parameters
        Each model's count, which settles a tie in the mean error.
    score
        "mse" compares a subject's errors by their ratio, and "likelihood" by their difference.

    Examples
    --------
    >>> a = np.arange(1.0, 9.0)
    >>> lead = winner_lead(pd.DataFrame({"a": a, "b": a + 1, "c": a + [0.3, -0.2] * 4}))
    >>> lead.best, lead.tied, lead.winner
    ('a', ('c',), None)
    """
    errors = ranking.comparable(errors)
    if errors.empty:
        raise Unavailable("No model was fitted successfully to any subject.")
    errors = errors[ranking.best_first(errors, free_parameters or dict.fromkeys(errors, 0))]
    p_best = ranking.p_best(errors, score).iloc[1:]
    tied = tuple(p_best.index[p_best > ranking.RULED_OUT_LEVEL])
    return Lead(errors.columns[0], tied, _p_holm_against_first(errors), p_best.to_dict())


def behind_first(errors: pd.DataFrame, score: str) -> pd.DataFrame:
    """How far each model is behind the first column's, subject by subject.

    Returns
    -------
    DataFrame
        A row a model: ``behind`` with its 95% interval ``behind_low, behind_high``, and
        ``subjects_behind``. For the likelihood it is the mean difference in nats a response, and
        for the MSE the geometric mean of the ratio, less 1.
    """
    values = ranking.on_test_scale(errors, score)
    gaps = values.sub(values.iloc[:, 0], axis=0)
    table = mean_intervals(gaps).set_axis(["behind", "behind_low", "behind_high"], axis=1)
    if ranking.score_named(score).by_ratio:
        with np.errstate(over="ignore"):
            table = np.expm1(table)
    return table.assign(subjects_behind=(gaps > 0).sum())


def model_comparison(run: Run, dataset: str, score: str = "mse") -> pd.DataFrame:
    """One dataset's ranking by "mse" or "likelihood", with intervals.

    Returns
    -------
    DataFrame
        The rows of `Run.leaderboard` or `Run.learners`, with the 95% interval ``low, high`` of the
        mean score, ``share_best``, and the paired difference from the best model:
        ``behind, behind_low, behind_high``, in nats a response or as a share of its MSE, and the
        count ``subjects_behind``. ``p_holm`` is as in `Lead`. For "mse", ``summed_mse`` is the sum
        over a subject's folds, averaged over subjects: the scale that Chung & Meyniel print.
    """
    errors, board = ranked_errors(run, dataset, score), run.board(dataset, score)
    intervals = mean_intervals(errors, positive=score == "mse")[["low", "high"]]
    table = board.join(intervals.join(behind_first(errors, score)), on="model").assign(
        share_best=board["subjects_best"] / len(errors),
        p_holm=board["model"].map(_p_holm_against_first(errors)).astype(float),
    )
    if score == "mse":
        folds = run.scores
        folds = folds[(folds["dataset"] == dataset) & folds["subject"].isin(errors.index)]
        summed = folds.groupby("model")["test_mse"].sum()[errors.columns] / len(errors)
        table["summed_mse"] = board["model"].map(summed)
    return table.astype({"subjects_behind": "Int64"})


def factorial_comparison(run: Run, dataset: str) -> pd.DataFrame:
    """Cross learners with response stages, to tell good learning from good reporting.

    Returns
    -------
    DataFrame
        A row a model: ``model, learner, stages, cv_mse``; ``change``, its CV-MSE relative to the
        same learner without stages, less 1, with that pair's ``p_holm`` from `pairwise_tests`;
        and ``standing`` among the learners with the same stages, by `winner_lead`: "wins",
        "ties", "loses", or "" if there is no test.
    """
    errors = ranked_errors(run, dataset)
    models = [run.models[name] for name in errors]
    if not any(model.stages for model in models):
        raise Unavailable("No ranked model has a response stage, as hmm+llo+lag does.")
    means = errors.mean()
    table = pd.DataFrame(
        {
            "learner": [model.learner for model in models],
            "stages": ["+".join(model.stages) for model in models],
            "cv_mse": means,
            "p_holm": np.nan,
            "standing": "",
        }
    ).rename_axis("model")
    plain = table["learner"].map({m.learner: m.name for m in models if not m.stages})
    plain = plain.where(table["stages"] != "")
    table.insert(3, "change", means / plain.map(means.where(means > 0)) - 1)
    if min(errors.shape) > 1:
        tests = pairwise_tests(errors)
        p_of = {frozenset(pair): p for *pair, p in tests[["model", "other", "p_holm"]].to_numpy()}
        table["p_holm"] = [p_of.get(frozenset(pair), np.nan) for pair in plain.items()]
        for names in table.groupby("stages").groups.values():
            if len(names) > 1:
                lead = winner_lead(errors[names], run.free_parameters)
                table.loc[names, "standing"] = "loses"
                table.loc[[lead.best, *lead.tied], "standing"] = "wins" if lead.winner else "ties"
    return table.reset_index()
