"""From the scores of folds to a ranking of models."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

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


def error_table(
    subject: np.ndarray, model: np.ndarray, folds: Mapping[str, Any], score: str
) -> np.ndarray:
    """`subject_errors` as an array, given the row and the column that each fold belongs to."""
    shape = subject.max(initial=-1) + 1, model.max(initial=-1) + 1
    cell, trials = subject * shape[1] + model, np.asarray(folds["n_test"], float)
    means = np.asarray(folds[f"test_{score_named(score).unit}"], float)
    sums = np.where(folds["status"] == "ok", means * trials, np.nan)
    total, count = (np.bincount(cell, part, shape[0] * shape[1]) for part in (sums, trials))
    with np.errstate(invalid="ignore"):
        return (total / count).reshape(shape)


def subject_errors(scores: pd.DataFrame, score: str = "mse") -> pd.DataFrame:
    """The held-out score over one dataset's scored trials: a row a subject, a column a model.

    An entry is NaN if any of its folds failed, or if the model was not fitted to the subject.
    """
    subject, subjects = pd.factorize(scores["subject"])
    model, models = pd.factorize(scores["model"])
    errors = error_table(subject, model, scores, score)
    return pd.DataFrame(errors, pd.Index(subjects, name="subject"), pd.Index(models, name="model"))


def comparable(errors: pd.DataFrame) -> pd.DataFrame:
    """The models that can be ranked, on the subjects that they have in common."""
    return errors.iloc[comparable_places(errors.to_numpy(float))]


def comparable_places(errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and the columns that can be ranked.

    While keeping only the subjects that all models have would cost more than one subject and more
    than a fifth of them, the model with the fewest subjects is set aside.
    """
    models = np.arange(errors.shape[1])
    while len(models):
        known = ~np.isnan(errors[:, models])
        fitted, common = known.any(axis=1).sum(), np.flatnonzero(known.all(axis=1))
        if len(common) and fitted - len(common) <= max(1, MOST_EXCLUDED * fitted):
            return common, models
        models = np.delete(models, known.sum(axis=0).argmin())
    return np.empty(0, int), models


def tied(errors: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Where two arrays of errors differ by no more than rounding."""
    smaller = np.minimum(np.abs(errors), np.abs(others))
    return np.abs(errors - others) <= smaller * TIE_RELATIVE + TIE_ABSOLUTE


def _levelled(errors: np.ndarray) -> np.ndarray:
    order = np.argsort(errors, axis=-1)
    ranked = np.take_along_axis(errors, order, axis=-1)
    for place in range(1, ranked.shape[-1]):
        lower, own = ranked[..., place - 1], ranked[..., place]
        ranked[..., place] = np.where(tied(lower, own), lower, own)
    return np.take_along_axis(ranked, np.argsort(order, axis=-1), axis=-1)


def levelled(errors: pd.DataFrame) -> pd.DataFrame:
    """The errors, with those of a subject that tie made equal, so that rounding decides nothing."""
    return pd.DataFrame(_levelled(errors.to_numpy(float)), errors.index, errors.columns)


def places_in_order(
    errors: np.ndarray, models: Iterable[str], free_parameters: Mapping[str, int]
) -> np.ndarray:
    """The models' places along the last axis, from the lowest error up, with NaN last.

    A tie goes to the model with fewer parameters, then by name.
    """
    keys = [(free_parameters[name], name) for name in models]
    simplest_first = np.array(sorted(range(len(keys)), key=keys.__getitem__), int)
    return simplest_first[np.argsort(_levelled(errors[..., simplest_first]), kind="stable")]


def best_models(errors: pd.DataFrame, free_parameters: Mapping[str, int]) -> pd.Series:
    """Each subject's best model. `errors` is as from `comparable`."""
    if errors.empty:
        return pd.Series(index=errors.index, dtype="str")
    places = places_in_order(errors.to_numpy(float), errors.columns, free_parameters)
    return pd.Series(errors.columns[places[:, 0]].array, errors.index)


def best_first(errors: pd.DataFrame, free_parameters: Mapping[str, int]) -> pd.Index:
    """The models by their mean errors."""
    means = errors.mean().to_numpy(float)
    return errors.columns[places_in_order(means, errors.columns, free_parameters)]


def _on_test_scale(errors: np.ndarray, score: str) -> np.ndarray:
    errors = _levelled(errors)
    return np.log(errors.clip(min=TIE_ABSOLUTE)) if score_named(score).by_ratio else errors


def on_test_scale(errors: pd.DataFrame, score: str) -> pd.DataFrame:
    """The errors in the units whose differences are tested: nats, or the logarithm of the MSE."""
    return pd.DataFrame(_on_test_scale(errors.to_numpy(float), score), errors.index, errors.columns)


def p_values(errors: np.ndarray, score: str) -> np.ndarray:
    """`p_best` of an array whose subjects are in the order of their labels."""
    means = _levelled(errors.mean(axis=0))
    if (best := means == means.min()).all():
        return np.ones(len(means))
    # The layout in memory decides how sums are rounded.
    losses = np.asfortranarray(_on_test_scale(errors, score))
    p = p_none_better(losses, score_named(score).unseen_skew)
    return np.where(best, 1.0, p)


def p_best(errors: pd.DataFrame, score: str) -> pd.Series:
    """For each model, the p-value of the hypothesis that no other is better.

    The model with the lowest mean error has p = 1. `errors` is as from `comparable`.
    """
    if errors.empty:
        return pd.Series(index=errors.columns, dtype=float)
    return pd.Series(p_values(errors.sort_index().to_numpy(float), score), errors.columns)
