"""Options that several commands take, and reading their text."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import problearn
from problearn import InputError
from problearn.cli.option_groups import Group

FITTING, COMPUTING = "How models are fitted", "Where the work is done"


def text(metavar: str, help: str, *names: str, heading: str | None = None) -> Any:
    """An option that takes a value."""
    return Option(*names, metavar=metavar, help=help, show_default=False, rich_help_panel=heading)


Models = Annotated[
    str | None,
    text(
        "A,B,FILE.py",
        "Models by name or file, with stages as in hmm+llo+lag; or paper, learners or all. "
        "[default: paper]",
    ),
]
Response = Annotated[
    str | None,
    text(
        "NAME|FILE.py",
        "How beliefs become responses. [default: step, or softmax for choices]",
        heading=FITTING,
    ),
]
Protocol = Annotated[
    str,
    Option(
        metavar="standard|published",
        help="published follows the paper's code.",
        rich_help_panel=FITTING,
    ),
]
Out = Annotated[
    Path | None, text("DIR", "The folder to write. [default: named after the settings]")
]
Seed = Annotated[
    int,
    Option(metavar="N", min=0, help="Seeds whatever is drawn at random."),
]
Jobs = Annotated[int | None, text("N", "How many cores to use. [default: all]", heading=COMPUTING)]
Scheduler = Annotated[
    str | None, text("ADDRESS", "Fit on the Dask cluster at this address.", heading=COMPUTING)
]
DataDir = Annotated[
    Path | None,
    text("DIR", "A local mirror of the public datasets. [env: PROBLEARN_DATA]", heading=COMPUTING),
]
Parameters = Annotated[
    list[str] | None, text("NAME=VALUE", "A parameter's value; repeatable.", "--param")
]
ProbabilityRange = Annotated[
    str | None, text("LOW,HIGH", "The range of the task's hidden probability.")
]
NoReport = Annotated[bool, Option("--no-report", help="Write the tables but not report.html.")]


def given(**values: Any) -> dict[str, Any]:
    """The options that the user gave, so that the rest keep the library's defaults."""
    return {name: value for name, value in values.items() if value is not None}


def number(option: str, typed: str) -> float:
    try:
        if math.isfinite(value := float(typed)):
            return value
    except ValueError:
        pass
    raise InputError(f"{option} has {typed!r} where a finite number is needed, such as 0.05.")


def numbers(option: str, typed: str) -> tuple[float, ...]:
    return tuple(number(option, part) for part in typed.split(","))


def two_numbers(option: str, typed: str) -> tuple[float, float]:
    ends = typed.replace(":", ",").split(",")
    if len(ends) != 2:
        raise InputError(f"{option} has {typed!r}. Give two numbers, such as 0.1,0.9.")
    return number(option, ends[0]), number(option, ends[1])


def whole_numbers(option: str, typed: str | None) -> list[int]:
    parts = typed.split(",") if typed else []
    if not all(part.strip().isdecimal() for part in parts):
        raise InputError(f"{option} is {typed!r}. Give whole numbers, such as 10 or 2,5,10.")
    return [int(part) for part in parts]


def assignments[Value](
    option: str, typed: list[str] | None, read: Callable[[str, str], Value], commas: bool = True
) -> dict[str, Value]:
    """NAME=VALUE pairs, from repeats of an option or from a list with commas."""
    found: dict[str, Value] = {}
    for pair in (part for each in typed or [] for part in (each.split(",") if commas else [each])):
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not name or not equals:
            raise InputError(f"{option} has {pair!r}. Write NAME=VALUE.")
        if name in found:
            raise InputError(f"{option} gives {name} twice. Keep one.")
        found[name] = read(f"{option} {name}", value)
    return found


def as_typed(option: str, typed: str) -> str:
    return typed


def _overrides(
    fix: Annotated[
        list[str] | None, text("[MODEL.]NAME=VALUE", "Hold a parameter at a value; repeatable.")
    ] = None,
    bounds: Annotated[
        list[str] | None,
        text("[MODEL.]NAME=LOW,HIGH", "Give a parameter other bounds; repeatable."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        text("[MODEL.]NAME=VALUE", "Change a model's setting; repeatable.", "--set"),
    ] = None,
) -> "problearn.Overrides":  # noqa: UP037
    return problearn.Overrides(
        assignments("--fix", fix, number),
        assignments("--bounds", bounds, two_numbers, commas=False),
        assignments("--set", settings, as_typed),
    )


Overrides = Annotated[Any, Group(_overrides, "Changing a model")]
