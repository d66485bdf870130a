"""A run's stored fits as tables."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from problearn.data.dataset import Dataset
from problearn.fitting.subject_fit import HALVES, SubjectFit
from problearn.runs.storage.model_records import variation_of
from problearn.runs.storage.store import Store


class Tables(NamedTuple):
    """One model's rows on one dataset, with the columns of its score."""

    folds: pd.DataFrame
    parameters: pd.DataFrame
    halves: pd.DataFrame


def model_tables(
    store: Store,
    dataset: Dataset,
    digests: Sequence[str],
    model: str,
    entry: Mapping[str, Any],
    key: str = "key",
) -> Tables:
    """The fits under one of the entry's keys."""
    found = [store.fit(entry[key], digest, predictions=False) for digest in digests]
    fitted = np.flatnonzero([fit is not None for fit in found])
    fits: list[SubjectFit] = [fit for fit in found if fit]
    labels = pd.Index(dataset.subjects, dtype="str")[fitted]
    by_likelihood, unit = (True, "loss") if entry.get("response") else (False, "mse")
    variation = variation_of(entry)
    names, conditions = (
        pd.Index([each[side] for each in variation.fitted], dtype="str") for side in (0, 1)
    )
    had = _conditions_had(dataset, list(conditions))[fitted]

    def frame(counts: np.ndarray, **columns: Any) -> pd.DataFrame:
        named = {"dataset": dataset.name, "model": model}
        same = {key: pd.Index([name]).repeat(counts.sum()) for key, name in named.items()}
        return pd.DataFrame({**same, "subject": labels.repeat(counts), **columns}, copy=False)

    def parameters(column: str, first: int, rows: list[np.ndarray]) -> pd.DataFrame:
        numbers = np.concatenate([np.arange(first, first + len(each)) for each in rows])
        place = np.tile(np.arange(len(names)), len(numbers))
        table = frame(
            np.array([each.size for each in rows]),
            **{column: np.repeat(numbers, len(names))},
            **({"condition": conditions.take(place)} if by_likelihood else {}),
            parameter=names.take(place),
            value=np.concatenate(rows).ravel(),
        )
        if by_likelihood and column == "fold":
            ends = np.full((2, len(table)), np.nan)
            ends[:, table["fold"] == 0] = np.hstack([fit.intervals for fit in fits])
            table["low"], table["high"] = ends
        wanted = np.repeat(had, [len(each) for each in rows], axis=0).ravel()
        return table if wanted.all() else table[wanted]

    folds = np.array([len(fit.test_loss) for fit in fits])
    losses = {
        f"train_{unit}": np.concatenate([fit.train_loss[1 : -len(HALVES)] for fit in fits]),
        f"test_{unit}": np.concatenate([fit.test_loss for fit in fits]),
    }
    return Tables(
        frame(
            folds,
            fold=np.concatenate([np.arange(1, count + 1) for count in folds]),
            **losses,
            n_test=np.concatenate([fit.n_test for fit in fits]),
            status=[status for fit in fits for status in fit.statuses],
        ),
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
