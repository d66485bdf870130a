"""The options that say how to read a table."""

from typing import Annotated, Any

from typer import Option

import problearn
from problearn.cli.option_groups import Group
from problearn.cli.options import (
    ProbabilityRange,
    as_typed,
    assignments,
    numbers,
    text,
    two_numbers,
)


def _names(typed: list[str] | None) -> list[str]:
    return [name.strip() for each in typed or [] for name in each.split(",") if name.strip()]


def _table(
    columns: Annotated[
        list[str] | None,
        text("ROLE=NAME,..", "The table's own column names, as in estimate=slider."),
    ] = None,
    where: Annotated[
        list[str] | None, text("COLUMN=VALUE", "Keep only these rows (!= drops them); repeatable.")
    ] = None,
    ignore: Annotated[
        list[str] | None, text("COLUMN,..", "Columns that only seem to be sessions or cues.")
    ] = None,
    covariates: Annotated[
        list[str] | None, text("COLUMN,..", "Columns with one number a subject, such as age.")
    ] = None,
    timing: Annotated[
        str | None, text("before|after", "Whether a rating came before or after its row's outcome.")
    ] = None,
    hazard: Annotated[
        float | None,
        text("P", "The task's chance of a change, for the ideal observer."),
    ] = None,
    probability_range: ProbabilityRange = None,
    outcome_one: Annotated[str | None, text("CODE", "The outcome code that counts as 1.")] = None,
    choice_one: Annotated[str | None, text("CODE", "The code for choosing outcome 1.")] = None,
    estimate_range: Annotated[
        str | None, text("LOW,HIGH", "The ratings that stand for 0 and 1.")
    ] = None,
    rating_scale: Annotated[
        str | None, text("LOW,HIGH,STEP", "The ratings that could be given, as probabilities.")
    ] = None,
    missing: Annotated[
        list[str] | None, text("[COLUMN=]CODE", "A code for a missing value; repeatable.")
    ] = None,
    estimates_for: Annotated[
        str | None, text("one|zero", "The outcome whose probability was rated.")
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
    sheet: Annotated[str | None, text("NAME", "The sheet, or R or MATLAB table, to read.")] = None,
) -> "problearn.TableOptions":  # noqa: UP037
    return problearn.TableOptions(
        columns=assignments("--columns", columns, as_typed),
        where=where or (),
        ignore=_names(ignore),
        covariates=_names(covariates),
        choice_one=choice_one,
        rating_scale=numbers("--rating-scale", rating_scale) if rating_scale else None,  # type: ignore[arg-type]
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


Table = Annotated[Any, Group(_table, "Reading your table")]
