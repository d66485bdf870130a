"""The table that ranks a run's models on each dataset."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from problearn.runs import ranking
from problearn.runs.columns import Columns, columns_of, rows_where, stacked

_COUNTS = "free_parameters subjects_ranked subjects_excluded failed_folds"
_COLUMNS = {
    "mse": f"dataset model cv_mse subjects_best train_mse {_COUNTS} ruled_out",
    "likelihood": f"dataset model cv_loss subjects_best ruled_out train_loss {_COUNTS}",
}


def leaderboard(
    scores: pd.DataFrame, free_parameters: Mapping[str, Mapping[str, int]], score: str
) -> pd.DataFrame:
    """A row for each dataset and model, best first. `free_parameters` is by dataset and model.

    A model that cannot be ranked has no error, and is not ruled out.
    """
    folds = columns_of(scores)
    boards = [
        _board(name, rows_where(folds, folds["dataset"] == name), free_parameters[name], score)
        for name in dict.fromkeys(folds["dataset"])
    ]
    # A score that the run lacks still gives a table with its columns.
    return stacked(boards or [_board("", folds, {}, score)], _COLUMNS[score].split())


def _board(dataset: str, folds: Columns, free_parameters: Mapping[str, int], score: str) -> Columns:
    unit = ranking.score_named(score).unit
    (subject, subjects), (model, models) = map(pd.factorize, (folds["subject"], folds["model"]))
    errors = ranking.error_table(subject, model, folds, score)
    common, ranked = ranking.comparable_places(errors)
    mean, train, p = np.full((3, len(models)), np.nan)
    best, subjects_ranked = np.zeros((2, len(models)), np.int64)
    if len(ranked):
        mean[ranked] = [errors[common, place].mean() for place in ranked]
        by_label = np.ix_(common[np.argsort(subjects[common])], ranked)
        p[ranked] = ranking.p_values(errors[by_label], score)
        places = ranking.places_in_order(errors[by_label], models[ranked], free_parameters)
        best[ranked] = np.bincount(places[:, 0], minlength=len(ranked))
        subjects_ranked[ranked] = len(common)
        own = np.isin(subject, common) & np.isin(model, ranked)
        alphabetical = _ranks(models)[model[own]] * len(subjects) + _ranks(subjects)[subject[own]]
        by_subject = pd.Series(folds[f"train_{unit}"][own]).groupby(alphabetical).mean()
        by_model = by_subject.groupby(np.arange(len(ranked)).repeat(len(common))).mean()
        train[ranked] = by_model.to_numpy()[_ranks(models[ranked])]
    board = {
        "dataset": np.full(len(models), dataset, object),
        "model": models,
        f"cv_{unit}": mean,
        "subjects_best": best,
        "ruled_out": p <= ranking.RULED_OUT_LEVEL,
        f"train_{unit}": train,
        "free_parameters": np.array([free_parameters[name] for name in models], np.int64),
        "subjects_ranked": subjects_ranked,
        "subjects_excluded": np.full(len(models), len(subjects) - len(common)),
        "failed_folds": np.bincount(model[folds["status"] != "ok"], minlength=len(models)),
    }
    return rows_where(board, ranking.places_in_order(mean, models, free_parameters))


def _ranks(labels: np.ndarray) -> np.ndarray:
    return np.argsort(np.argsort(labels))
