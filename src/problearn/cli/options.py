"""Options that several commands take, and reading their text."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Option

import problearn
from problearn.cli.option_groups import Group
from problearn.errors import InputError

Value = TypeVar("Value")


def text(metavar: str, help: str, *names: str) -> Any:
    """An option that takes a value."""
    return Option(*names, metavar=metavar, help=help, show_default=False)


Models = Annotated[
    str | None,
    text(
        "A,B,FILE.py",
        "Models by name or file, with stages as in hmm+llo+lag; or all. [default: the paper's ten]",
    ),
]
Protocol = Annotated[
    str, Option(metavar="standard|published", help="published follows the paper's code.")
]
Out = Annotated[
    Path | None, text("DIR", "The folder to write. [default: named after the settings]")
]
Seed = Annotated[int, Option(metavar="N", min=0, help="Seeds the search and any simulation.")]
Jobs = Annotated[int | None, text("N", "How many cores to use. [default: all]")]
Scheduler = Annotated[str | None, text("ADDRESS", "Fit on the Dask cluster at this address.")]
DataDir = Annotated[
    Path | None, text("DIR", "A local mirror of the public datasets. [env: PROBLEARN_DATA]")
]
Parameters = Annotated[
    list[str] | None, text("NAME=VALUE", "A parameter's value; repeatable.", "--param")
]
Hazard = Annotated[float | None, text("P", "The task's chance of a change on each trial.")]
ProbabilityRange = Annotated[
    str | None, text("LOW,HIGH", "The range of the task's hidden probability.")
]
NoReport = Annotated[bool, Option("--no-report", help="Write the tables but not report.html.")]


def number(option: str, given: str) -> float:
    try:
        if math.isfinite(value := float(given)):
            return value
    except ValueError:
        pass
    raise InputError(f"{option} has {given!r} where a finite number is needed, such as 0.05.")


def two_numbers(option: str, given: str) -> tuple[float, float]:
    ends = given.replace(":", ",").split(",")
    if len(ends) != 2:
        raise InputError(f"{option} has {given!r}. Give two numbers, such as 0.1,0.9.")
    return number(option, ends[0]), number(option, ends[1])


def whole_numbers(option: str, given: str | None) -> list[int]:
    parts = given.split(",") if given else []
    if not all(part.strip().isdecimal() for part in parts):
        raise InputError(f"{option} is {given!r}. Give whole numbers, such as 10 or 2,5,10.")
    return [int(part) for part in parts]


def assignments(
    option: str, given: list[str] | None, read: Callable[[str, str], Value], commas: bool = True
) -> dict[str, Value]:
    """NAME=VALUE pairs, from repeats of an option or from a list with commas."""
    found: dict[str, Value] = {}
    for pair in (part for each in given or [] for part in (each.split(",") if commas else [each])):
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not name or not equals:
            raise InputError(f"{option} has {pair!r}. Write NAME=VALUE.")
        if name in found:
            raise InputError(f"{option} gives {name} twice. Keep one.")
        found[name] = read(f"{option} {name}", value)
    return found


def _as_typed(option: str, given: str) -> str:
    return given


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
) -> "problearn.Overrides":
    return problearn.Overrides(
        assignments("--fix", fix, number),
        assignments("--bounds", bounds, two_numbers, commas=False),
        assignments("--set", settings, _as_typed),
    )


def _table(
    columns: Annotated[
        list[str] | None,
        text("ROLE=NAME,..", "The table's own column names, as in estimate=slider."),
    ] = None,
    timing: Annotated[
        str | None, text("before|after", "When a row's report was given, against its outcome.")
    ] = None,
    hazard: Hazard = None,
    probability_range: ProbabilityRange = None,
    outcome_one: Annotated[str | None, text("CODE", "The outcome code that counts as 1.")] = None,
    estimate_range: Annotated[
        str | None, text("LOW,HIGH", "The reports that stand for 0 and 1.")
    ] = None,
    missing: Annotated[
        list[str] | None, text("CODE", "A code for a missed report; repeatable.")
    ] = None,
    estimates_for: Annotated[
        str | None, text("one|zero", "The outcome whose probability was reported.")
    ] = None,
    duplicates: Annotated[
        str | None, text("first|last", "Which copy of a repeated trial to keep.")
    ] = None,
    skip_missing_outcomes: Annotated[
        bool, Option("--skip-missing-outcomes", help="Leave out rows with no outcome.")
    ] = False,
    allow_gaps: Annotated[
        bool, Option("--allow-gaps", help="Accept jumps in the trial numbers.")
    ] = False,
    sheet: Annotated[str | None, text("NAME", "The sheet to read in a workbook.")] = None,
) -> "problearn.TableOptions":
    return problearn.TableOptions(
        columns=assignments("--columns", columns, _as_typed),
        timing=timing,  # type: ignore[arg-type]
        hazard=hazard,
        probability_range=two_numbers("--probability-range", probability_range)
        if probability_range
        else None,
        outcome_one=outcome_one,
        estimate_range=two_numbers("--estimate-range", estimate_range) if estimate_range else None,
        missing=missing or (),
        estimates_for=estimates_for,  # type: ignore[arg-type]
        duplicates=duplicates,  # type: ignore[arg-type]
        skip_missing_outcomes=skip_missing_outcomes,
        allow_gaps=allow_gaps,
        sheet=sheet,
    )


Overrides = Annotated[Any, Group(_overrides)]
Table = Annotated[Any, Group(_table)]
