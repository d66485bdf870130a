"""Comparing models by their cross-validated error."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from problearn.analysis.inference import ALPHA, bootstrap_intervals, holm, over_subjects
from problearn.analysis.inputs import Unavailable, ranked_errors
from problearn.runs.ranking import TIE_ABSOLUTE, TIE_RELATIVE, best_models, comparable
from problearn.runs.results import Run


def error_difference(errors: np.ndarray, others: np.ndarray) -> np.ndarray:
    """``errors - others``, but 0 where they tie, so that rounding is never significant."""
    tied = np.abs(errors - others) <= np.minimum(errors, others) * TIE_RELATIVE + TIE_ABSOLUTE
    return np.where(tied, 0.0, errors - others)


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
    errors = comparable(errors)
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
        The other models that it does not beat significantly, best first.
    p_holm
        Its corrected p-value against each other model, best first. NaN with one subject.
    """

    best: str
    tied: tuple[str, ...]
    p_holm: Mapping[str, float]

    @property
    def winner(self) -> str | None:
        """The best model if it has rivals and beats them all; otherwise None."""
        return self.best if self.p_holm and not self.tied else None


def winner_lead(errors: pd.DataFrame, free_parameters: Mapping[str, int] | None = None) -> Lead:
    """Test whether the model with the lowest mean error beats every other.

    The leader is chosen by the same data that test it, so the correction covers all pairs of
    models and not only its own.

    Parameters
    ----------
    errors
        CV-MSE with a row a subject and a column a model. NaN marks a failed fit.
    free_parameters
        Each model's count, which settles a tie in the mean error.

    Examples
    --------
    >>> errors = pd.DataFrame({"a": [1.0, 2.0, 3.0], "b": [2.0, 3.1, 3.9], "c": [1.0, 2.5, 2.9]})
    >>> lead = winner_lead(errors)
    >>> lead.best, lead.tied, lead.winner
    ('a', ('c',), None)
    """
    errors = comparable(errors)
    if errors.empty:
        raise Unavailable("No model was fitted successfully to any subject.")
    means = errors.mean().sort_values(kind="stable")
    best = best_models(means.to_frame().T, free_parameters or dict.fromkeys(errors, 0)).iloc[0]
    p_holm = dict.fromkeys(means.index.drop(best), np.nan)
    if p_holm and len(errors) > 1:
        tests = pairwise_tests(errors[[best, *p_holm]])
        p_holm = tests[tests["model"] == best].set_index("other")["p_holm"].to_dict()
    return Lead(best, tuple(name for name, p in p_holm.items() if not p < ALPHA), p_holm)


def model_comparison(run: Run, dataset: str) -> pd.DataFrame:
    """One dataset's leaderboard, with intervals and tests.

    Returns
    -------
    DataFrame
        The rows of `Run.leaderboard`, with the bootstrap interval ``low, high`` of the CV-MSE,
        ``share_best``, ``p_holm`` against the best model, and ``summed_mse``: the sum over a
        subject's folds, averaged over subjects, which is the scale that Chung & Meyniel print.
    """
    errors = ranked_errors(run, dataset)
    board = run.leaderboard[run.leaderboard["dataset"] == dataset].drop(columns="dataset")
    scores = run.scores[
        (run.scores["dataset"] == dataset) & run.scores["subject"].isin(errors.index)
    ]
    summed = scores.groupby("model")["test_mse"].sum()[errors.columns] / len(errors)
    return (
        board.join(bootstrap_intervals(errors, run.settings.seed), on="model")
        .assign(
            share_best=board["subjects_best"] / len(errors),
            p_holm=board["model"].map(winner_lead(errors, run.free_parameters).p_holm),
            summed_mse=board["model"].map(summed),
        )
        .reset_index(drop=True)
    )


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
