"""Letting several commands share a group of options, which Typer has no way to do."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Group:
    """As a command's annotation: take this function's options, and receive what it returns."""

    build: Callable[..., Any]


def expanded(command: Callable[..., None]) -> Callable[..., None]:
    """The command with each group replaced by its options."""
    groups, parameters = {}, []
    for name, parameter in inspect.signature(command).parameters.items():
        marker = getattr(parameter.annotation, "__metadata__", [None])[0]
        if isinstance(marker, Group):
            own = inspect.signature(marker.build).parameters
            groups[name] = marker.build, list(own)
            parameters += [each.replace(kind=each.KEYWORD_ONLY) for each in own.values()]
        else:
            parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))

    @functools.wraps(command)
    def wrapper(**given: Any) -> None:
        built = {
            name: build(**{option: given.pop(option) for option in options})
            for name, (build, options) in groups.items()
        }
        command(**given, **built)

    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
    return wrapper
