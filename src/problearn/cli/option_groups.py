"""Groups of options that commands share, and help that lists them under headings."""

import copy
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, get_args

from typer.core import TyperCommand


@dataclass(frozen=True)
class Group:
    """As a command's annotation: take this function's options, and receive what it returns.

    Its annotations are evaluated at start-up, so one that would import NumPy has to be quoted.
    """

    build: Callable[..., Any]
    heading: str

    def options(self) -> dict[str, inspect.Parameter]:
        found = {}
        for name, parameter in inspect.signature(self.build).parameters.items():
            kind, option = map(copy.copy, get_args(parameter.annotation))
            option.rich_help_panel = self.heading
            found[name] = parameter.replace(annotation=Annotated[kind, option])
        return found


class HeadedCommand(TyperCommand):
    """Typer prints headings only through Rich, which would read the help's brackets as markup."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                plain = f"{parameter.param_type_name.capitalize()}s"
                heading = getattr(parameter, "rich_help_panel", None) or plain
                names, help = record
                # Typer shows an argument's Python type, which means nothing to a user.
                names = names.partition(" <")[0].upper() if plain == "Arguments" else names
                sections.setdefault(heading, []).append((names, help))
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def expanded(command: Callable[..., None]) -> Callable[..., None]:
    """The command with each group replaced by its options."""
    groups, parameters = {}, []
    for name, parameter in inspect.signature(command).parameters.items():
        marker = getattr(parameter.annotation, "__metadata__", [None])[0]
        if isinstance(marker, Group):
            own = marker.options()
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
