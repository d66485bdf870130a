"""Parameters that have a value for each condition."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from problearn.compiler.graph.symbols import Symbol, where
from problearn.data.dataset import Dataset
from problearn.errors import InputError
from problearn.models.inputs import Input
from problearn.models.parameter import Parameter

#: Each one adds a copy of the response's parameters to every fit.
MAX_CONDITIONS = 12


@dataclass(frozen=True)
class Variation:
    """Which of a model's parameters are copied for each condition.

    Attributes
    ----------
    declared
        The names of all the parameters, in the order that the model's links take them.
    conditions_meet
        Whether any stream has trials of more than one condition.
    """

    declared: tuple[str, ...]
    varied: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()
    conditions_meet: bool = False

    @classmethod
    def on(cls, dataset: Dataset, declared: Iterable[str], varied: Iterable[str]) -> Variation:
        """These parameters, varied over the dataset's conditions."""
        streams, _ = dataset.streams
        if (labels := streams.labels("condition")) is None:
            raise InputError(
                f"--vary needs conditions, and {dataset.name} has no condition column. Add one, or "
                "name it with --columns condition=NAME."
            )
        conditions = labels.compacted().names
        if not 2 <= len(conditions) <= MAX_CONDITIONS:
            raise InputError(
                f"--vary needs from 2 to {MAX_CONDITIONS} conditions, and {dataset.name} has "
                f"{len(conditions)}. Check its condition column."
            )
        changes = np.flatnonzero(np.diff(labels.codes)) + 1
        meet = not np.isin(changes, streams.session_offsets).all()
        return cls(tuple(declared), tuple(varied), conditions, meet)

    @cached_property
    def fitted(self) -> list[tuple[str, str]]:
        """The name and the condition of each value that a fit has; "" for all conditions."""
        return [
            (name, condition)
            for name in self.declared
            for condition in (self.conditions if name in self.varied else [""])
        ]

    @cached_property
    def places(self) -> np.ndarray:
        """Where each declared parameter lies among the fitted values: (conditions, declared)."""
        place = {key: index for index, key in enumerate(self.fitted)}
        rows = [
            [place[name, condition * (name in self.varied)] for name in self.declared]
            for condition in self.conditions or [""]
        ]
        return np.array(rows, np.int64)

    @property
    def inputs(self) -> tuple[Input, ...]:
        """What the model has to read besides its own inputs."""
        return (Input("condition", levels=self.conditions),)

    def expanded(self, parameters: Mapping[str, Parameter]) -> dict[str, Parameter]:
        """The parameters with their copies."""
        return {
            f"{name}[{condition}]" if condition else name: parameters[name]
            for name, condition in self.fitted
        }

    def chosen(self, values: Sequence[Symbol], condition: Symbol) -> list[Symbol]:
        """Each declared parameter's value on a trial of this condition."""
        found = []
        for copies in self.places.T.tolist():
            value = values[copies[0]]
            for level, place in enumerate(copies):
                if place != copies[0]:
                    value = where(condition == level, values[place], value)
            found.append(value)
        return found
