"""What every Dataset is checked for when it is made."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from problearn.data.labels import Labels

if TYPE_CHECKING:
    from problearn.data.dataset import Dataset


def faults(data: Dataset) -> Iterator[str]:
    """Sentences on what is wrong. Each test assumes that those before it passed."""
    trials = len(data.outcome)
    for name, parts, whole in (
        ("subject_offsets", len(data.subjects), len(data.sessions)),
        ("session_offsets", len(data.sessions), trials),
    ):
        offsets = getattr(data, name)
        if offsets.shape != (parts + 1,) or offsets[0] or offsets[-1] != whole:
            yield f"{name} must hold {parts + 1} numbers, from 0 to {whole}"
        if (np.diff(offsets) <= 0).any():
            yield f"{name} must increase, so that no subject or session is empty"
    if data.groups is not None and len(data.groups) != len(data.subjects):
        yield "groups must hold one label for each subject"

    given = {name: getattr(data, name) for name in ("trial", "outcome", "estimate")}
    if data.true_probability is not None:
        given["true_probability"] = data.true_probability
    for name, column in (*given.items(), *data.columns.items()):
        values = column.codes if isinstance(column, Labels) else column
        if values.shape != (trials,):
            yield f"{name} must hold one value for each of the {trials} trials"
        if isinstance(column, Labels):
            yield from _outside(name, values, (values < 0) | (values >= len(column.names)), "codes")
    for name in ("cue", "condition"):
        if isinstance(data.columns.get(name), np.ndarray):
            yield f"{name} must be Labels"

    yield from _outside(
        "outcome", data.outcome, (data.outcome != 0) & (data.outcome != 1), "0 or 1"
    )
    for name in given.keys() & {"estimate", "true_probability"}:
        wrong = (given[name] < -1e-9) | (given[name] > 1 + 1e-9)
        yield from _outside(name, given[name], wrong, "probabilities from 0 to 1, or NaN")
    if isinstance(choice := data.columns.get("choice"), Labels):
        yield "choice must be numbers"
    elif choice is not None:
        wrong = (choice != 0) & (choice != 1) & ~np.isnan(choice)
        yield from _outside("choice", choice, wrong, "0, 1 or NaN")
    for name in data.covariates:
        if not isinstance(data.columns.get(name), np.ndarray):
            yield f"the covariate {name} must be a column of numbers"


def _outside(name: str, values: np.ndarray, wrong: np.ndarray, wanted: str) -> Iterator[str]:
    if wrong.any():
        yield f"{name} must hold {wanted}, but is {values[wrong.argmax()]} at {wrong.argmax()}"
