"""The options that describe a simulated experiment."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any

from typer import Option

import problearn
from problearn import InputError
from problearn.cli import options
from problearn.cli.option_groups import Group
from problearn.cli.options import given


def _design(
    task: Annotated[
        str | None,
        options.text(
            "NAME",
            "foucault, gallistel, reversal, or recovery (Gallistel's, with runs of 6 to 250).",
        ),
    ] = None,
    hazard: Annotated[
        float | None, options.text("P", "The chance of a change on each trial.")
    ] = None,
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
) -> Callable[..., "problearn.Design | None"]:  # noqa: UP037
    ends = (
        options.two_numbers("--probability-range", probability_range) if probability_range else ()
    )
    for_task = given(hazard=hazard, **dict(zip(("low", "high"), ends)))
    for_design = given(min_run=min_run, max_run=max_run, min_odds_ratio=min_odds_ratio)
    if schedule:
        if for_design:
            raise InputError("A --schedule has no random changes. Leave out the limits on those.")
        shares = options.numbers("--schedule", schedule)
        block = problearn.Design.block_trials if block_trials is None else block_trials
        for_design = {"schedule": shares, "block_trials": block}
        for_task.setdefault("hazard", problearn.Design.hazard_of(shares, block))
    elif block_trials is not None:
        raise InputError("--block-trials belongs to a --schedule. Give one, as in 0.8,0.2.")
    changed = bool(for_task or for_design)
    for_design |= given(cues=cues)

    def design(default: str, real: problearn.Dataset | None = None) -> problearn.Design | None:
        """The named task with the changes. Changes alone alter the real one, or Gallistel's."""
        if real and not task:
            own = replace(real.task, **for_task)
            return (
                problearn.Design.like(real, task=own, **for_design)
                if changed or for_design
                else None
            )
        base = problearn.Design.of(task or ("gallistel" if changed else default))
        if base.schedule and changed:
            raise InputError(f"The {task} task has a fixed schedule. Change another task, or none.")
        return replace(base, task=replace(base.task, **for_task), **for_design)

    return design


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
