"""Making a Dataset from arrays, or from other Datasets."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from problearn.data.dataset import Dataset
from problearn.data.labels import concatenated
from problearn.data.offsets import offsets_of


def _numbered(count: int) -> tuple[str, ...]:
    return tuple(str(number) for number in range(1, count + 1))


def regular_dataset(
    name: str, outcome: np.ndarray, estimate: np.ndarray, probability: np.ndarray, **fields: Any
) -> Dataset:
    """A Dataset from arrays of shape (subjects, sessions, trials), all numbered from 1."""
    subjects, sessions, trials = outcome.shape
    return Dataset(
        name=name,
        subjects=_numbered(subjects),
        sessions=_numbered(sessions) * subjects,
        subject_offsets=np.arange(subjects + 1) * sessions,
        session_offsets=np.arange(subjects * sessions + 1) * trials,
        trial=np.tile(np.arange(1, trials + 1), subjects * sessions),
        outcome=outcome.ravel(),
        estimate=estimate.ravel(),
        true_probability=probability.ravel(),
        **fields,
    )


def reports_after_outcomes(data: Dataset) -> Dataset:
    """Move reports that were given before their row's outcome up to the outcome they followed."""
    streams, order = data.streams
    shifted, estimate = np.roll(streams.estimate, -1), np.empty_like(data.estimate)
    shifted[streams.session_offsets[1:] - 1] = np.nan
    estimate[order] = shifted
    return replace(data, estimate=estimate)


def joined(parts: Sequence[Dataset]) -> Dataset:
    """The subjects of several datasets with the same columns, described as the last one is."""

    def labels(field: str) -> tuple[str, ...]:
        return tuple(label for part in parts for label in getattr(part, field))

    def array(field: str) -> np.ndarray:
        return np.concatenate([getattr(part, field) for part in parts])

    def offsets(field: str) -> np.ndarray:
        return offsets_of(np.concatenate([np.diff(getattr(part, field)) for part in parts]))

    last = parts[-1]
    return replace(
        last,
        subjects=labels("subjects"),
        sessions=labels("sessions"),
        subject_offsets=offsets("subject_offsets"),
        session_offsets=offsets("session_offsets"),
        trial=array("trial"),
        outcome=array("outcome"),
        estimate=array("estimate"),
        true_probability=None if last.true_probability is None else array("true_probability"),
        groups=None if last.groups is None else labels("groups"),
        columns={
            name: concatenated([part.columns[name] for part in parts])
            for name in last.columns
            if all(name in part.columns for part in parts)
        },
        simulated=any(part.simulated for part in parts),
        notes=tuple(dict.fromkeys(labels("notes"))),
    )
