"""A run's stored fits as the columns of its tables."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from problearn.data.dataset import Dataset
from problearn.fitting.subject_fit import HALVES
from problearn.runs.columns import Columns, rows_where
from problearn.runs.storage.model_records import variation_of
from problearn.runs.storage.store import Store


class ModelRows(NamedTuple):
    """One model's rows on one dataset. A table takes the columns that its score has."""

    folds: Columns
    parameters: Columns
    halves: Columns


def model_rows(
    store: Store,
    dataset: Dataset,
    digests: Sequence[str],
    model: str,
    model_record: Mapping[str, Any],
    key: str = "key",
) -> ModelRows:
    """The fits under one of the keys in the model's record."""
    found = [store.fit(model_record[key], digest, predictions=False) for digest in digests]
    fitted = np.flatnonzero([fit is not None for fit in found])
    fits = [fit for fit in found if fit]
    subjects = np.array(dataset.subjects, object)[fitted]
    names, conditions = np.array(variation_of(model_record).fitted, object).reshape(-1, 2).T
    had = _conditions_had(dataset, list(conditions))[fitted]

    def labels(counts: Sequence[int]) -> Columns:
        return {
            "dataset": np.array([dataset.name], object).repeat(sum(counts)),
            "model": np.array([model], object).repeat(sum(counts)),
            "subject": subjects.repeat(counts),
        }

    def parameters(column: str, first: int, values: list[np.ndarray]) -> Columns:
        numbers = np.concatenate([np.arange(first, first + len(each)) for each in values])
        columns = labels([each.size for each in values]) | {
            column: np.repeat(numbers, len(names)),
            "condition": np.tile(conditions, len(numbers)),
            "parameter": np.tile(names, len(numbers)),
            "value": np.concatenate(values).ravel(),
        }
        if model_record.get("response") and column == "fold":
            ends = np.full((2, len(columns["fold"])), np.nan)
            ends[:, columns["fold"] == 0] = np.hstack([fit.intervals for fit in fits])
            columns["low"], columns["high"] = ends
        return rows_where(columns, had.repeat([len(each) for each in values], axis=0).ravel())

    unit, folds = (
        "loss" if model_record.get("response") else "mse",
        [len(fit.test_loss) for fit in fits],
    )
    scores = {
        "fold": np.concatenate([np.arange(1, count + 1) for count in folds]),
        f"train_{unit}": np.concatenate([fit.train_loss[1 : -len(HALVES)] for fit in fits]),
        f"test_{unit}": np.concatenate([fit.test_loss for fit in fits]),
        "n_test": np.concatenate([fit.n_test for fit in fits]),
        "status": np.array([status for fit in fits for status in fit.statuses], object),
    }
    return ModelRows(
        labels(folds) | scores,
        parameters("fold", 0, [fit.parameters[: -len(HALVES)] for fit in fits]),
        parameters("half", HALVES[0], [fit.parameters[-len(HALVES) :] for fit in fits]),
    )


def _conditions_had(dataset: Dataset, conditions: Sequence[str]) -> np.ndarray:
    """Whether each subject responded in each condition, of which "" stands for any."""
    had = np.ones((len(dataset.subjects), len(conditions)), bool)
    if any(conditions) and (labels := dataset.labels("condition")):
        answered = ~np.isnan(dataset.responses)
        seen = np.zeros((len(had), len(labels.names)), bool)
        seen[dataset.subject_of_trial()[answered], labels.codes[answered]] = True
        for place, condition in enumerate(conditions):
            had[:, place] = seen[:, labels.names.index(condition)] if condition else True
    return had
