"""From the scores of folds to a ranking of models."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

# Errors this close are the same number but for rounding and the optimiser's stopping rule.
TIE_ABSOLUTE = 1e-12
TIE_RELATIVE = 1e-9


def subject_errors(scores: pd.DataFrame) -> pd.DataFrame:
    """CV-MSE over one dataset's scored trials: a row a subject, a column a model.

    An entry is NaN if any of its folds failed, or if the model was not fitted to the subject.
    """
    subject, subjects = pd.factorize(scores["subject"])
    model, models = pd.factorize(scores["model"])
    cell, shape = subject * len(models) + model, (len(subjects), len(models))
    trials = scores["n_test"].to_numpy(float)
    squares = np.where(scores["status"] == "ok", scores["test_mse"] * trials, np.nan)
    total, count = (np.bincount(cell, part, shape[0] * shape[1]) for part in (squares, trials))
    with np.errstate(invalid="ignore"):
        errors = (total / count).reshape(shape)
    return pd.DataFrame(errors, pd.Index(subjects, name="subject"), pd.Index(models, name="model"))


def comparable(errors: pd.DataFrame) -> pd.DataFrame:
    """The models that can be ranked, on the subjects that they have in common.

    If they have none in common, the model with the fewest subjects is left out, and so on.
    """
    while errors.shape[1] and errors.dropna().empty:
        errors = errors.drop(columns=errors.count().idxmin())
    return errors.dropna() if errors.shape[1] else errors.iloc[:0]


def best_models(errors: pd.DataFrame, free_parameters: Mapping[str, int]) -> pd.Series:
    """Each subject's best model. A tie goes to the one with fewer parameters, then by name."""
    if errors.empty:
        return pd.Series(index=errors.index, dtype="str")
    simplest_first = errors[sorted(errors, key=lambda name: (free_parameters[name], name))]
    threshold = simplest_first.min(axis=1) * (1 + TIE_RELATIVE) + TIE_ABSOLUTE
    return simplest_first.le(threshold, axis=0).idxmax(axis=1)


def leaderboard(scores: pd.DataFrame, free_parameters: Mapping[str, int]) -> pd.DataFrame:
    """A row for each dataset and model, best first. A model that cannot be ranked has no error."""
    boards = []
    for dataset, rows in scores.groupby("dataset", sort=False):
        errors = subject_errors(rows)
        common = comparable(errors)
        counts = best_models(common, free_parameters).value_counts()
        ranked = rows[rows["subject"].isin(common.index) & rows["model"].isin(common.columns)]
        board = pd.DataFrame(
            {
                "cv_mse": common.mean(),
                "subjects_best": counts.reindex(errors.columns, fill_value=0),
                "train_mse": ranked.groupby(["model", "subject"])["train_mse"]
                .mean()
                .groupby("model")
                .mean(),
                "free_parameters": pd.Series(free_parameters),
                "subjects_ranked": common.count().reindex(errors.columns, fill_value=0),
                "subjects_excluded": len(errors) - len(common),
                "failed_folds": (rows["status"] != "ok").groupby(rows["model"]).sum(),
            },
            index=errors.columns,
        ).reset_index()
        board.insert(0, "dataset", dataset)
        boards.append(board.sort_values(["cv_mse", "free_parameters", "model"]))
    return pd.concat(boards, ignore_index=True)
