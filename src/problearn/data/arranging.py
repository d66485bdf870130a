"""Arranging trials as a Dataset holds them."""

from dataclasses import replace
from typing import Any

import numpy as np

from problearn.data.dataset import Dataset


def _numbered(count: int) -> tuple[str, ...]:
    return tuple(str(number) for number in range(1, count + 1))


def regular_dataset(
    name: str, outcome: np.ndarray, estimate: np.ndarray, probability: np.ndarray, **fields: Any
) -> Dataset:
    """A Dataset from arrays of shape (subjects, sessions, trials), all numbered from 1."""
    subjects, sessions, trials = outcome.shape

    def flat(values: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(values, dtype=np.float64).ravel()

    return Dataset(
        name=name,
        subjects=_numbered(subjects),
        sessions=_numbered(sessions) * subjects,
        subject_offsets=np.arange(subjects + 1, dtype=np.int64) * sessions,
        session_offsets=np.arange(subjects * sessions + 1, dtype=np.int64) * trials,
        trial=np.tile(np.arange(1, trials + 1, dtype=np.int64), subjects * sessions),
        outcome=flat(outcome),
        estimate=flat(estimate),
        true_probability=flat(probability),
        **fields,
    )


def reports_after_outcomes(data: Dataset) -> Dataset:
    """Move reports that were given before their row's outcome up to the outcome they followed."""
    streams, order = data.streams
    shifted, estimate = np.roll(streams.estimate, -1), np.empty_like(data.estimate)
    shifted[streams.session_offsets[1:] - 1] = np.nan
    estimate[order] = shifted
    return replace(data, estimate=estimate)
