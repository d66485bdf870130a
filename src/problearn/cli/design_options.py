"""The options that describe a simulated experiment."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from typer import Option

import problearn
from problearn import InputError
from problearn.cli import options
from problearn.cli.option_groups import Group


def _design(
    task: Annotated[
        str | None,
        options.text(
            "NAME",
            "foucault, gallistel, reversal, or recovery (Gallistel's, with runs of 6 to 250).",
        ),
    ] = None,
    hazard: options.Hazard = None,
    probability_range: options.ProbabilityRange = None,
    min_run: Annotated[int | None, options.text("N", "The fewest trials between changes.")] = None,
    max_run: Annotated[int | None, options.text("N", "The most trials between changes.")] = None,
    min_odds_ratio: Annotated[
        float | None, options.text("X", "The least that a change multiplies the odds by.")
    ] = None,
    schedule: Annotated[
        str | None, options.text("P,..", "Probabilities that take turns, in place of changes.")
    ] = None,
    block_trials: Annotated[
        int | None, options.text("N", "The trials at each of those. [default: 20]")
    ] = None,
    cues: Annotated[
        int | None, options.text("N", "Cues to interleave, each with its own probability.")
    ] = None,
) -> Callable[..., "problearn.Design | None"]:
    ends = (
        options.two_numbers("--probability-range", probability_range) if probability_range else ()
    )
    for_task = given(hazard=hazard, **dict(zip(("low", "high"), ends)))
    for_design = given(min_run=min_run, max_run=max_run, min_odds_ratio=min_odds_ratio)
    shares = schedule and tuple(options.number("--schedule", each) for each in schedule.split(","))
    if for_design and shares:
        raise InputError("A --schedule has no random changes. Leave out the limits on those.")
    for_design |= given(schedule=shares or None, block_trials=block_trials)
    if shares:
        changes = sum(one != other for one, other in zip(shares, (*shares[1:], shares[0])))
        each = block_trials or problearn.Design.block_trials
        for_task.setdefault("hazard", changes / (len(shares) * each))
    return partial(_changed_design, task, for_task, for_design, given(cues=cues))


def _changed_design(
    task: str | None,
    for_task: dict[str, Any],
    for_design: dict[str, Any],
    cues: dict[str, Any],
    default: str,
    real: "problearn.Dataset | None" = None,
) -> "problearn.Design | None":
    """The named task with the changes. Changes alone start from the real one, or Gallistel's."""
    changed = for_task or for_design
    if real and not task:
        own = {"task": replace(real.task, **for_task), **for_design, **cues}
        design = problearn.Design.like(real, **own) if changed or cues else None
    else:
        base = problearn.Design.of(task or ("gallistel" if changed else default))
        if base.schedule and changed:
            raise InputError(f"The {task} task has a fixed schedule. Change another task, or none.")
        design = replace(base, task=replace(base.task, **for_task), **for_design, **cues)
    if "block_trials" in for_design and "schedule" not in for_design:
        raise InputError("--block-trials belongs to a --schedule. Give one, as in 0.8,0.2.")
    return design


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _effect(
    effect: Annotated[
        list[str] | None,
        options.text("NAME=FACTOR", "Multiply a parameter in every second session; repeatable."),
    ] = None,
    between: Annotated[
        bool, Option("--between", help="Multiply it in one of two groups instead.")
    ] = False,
    effect_sd: Annotated[
        float | None, options.text("SD", "The spread of the factor's logarithm over subjects.")
    ] = None,
) -> dict[str, Any]:
    if not effect and (between or effect_sd is not None):
        raise InputError("Say which effect, as in --effect learning_rate=1.3.")
    factors = options.assignments("--effect", effect, options.number)
    return given(effect=factors, between=between, effect_sd=effect_sd) if effect else {}


Design = Annotated[Any, Group(_design, "The task")]
Effect = Annotated[Any, Group(_effect, "An effect on a parameter")]
