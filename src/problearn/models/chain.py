"""A learner, its stages and perhaps a response, with their bounds and settings decided."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np

from problearn.data.dataset import Task
from problearn.errors import InputError, ModelError
from problearn.models.declaration import Declaration, Response, Setting, Stage, Wrapper
from problearn.models.distributions import Distribution, Span
from problearn.models.inputs import Input
from problearn.models.parameter import Parameter
from problearn.models.protocol import Protocol
from problearn.models.stages._delay import Delay

#: A fit's time and memory grow with the square of their number.
MAX_PARAMETERS = 20
RESPONSE = "(response)"
#: A response's last inputs, which no column holds: the response, and the span to be scored.
_SCORED = {name: Input(name) for name in (RESPONSE, *(f"({each})" for each in Span._fields))}


@dataclass(frozen=True)
class Link:
    """One learner, stage or response of a chain."""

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
        own = {name: replace(each, column=each.column or name) for name, each in declared.items()}
        if issubclass(self.declaration, Response):
            own |= _SCORED
            if self.declaration.kind == "choice":
                own[RESPONSE] = Input(RESPONSE, levels=("0", "1"))
        return own

    @property
    def built_in(self) -> bool:
        return self.declaration.__module__.startswith("problearn.")

    @property
    def unwrapped(self) -> type[Declaration]:
        """The class as its author wrote it, whatever wrappers are around it."""
        return vars(self.declaration).get("_unwrapped", self.declaration)

    @property
    def summary(self) -> str:
        return inspect.cleandoc(self.declaration.__doc__ or "").split("\n\n")[0].replace("\n", " ")

    def create(self, values: Iterable[Any], task: Task) -> Any:
        """An instance for one session, at these values of the parameters."""
        instance = self.declaration()
        if isinstance(values, np.ndarray) and values.ndim == 2 and not hasattr(instance, "sets"):
            vars(instance)["sets"] = values.shape[1]
        vars(instance).update(zip(self.parameters, values, strict=True), **self.settings, task=task)
        return instance

    def advance(self, instance: Any, belief: Any, outcome: int, inputs: Sequence[Any]) -> Any:
        """Take an instance through one trial, and return what it hands to the next link."""
        if isinstance(instance, Response):
            return self._respond(instance, belief, inputs)
        vars(instance).update(zip(self.inputs, inputs))
        if isinstance(instance, Stage):
            return instance.update(belief, outcome)
        return instance.update(outcome)

    def _respond(self, instance: Response, belief: Any, inputs: Sequence[Any]) -> Any:
        """The probability of the span, which is settled before the response is shown."""
        *own, response, low, high, share = inputs
        vars(instance).update(zip(self.inputs, own))
        distribution = instance.distribution(belief)
        if not isinstance(distribution, Distribution):
            raise ModelError(
                f"distribution() of {instance.name} returns {type(distribution).__name__}. Return "
                "a distribution, such as problearn.Logistic(belief, 0.05) or Bernoulli(belief)."
            )
        probability = distribution.within(Span(low, high, share))
        instance.update(belief, response)
        return probability


def kind_of(declaration: type[Declaration]) -> str:
    """Whether it is a learner, a wrapper, a stage or a response."""
    kinds = (kind for kind in (Wrapper, Stage, Response) if issubclass(declaration, kind))
    return next((kind.name for kind in kinds), "learner")


def _wrapped(learner: type[Declaration], wrappers: Sequence[Any]) -> type[Declaration]:
    for wrapper in sorted(wrappers, key=lambda each: not each.innermost):
        if wrappers.count(wrapper) > 1:
            raise ModelError(f"{learner.name} has +{wrapper.name} twice. Drop one.")
        learner = wrapper.around(learner)
    return learner


def _refuse_too_many_parameters(name: str, links: Iterable[Link]) -> None:
    if sum(len(link.parameters) for link in links) > MAX_PARAMETERS:
        raise ModelError(
            f"{name} has more than {MAX_PARAMETERS} parameters, which is the limit. "
            "Make some of them plain constants."
        )


@dataclass(frozen=True)
class Chain:
    """What is fitted under one name, such as ``hmm+llo+lag``.

    Attributes
    ----------
    parts
        The name of the learner with its wrappers, and then those of the links that were named.
    overrides
        How the user changed its parameters and settings, in words, by name.
    """

    parts: tuple[str, ...]
    links: tuple[Link, ...]
    overrides: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, declarations: Sequence[type[Declaration]], protocol: Protocol) -> Chain:
        """The chain of a learner and then any wrappers, any stages and at most one response."""
        learner, *rest = declarations
        if issubclass(learner, Stage | Response | Wrapper):
            kind = "response stage" if issubclass(learner, Stage) else kind_of(learner)
            raise ModelError(
                f"{learner.name} is a {kind}. Put a learner first: hmm+{learner.name}."
            )
        wrappers = list(takewhile(lambda each: issubclass(each, Wrapper), rest))
        stages = rest[len(wrappers) :]
        learner_name = "+".join(each.name for each in (learner, *wrappers))
        parts = (learner_name, *(each.name for each in stages))
        response: Any = stages.pop() if stages and issubclass(stages[-1], Response) else None
        for stage in stages:
            if not issubclass(stage, Stage):
                raise ModelError(
                    f"In {'+'.join(parts)}, {stage.name} is a {kind_of(stage)}. After a learner "
                    "come its wrappers, then stages, and last of all one response. Separate "
                    "models with commas."
                )
        learner = _wrapped(learner, wrappers)
        delay = [Delay] if protocol.lag and learner.published.lagged else []
        links = tuple(Link.of(each, protocol) for each in [learner, *delay, *stages])
        _refuse_too_many_parameters("+".join(parts), links)
        chain = cls(parts, links)
        return chain.responding(response) if response else chain

    @property
    def name(self) -> str:
        return "+".join(self.parts)

    @property
    def response(self) -> Link | None:
        """The last link, if it is a response."""
        return self.links[-1] if issubclass(self.links[-1].declaration, Response) else None

    def without_response(self) -> Chain:
        """The learner and its stages."""
        return replace(self, links=self.links[:-1]) if self.response else self

    def responding(self, default: type[Response]) -> Chain:
        """The chain with this response, unless it names its own."""
        if self.response:
            return self
        link = Link.of(default)
        _refuse_too_many_parameters(default.name, [link])
        if any(getattr(each.declaration, "distorts", False) for each in self.links):
            held = default.undistorted
            free = {name: each for name, each in link.parameters.items() if name not in held}
            link = Link(default, free, {**link.settings, **held})
        return replace(self, links=(*self.links, link))

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """Every link's parameters, in order."""
        declared = [parameter for link in self.links for parameter in link.parameters.values()]
        return dict(zip(self._distinct(link.parameters for link in self.links), declared))

    @property
    def inputs(self) -> tuple[Input, ...]:
        """The columns that its links read, in order."""
        named = (item for link in self.links for item in link.inputs.items())
        return tuple(each for name, each in named if name not in _SCORED)

    @property
    def latents(self) -> list[str]:
        """The columns of exported variables. With stages, the learner's estimate is the first."""
        names = [[f"{name}_{when}" for name, when in link.latents] for link in self.links]
        if len(self.without_response().links) > 1:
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
        except TypeError, ValueError:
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
