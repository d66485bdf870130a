"""From the scores of folds to a ranking of models."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from problearn.errors import InputError
from problearn.runs.ruling_out import p_none_better

# Errors this close are the same number but for rounding and the optimiser's stopping rule.
TIE_ABSOLUTE = 1e-12
TIE_RELATIVE = 1e-9
#: The share of subjects that failed fits may cost the ranking before a model is set aside.
MOST_EXCLUDED = 0.2
#: One-sided, because either of two equal models could be the one that is ruled out.
RULED_OUT_LEVEL = 0.025
#: With fewer subjects, even a model that loses in every one has p above that level.
FEWEST_TO_RULE_OUT = 6


@dataclass(frozen=True)
class Score:
    """A way to score models. Lower is better.

    Attributes
    ----------
    unit
        What its columns are called after ``train_``, ``test_`` and ``cv_``.
    by_ratio
        Whether two models are compared by the ratio of a subject's errors, not the difference.
    unseen_skew
        A small cohort often has none of the few subjects whom a model suits far better than its
        rivals do. So tests take differences to be this much more skewed than they look.
    """

    unit: str
    by_ratio: bool
    unseen_skew: float = 0.0

    @property
    def column(self) -> str:
        """The name of the mean over subjects."""
        return f"cv_{self.unit}"


SCORES = {
    "likelihood": Score("loss", by_ratio=False, unseen_skew=1.25),
    "mse": Score("mse", by_ratio=True),
}


def score_named(name: str) -> Score:
    """The score, or an `InputError` that lists the choices."""
    if name not in SCORES:
        raise InputError(f"The score cannot be {name!r}. Use {' or '.join(SCORES)}.")
    return SCORES[name]


def subject_errors(scores: pd.DataFrame, score: str = "mse") -> pd.DataFrame:
    """The held-out score over one dataset's scored trials: a row a subject, a column a model.

    An entry is NaN if any of its folds failed, or if the model was not fitted to the subject.
    """
    subject, subjects = pd.factorize(scores["subject"])
    model, models = pd.factorize(scores["model"])
    cell, shape = subject * len(models) + model, (len(subjects), len(models))
    trials = scores["n_test"].to_numpy(float)
    means = scores[f"test_{score_named(score).unit}"].to_numpy(float)
    sums = np.where(scores["status"] == "ok", means * trials, np.nan)
    total, count = (np.bincount(cell, part, shape[0] * shape[1]) for part in (sums, trials))
    with np.errstate(invalid="ignore"):
        errors = (total / count).reshape(shape)
    return pd.DataFrame(errors, pd.Index(subjects, name="subject"), pd.Index(models, name="model"))


def comparable(errors: pd.DataFrame) -> pd.DataFrame:
    """The models that can be ranked, on the subjects that they have in common.

    While that would cost more than one subject and more than a fifth of them, the model with the
    fewest subjects is set aside.
    """
    while errors.shape[1]:
        fitted, common = len(errors.dropna(how="all")), errors.dropna()
        if len(common) and fitted - len(common) <= max(1, MOST_EXCLUDED * fitted):
            return common
        errors = errors.drop(columns=errors.count().idxmin())
    return errors.iloc[:0]


def tied(errors: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Where two arrays of errors differ by no more than rounding."""
    smaller = np.minimum(np.abs(errors), np.abs(others))
    return np.abs(errors - others) <= smaller * TIE_RELATIVE + TIE_ABSOLUTE


def levelled(errors: pd.DataFrame) -> pd.DataFrame:
    """The errors, with those of a subject that tie made equal, so that rounding decides nothing."""
    order = np.argsort(errors.to_numpy(float), axis=1)
    ranked = np.take_along_axis(errors.to_numpy(float), order, axis=1)
    for place in range(1, ranked.shape[1]):
        lower, own = ranked[:, place - 1], ranked[:, place]
        ranked[:, place] = np.where(tied(lower, own), lower, own)
    values = np.take_along_axis(ranked, np.argsort(order, axis=1), axis=1)
    return pd.DataFrame(values, errors.index, errors.columns)


def _simplest_first(models: pd.Index, free_parameters: Mapping[str, int]) -> list[str]:
    return sorted(models, key=lambda name: (free_parameters[name], name))


def best_models(errors: pd.DataFrame, free_parameters: Mapping[str, int]) -> pd.Series:
    """Each subject's best model. A tie goes to the one with fewer parameters, then by name."""
    if errors.empty:
        return pd.Series(index=errors.index, dtype="str")
    return levelled(errors[_simplest_first(errors.columns, free_parameters)]).idxmin(axis=1)


def _mean_errors(errors: pd.DataFrame) -> pd.Series:
    return levelled(errors.mean().to_frame().T).iloc[0]


def best_first(errors: pd.DataFrame, free_parameters: Mapping[str, int]) -> pd.Index:
    """The models by their mean errors. Ties are settled as in `best_models`."""
    means = _mean_errors(errors[_simplest_first(errors.columns, free_parameters)])
    return means.sort_values(kind="stable").index


def on_test_scale(errors: pd.DataFrame, score: str) -> pd.DataFrame:
    """The errors in the units whose differences are tested: nats, or the logarithm of the MSE."""
    errors = levelled(errors)
    return np.log(errors.clip(lower=TIE_ABSOLUTE)) if score_named(score).by_ratio else errors


def p_best(errors: pd.DataFrame, score: str) -> pd.Series:
    """For each model, the p-value of the hypothesis that no other is better.

    The model with the lowest mean error has p = 1. `errors` is as from `comparable`.
    """
    if errors.empty:
        return pd.Series(index=errors.columns, dtype=float)
    losses = on_test_scale(errors.sort_index(), score).to_numpy()
    p = pd.Series(p_none_better(losses, score_named(score).unseen_skew), errors.columns)
    means = _mean_errors(errors)
    return p.mask(means == means.min(), 1.0)


def leaderboard(
    scores: pd.DataFrame, free_parameters: Mapping[str, int], score: str = "mse"
) -> pd.DataFrame:
    """A row for each dataset and model, best first.

    A model that cannot be ranked has no error, and is not ruled out.
    """
    mean, train = score_named(score).column, f"train_{score_named(score).unit}"
    boards = []
    # A score that the run lacks still gives a table with its columns.
    for dataset, rows in scores.groupby("dataset", sort=False) if len(scores) else [("", scores)]:
        errors = subject_errors(rows, score)
        common = comparable(errors)
        counts = best_models(common, free_parameters).value_counts()
        ranked = rows[rows["subject"].isin(common.index) & rows["model"].isin(common.columns)]
        board = pd.DataFrame(
            {
                mean: common.mean(),
                "subjects_best": counts.reindex(errors.columns, fill_value=0),
                train: ranked.groupby(["model", "subject"])[train].mean().groupby("model").mean(),
                "free_parameters": pd.Series(free_parameters, dtype=int),
                "subjects_ranked": common.count().reindex(errors.columns, fill_value=0),
                "subjects_excluded": len(errors) - len(common),
                "failed_folds": (rows["status"] != "ok").groupby(rows["model"]).sum(),
                "ruled_out": p_best(common, score).reindex(errors.columns) <= RULED_OUT_LEVEL,
            },
            index=errors.columns,
        )
        order = best_first(common.reindex(columns=errors.columns), free_parameters)
        board = board.loc[order].reset_index()
        board.insert(0, "dataset", dataset)
        boards.append(board)
    return pd.concat(boards, ignore_index=True)
