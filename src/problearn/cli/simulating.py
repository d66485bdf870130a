"""The commands that simulate."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import problearn
from problearn import InputError
from problearn.cli import options
from problearn.cli.design_options import Design, Effect
from problearn.cli.options import given
from problearn.cli.terminal import TerminalProgress, finish, say, show, write_rows

_RESPONDING = "How subjects respond"
Response = Annotated[
    str | None,
    options.text(
        "NAME|FILE.py", "step gives ratings like people's, softmax choices.", heading=_RESPONDING
    ),
]
Noise = Annotated[
    float | None,
    options.text("SD", "Gaussian noise on the estimates, instead.", heading=_RESPONDING),
]
Autocorrelation = Annotated[
    float | None,
    options.text("R", "Its correlation from one rating to the next.", heading=_RESPONDING),
]


def simulate(
    model: Annotated[str, Argument(help="A model's name or file.")],
    *,
    parameters: options.Parameters = None,
    subjects: Annotated[int, Option(metavar="N", help="How many to simulate.")] = 20,
    sessions: Annotated[int | None, options.text("N", "Sessions a subject.")] = None,
    trials: Annotated[int | None, options.text("N", "Trials a session.")] = None,
    design: Design,
    effect: Effect,
    response: Response = None,
    noise: Noise = None,
    autocorrelation: Autocorrelation = None,
    protocol: options.Protocol = "standard",
    seed: options.Seed = 0,
    out: Annotated[
        Path | None,
        options.text("FILE", "A new .csv, .tsv or .parquet file. [default: standard output]"),
    ] = None,
    overrides: options.Overrides,
) -> None:
    """Write a table of a model's ratings or choices, which `run` reads.

    The task is Foucault's by default; options such as --hazard alter Gallistel's unless --task
    names another. Parameters that are not given are drawn for each subject. Without --response or
    --noise, the ratings are the model's own estimates.
    """
    if out and out.exists():
        raise InputError(f"{out} already exists. Remove it, or give --out another name.")
    design = design("foucault")
    frame = problearn.simulate(
        model,
        replace(design, **given(sessions=sessions, trials=trials)),
        subjects=subjects,
        parameters=options.assignments("--param", parameters, options.number),
        protocol=protocol,
        overrides=overrides,
        seed=seed,
        response=response,
        **effect,
        **given(noise=noise, autocorrelation=autocorrelation),
    )
    if out:
        problearn.write_table(frame, out)
    else:
        write_rows([frame])
    TerminalProgress().notice(
        f"To fit these responses as they were made, give run --hazard {design.task.hazard} "
        f"--probability-range {design.task.low},{design.task.high}."
    )


def recover(
    *,
    models: options.Models = None,
    source: Annotated[
        Path | None,
        options.text("RUN", "Take the models, design and subjects' fits from this run.", "--from"),
    ] = None,
    dataset: Annotated[str | None, options.text("NAME", "Which of that run's datasets.")] = None,
    subjects: Annotated[
        int | None,
        options.text(
            "N",
            "How many to simulate from each model. [default: 100; 40 for --search; for --effect, "
            "20 times the largest sample]",
        ),
    ] = None,
    sample_size: Annotated[
        str | None,
        options.text(
            "N,..",
            "Subjects in one experiment; several to compare sizes. [default: the run's, or 20; "
            "10,20,40 for --effect]",
        ),
    ] = None,
    sessions: Annotated[
        str | None, options.text("N,..", "Sessions a subject; several to compare sizes.")
    ] = None,
    trials: Annotated[
        str | None, options.text("N,..", "Trials a session; several to compare sizes.")
    ] = None,
    design: Design,
    effect: Effect,
    response: Response = None,
    noise: Noise = None,
    autocorrelation: Autocorrelation = None,
    parameters_only: Annotated[
        bool, Option("--parameters-only", help="Fit each model to its own subjects alone.")
    ] = False,
    search: Annotated[
        bool, Option("--search", help="Find the sequences that best separate two models.")
    ] = False,
    protocol: Annotated[
        str | None, options.text("standard|published", "published follows the paper's code.")
    ] = None,
    folds: Annotated[
        str | None, options.text("session|sequence|K", "What each fold holds out.")
    ] = None,
    seed: options.Seed = 0,
    out: options.Out = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    no_report: options.NoReport = False,
    overrides: options.Overrides,
) -> None:
    """Test whether a design tells models apart, identifies parameters, or shows an effect.

    Subjects hold and step a slider as people do. --noise 0, with the other defaults, is the
    paper's set-up.
    """
    if sum(map(bool, (effect, search, parameters_only))) > 1 or (search and sample_size):
        raise InputError(
            "Give only one of --effect, --search and --parameters-only, and no --sample-size with "
            "--search."
        )
    run = problearn.load_run(source) if source else None
    real = run.datasets.get(dataset or next(iter(run.datasets))) if run else None
    task = design("foucault" if effect or search else "recovery", real)
    study: Callable[..., Any] = problearn.recover
    show_result, write_report = (
        _show_recovery,
        None if no_report else problearn.write_recovery_report,
    )
    if effect:
        study, show_result, write_report = problearn.effect_power, _show_power, None
    elif search:
        study, show_result, write_report = problearn.separating_designs, _show_designs, None
    with TerminalProgress() as progress:
        result = study(
            models,
            task=task,
            source=run,
            dataset=dataset,
            sessions=options.whole_numbers("--sessions", sessions),
            trials=options.whole_numbers("--trials", trials),
            response=response,
            noise=noise,
            autocorrelation=autocorrelation,
            protocol=protocol,
            folds=folds,
            overrides=overrides,
            seed=seed,
            out=out,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
            **effect,
            **given(
                subjects=subjects,
                sample_sizes=options.whole_numbers("--sample-size", sample_size) or None,
                parameters_only=parameters_only or None,
            ),
        )
    show_result(result)
    finish(result, write_report)


def _show_recovery(result: Any) -> None:
    say(f"Simulated subjects. {result.responding}")
    if result.sample_sizes:
        say("Shares of whole experiments in which the true model is kept, and kept alone:")
        show(problearn.experiment_recovery(result), digits=".2f")
        say()
    if result.compares_models:
        by = "likelihood" if "likelihood" in result.scored_by else "CV-MSE"
        say(f"Shares of single subjects that their own model wins, by {by}:")
        show(problearn.model_recovery(result), digits=".2f")
        say()
    say("Rank correlations between the true and the fitted parameters:")
    show(problearn.parameter_recovery(result), digits=".2f")
    if result.untested:
        say(result.untested)


def _show_power(result: Any) -> None:
    say(result.assumptions)
    show(result.table, digits=".2f")


def _show_designs(result: Any) -> None:
    say("Each model's lead on its own simulated subjects, in standard deviations over subjects:")
    show(result.table, digits=".2f")
    say("The first is flattered by chance, and may be no better than the design as given.")
    if best := result.designs[0]:
        say(
            f"To confirm it, repeat this with a new --seed, without --search, and with "
            f"this task: {best.as_options()}"
        )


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
