"""A learner followed by its response stages, with their bounds and settings decided."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from problearn.data.dataset import Task
from problearn.errors import InputError, ModelError
from problearn.models.declaration import Declaration, Setting, Stage
from problearn.models.inputs import Input
from problearn.models.parameter import Parameter
from problearn.models.protocol import Protocol
from problearn.models.stages.delay import Delay

#: A fit's time and memory grow with the square of their number.
MAX_PARAMETERS = 20


@dataclass(frozen=True)
class Link:
    """One learner or stage of a chain."""

    declaration: type[Declaration]
    parameters: Mapping[str, Parameter]
    settings: Mapping[str, Any]

    @classmethod
    def of(cls, declaration: type[Declaration], protocol: Protocol = Protocol()) -> Link:
        parameters = declaration.declared(Parameter)
        settings = {name: item.default for name, item in declaration.declared(Setting).items()}
        if protocol.equations:
            settings |= declaration.published.settings
        if protocol.bounds:
            for name, (low, high) in declaration.published.bounds.items():
                if name in parameters:
                    parameters[name] = replace(parameters[name], low=low, high=high)
        return cls(declaration, parameters, settings)

    @property
    def latents(self) -> list[tuple[str, str]]:
        """The exported variables, each with "before" or "after"."""
        declared = self.declaration
        return [(name, when) for when in ("before", "after") for name in getattr(declared, when)]

    @cached_property
    def inputs(self) -> dict[str, Input]:
        """The columns that it reads, by the attribute that holds each."""
        declared = self.declaration.declared(Input)
        return {name: replace(each, column=each.column or name) for name, each in declared.items()}

    @property
    def built_in(self) -> bool:
        return self.declaration.__module__.startswith("problearn.")

    @property
    def summary(self) -> str:
        return inspect.cleandoc(self.declaration.__doc__ or "").split("\n\n")[0].replace("\n", " ")

    def create(self, values: Iterable[Any], task: Task) -> Any:
        """An instance for one session, at these values of the parameters."""
        instance = self.declaration()
        vars(instance).update(zip(self.parameters, values, strict=True), **self.settings, task=task)
        return instance

    def advance(self, instance: Any, belief: Any, outcome: int, inputs: Sequence[Any]) -> Any:
        """Take an instance through one trial, and return what it hands to the next link."""
        vars(instance).update(zip(self.inputs, inputs))
        if isinstance(instance, Stage):
            return instance.update(belief, outcome)
        return instance.update(outcome)


@dataclass(frozen=True)
class Chain:
    """What is fitted under one name, such as ``hmm+llo+lag``.

    Attributes
    ----------
    overrides
        How the user changed its parameters and settings, in words, by name.
    """

    parts: tuple[str, ...]
    links: tuple[Link, ...]
    overrides: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, declarations: Sequence[type[Declaration]], protocol: Protocol) -> Chain:
        learner, *stages = declarations
        parts = tuple(declaration.name for declaration in declarations)
        if issubclass(learner, Stage):
            raise ModelError(
                f"{learner.name} is a response stage. Put a learner first: hmm+{learner.name}."
            )
        for stage in stages:
            if not issubclass(stage, Stage):
                raise ModelError(
                    f"In {'+'.join(parts)}, {stage.name} is a learner, and only response stages "
                    "follow a +. Separate models with commas."
                )
        if sum(len(each.declared(Parameter)) for each in declarations) > MAX_PARAMETERS:
            raise ModelError(
                f"{'+'.join(parts)} has more than {MAX_PARAMETERS} parameters, which is the limit. "
                "Make some of them plain constants."
            )
        delay = [Delay] if protocol.lag and learner.published.lagged else []
        return cls(parts, tuple(Link.of(each, protocol) for each in [learner, *delay, *stages]))

    @property
    def name(self) -> str:
        return "+".join(self.parts)

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """Every link's parameters, in order."""
        declared = [parameter for link in self.links for parameter in link.parameters.values()]
        return dict(zip(self._distinct(link.parameters for link in self.links), declared))

    @property
    def inputs(self) -> tuple[Input, ...]:
        """Every link's inputs, in order."""
        return tuple(each for link in self.links for each in link.inputs.values())

    @property
    def latents(self) -> list[str]:
        """The columns of exported variables. With stages, the learner's estimate is the first."""
        names = [[f"{name}_{when}" for name, when in link.latents] for link in self.links]
        if len(self.links) > 1:
            names[0].insert(0, "belief_after")
        return self._distinct(names)

    def values(self, given: Mapping[str, Any]) -> np.ndarray:
        """Parameters given by name, as numbers or arrays, with shape (parameters, sets)."""
        try:
            chosen = self._fixed | dict(given)
            rows = [chosen.pop(name) for name in self.parameters]
        except KeyError as missing:
            raise self._wrong_parameter(given, f"needs {missing.args[0]}") from None
        if chosen:
            raise self._wrong_parameter(given, "")
        try:
            values = np.empty((len(rows), np.broadcast(0, *rows).size))
            for index, row in enumerate(rows):
                values[index] = row
        except (TypeError, ValueError):
            raise InputError(
                f"The parameters of {self.name} must be numbers, or lists of one length."
            ) from None
        return values

    @cached_property
    def _fixed(self) -> dict[str, float]:
        return {name: each.low for name, each in self.parameters.items() if not each.free}

    def _wrong_parameter(self, given: Iterable[str], otherwise: str) -> InputError:
        unknown = [name for name in given if name not in self.parameters]
        cause = f"has no parameter {unknown[0]!r}" if unknown else otherwise
        return InputError(
            f"{self.name} {cause}. Its parameters are: {', '.join(self.parameters) or 'none'}. "
            "Give each one, as in --param NAME=VALUE."
        )

    def _distinct(self, names_by_link: Iterable[Iterable[str]]) -> list[str]:
        """A name that an earlier link has taken gets its own link's name in front."""
        taken: list[str] = []
        for link, names in zip(self.links, names_by_link):
            for name in names:
                while name in taken:
                    name = f"{link.declaration.name}_{name}"
                taken.append(name)
        return taken
