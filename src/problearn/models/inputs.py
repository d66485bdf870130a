"""A column of the data that a model reads on each trial."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from problearn.data.dataset import Dataset
from problearn.data.labels import Labels
from problearn.errors import InputError, ModelError
from problearn.models.parameter import Declared
from problearn.text import listing

_NOT_INPUTS = {
    **dict.fromkeys(["estimate", "choice"], "it is the response that the model has to predict"),
    "outcome": "update() is given the outcome, at the moment when the subject sees it",
    "true_probability": "the subject never sees it",
}


@dataclass(frozen=True)
class Input(Declared):
    """A column of the data. On each trial, the attribute holds that trial's value.

    Parameters
    ----------
    column
        By default, the attribute's own name.
    levels
        The column's labels, if it is not numbers. The attribute then holds the place of the
        trial's label in this list, from 0.
    """

    column: str = ""
    _: KW_ONLY
    levels: Sequence[str] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "levels", tuple(map(str, self.levels)))
        if reason := _NOT_INPUTS.get(self.column.lower()):
            raise ModelError(f"{self.column} cannot be an input: {reason}. Use another column.")

    def read(self, dataset: Dataset) -> np.ndarray:
        """A number for each trial; NaN where the column is empty."""
        column = dataset.trial if self.column == "trial" else dataset.columns.get(self.column)
        if column is None:
            raise InputError(
                f"A model reads the column {self.column!r}, which {dataset.name} does not have. "
                "Add it to the table, or correct the model's Input."
            )
        if not isinstance(column, Labels):
            if not self.levels:
                return column.astype(float, copy=False)
            numbers, codes = np.unique(column, return_inverse=True)
            column = Labels(codes, tuple("" if x != x else f"{x:.15g}" for x in numbers))
        column = column.compacted()
        return np.array([self._number(name, dataset) for name in column.names])[column.codes]

    def _number(self, label: str, dataset: Dataset) -> float:
        try:
            return (self.levels.index if self.levels else float)(label) if label else np.nan
        except ValueError:
            wanted = f"one of {listing(self.levels)}" if self.levels else "a number"
            raise InputError(
                f"The column {self.column!r} of {dataset.name} holds {label!r}, which is not "
                f'{wanted}. List all its labels in the model, as in Input(levels=["a", "b"]).'
            ) from None


def made_up(inputs: Sequence[Input], trials: int) -> np.ndarray:
    """Values to exercise a model with, (trials, inputs). More trials leave the first unchanged."""
    columns = np.empty((trials, len(inputs)))
    for index, each in enumerate(inputs):
        values = range(len(each.levels)) if each.levels else (0.0, 0.25, 0.5, 1.0)
        draws = np.random.default_rng(list(each.column.encode())).random(trials)
        columns[:, index] = np.take(values, (draws * len(values)).astype(int))
    return columns
