"""From the columns that a dataset's reader returns to a Dataset with numbered subjects."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from problearn.data.dataset import Dataset
from problearn.data.labels import Labels
from problearn.data.offsets import offsets_of, spans
from problearn.errors import InputError


def numbered_dataset(name: str, given: Mapping[str, Any], **fields: Any) -> Dataset:
    """Subjects and sessions keep the order in which they first appear, and trials theirs."""
    if {"subject", "session", "outcome"} - set(given) or ("estimate" in given) == (
        "choice" in given
    ):
        raise InputError(
            f"The reader of {name} returns {', '.join(given)}. It must return subject, session, "
            "outcome, and either estimate or choice."
        )
    columns = {key: each.ravel() for key, each in zip(given, np.broadcast_arrays(*given.values()))}
    subject = _first_row(columns.pop("subject"))
    session = _first_row(subject * len(subject) + _first_row(columns["session"]))
    order = np.lexsort((session, subject))
    columns = {key: each[order] for key, each in columns.items() if key != "trial"}

    starts = np.flatnonzero(np.diff(session[order], prepend=-1))
    lengths = np.diff(starts, append=len(order))
    _, firsts, counts = np.unique(subject[order][starts], return_index=True, return_counts=True)
    group = columns.pop("group", None)
    return Dataset(
        name=name,
        subjects=tuple(map(str, range(1, len(counts) + 1))),
        sessions=tuple(map(str, columns.pop("session")[starts])),
        subject_offsets=offsets_of(counts),
        session_offsets=offsets_of(lengths),
        trial=spans(np.ones_like(starts), lengths),
        outcome=columns.pop("outcome"),
        estimate=columns.pop("estimate", np.full(len(order), np.nan)),
        true_probability=columns.pop("true_probability", None),
        groups=None if group is None else tuple(map(str, group[starts[firsts]])),
        columns={
            key: Labels.of(each) if key in ("cue", "condition") or each.dtype.kind in "OU" else each
            for key, each in columns.items()
        },
        **fields,
    )


def _first_row(values: np.ndarray) -> np.ndarray:
    """For each row, the first row with the same value."""
    _, first, which = np.unique(values, return_index=True, return_inverse=True)
    return first[which]
