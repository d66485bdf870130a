"""The commands that simulate."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import problearn
from problearn import InputError
from problearn.cli import options
from problearn.cli.option_groups import Group
from problearn.cli.terminal import TerminalProgress, finish, say, show, write_rows

Noise = Annotated[
    float | None, options.text("SD", "The standard deviation of the noise on reports.")
]
Autocorrelation = Annotated[
    float | None, options.text("R", "The noise's correlation from one report to the next.")
]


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
) -> Callable[..., "problearn.Design | None"]:
    ends = (
        options.two_numbers("--probability-range", probability_range) if probability_range else ()
    )
    for_task = _given(hazard=hazard, **dict(zip(("low", "high"), ends)))
    for_design = _given(min_run=min_run, max_run=max_run, min_odds_ratio=min_odds_ratio)
    return partial(_changed_design, task, for_task, for_design)


def _changed_design(
    task: str | None,
    for_task: dict[str, Any],
    for_design: dict[str, Any],
    real: "problearn.Dataset | None" = None,
) -> "problearn.Design | None":
    """The named task with the changes. Changes alone start from the real one, or Gallistel's."""
    if not (task or for_task or for_design):
        return None
    if real and not task:
        return problearn.Design(replace(real.task, **for_task), *real.typical_size, **for_design)
    base = problearn.Design.of(task or "gallistel")
    if base.schedule and (for_task or for_design):
        raise InputError(f"The {task} task has a fixed schedule. Change another task, or none.")
    return replace(base, task=replace(base.task, **for_task), **for_design)


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


Design = Annotated[Any, Group(_design, "The task")]


def simulate(
    model: Annotated[str, Argument(help="A model's name or file.")],
    *,
    parameters: options.Parameters = None,
    subjects: Annotated[int, Option(metavar="N", help="How many to simulate.")] = 20,
    sessions: Annotated[int | None, options.text("N", "Sessions a subject.")] = None,
    trials: Annotated[int | None, options.text("N", "Trials a session.")] = None,
    design: Design,
    noise: Noise = None,
    autocorrelation: Autocorrelation = None,
    protocol: options.Protocol = "standard",
    seed: options.Seed = 0,
    out: Annotated[
        Path | None, options.text("FILE", "A new CSV file. [default: standard output]")
    ] = None,
    overrides: options.Overrides,
) -> None:
    """Write a table of a model's reports, which `run` reads.

    The task is Foucault's unless another is given. Parameters that are not given are drawn for
    each subject. Reports are free of noise unless --noise is given.
    """
    if out and out.exists():
        raise InputError(f"{out} already exists. Remove it, or give --out another name.")
    design = design() or problearn.TASKS["foucault"]
    frame = problearn.simulate(
        model,
        replace(design, **_given(sessions=sessions, trials=trials)),
        subjects=subjects,
        parameters=options.assignments("--param", parameters, options.number),
        protocol=protocol,
        overrides=overrides,
        seed=seed,
        **_given(noise=noise, autocorrelation=autocorrelation),
    )
    problearn.write_csv(frame, out) if out else write_rows([frame])
    TerminalProgress().notice(
        f"To fit these reports as they were made, give run --hazard {design.task.hazard} "
        f"--probability-range {design.task.low},{design.task.high}."
    )


def recover(
    *,
    models: options.Models = None,
    source: Annotated[
        Path | None,
        options.text("RUN", "Take the models, design, ranges and noise from this run.", "--from"),
    ] = None,
    dataset: Annotated[str | None, options.text("NAME", "Which of that run's datasets.")] = None,
    subjects: Annotated[
        int, Option(metavar="N", help="How many to simulate from each model.")
    ] = 100,
    sessions: Annotated[
        str | None, options.text("N,..", "Sessions a subject; several to compare sizes.")
    ] = None,
    trials: Annotated[
        str | None, options.text("N,..", "Trials a session; several to compare sizes.")
    ] = None,
    design: Design,
    noise: Noise = None,
    autocorrelation: Autocorrelation = None,
    parameters_only: Annotated[
        bool, Option("--parameters-only", help="Fit each model to its own reports alone.")
    ] = False,
    protocol: Annotated[str | None, options.text("standard|published", "As for run.")] = None,
    folds: Annotated[str | None, options.text("session|sequence|K", "As for run.")] = None,
    seed: options.Seed = 0,
    out: options.Out = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    no_report: options.NoReport = False,
    overrides: options.Overrides,
) -> None:
    """Test whether a design tells models apart and identifies their parameters.

    Reports are noisy unless --noise 0 is given, which with the defaults is the paper's set-up.
    """
    run = problearn.load_run(source) if source else None
    real = run.datasets.get(dataset or next(iter(run.datasets))) if run else None
    with TerminalProgress() as progress:
        result = problearn.recover(
            models,
            design(real),
            source=run,
            dataset=dataset,
            subjects=subjects,
            sessions=options.whole_numbers("--sessions", sessions),
            trials=options.whole_numbers("--trials", trials),
            noise=noise,
            autocorrelation=autocorrelation,
            parameters_only=parameters_only,
            protocol=protocol,
            folds=folds,
            overrides=overrides,
            seed=seed,
            out=out,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    say(f"Simulated reports. {result.noise}")
    if result.compares_models:
        summary = problearn.model_recovery(result)
        show(summary, digits=".2f")
        say()
    show(problearn.parameter_recovery(result), digits=".2f")
    if result.untested:
        say(result.untested)
    finish(result, problearn.write_recovery_report if not no_report else None)


def learning_rates(
    sequences: Annotated[
        int, Option(metavar="N", min=2, help="Outcome sequences to average.")
    ] = 500,
    seed: options.Seed = 0,
    out: options.Out = None,
) -> None:
    """Show that an observed learning rate rises without any tracking of volatility."""
    result = problearn.learning_rates(sequences, seed)
    show(result.blocks.loc[:, ~result.blocks.columns.str.endswith("_sem")], digits=".4f")
    say(f"Report: {problearn.write_learning_rates_report(result, out)}")
