"""The commands that fit real data and report on it."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import problearn
from problearn.cli import options
from problearn.cli.summary import print_summary
from problearn.cli.table_options import Table
from problearn.cli.terminal import TerminalProgress, complain, finish, say, show


def run(
    data: Annotated[
        list[str] | None,
        Argument(
            help="Datasets by name, all, simulated, files or folders. [default: the paper's three]"
        ),
    ] = None,
    *,
    models: options.Models = None,
    score: Annotated[
        str | None,
        options.text(
            "both|likelihood|mse",
            "What models are fitted and ranked by. [default: both; likelihood for choices; mse "
            "for --protocol published]",
            heading=options.FITTING,
        ),
    ] = None,
    response: options.Response = None,
    vary: Annotated[
        str | None,
        options.text(
            "PARAMETER,..", "Give these a value for each condition.", heading=options.FITTING
        ),
    ] = None,
    protocol: options.Protocol = "standard",
    out: options.Out = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    no_report: options.NoReport = False,
    folds: Annotated[
        str,
        Option(
            metavar="session|sequence|K",
            help="What each fold holds out.",
            rich_help_panel=options.FITTING,
        ),
    ] = "session",
    pooling: Annotated[
        str,
        Option(
            metavar="none|group",
            help="group shrinks parameters toward the others'.",
            rich_help_panel=options.FITTING,
        ),
    ] = "none",
    optimizer: Annotated[
        str,
        Option(
            metavar="default|quick|thorough|powell",
            help="quick refines one start; thorough checks the default; powell is the paper's.",
            rich_help_panel=options.FITTING,
        ),
    ] = "default",
    scheduler: options.Scheduler = None,
    data_dir: options.DataDir = None,
    overrides: options.Overrides,
    table: Table,
) -> None:
    """Find which learner fits best, and whether its parameters differ.

    Cross-validates the models, prints a leaderboard and writes a report.
    """
    with TerminalProgress() as progress:
        result = problearn.run(
            data or problearn.PAPER_DATASETS,
            "paper" if models is None else models,
            score=score,
            response=response,
            vary=vary or (),
            protocol=protocol,
            out=out,
            seed=seed,
            folds=folds,
            pooling=pooling,
            optimizer=optimizer,
            overrides=overrides,
            table=table,
            data_dir=data_dir,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    print_summary(result)
    finish(result, problearn.write_report if not no_report else None)


def report(folder: Annotated[Path, Argument(metavar="DIR", help="A run's folder.")]) -> None:
    """Rebuild a stored run's report, without refitting."""
    finish(problearn.load_run(folder), problearn.write_report)


def reproduce(
    out: options.Out = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    data_dir: options.DataDir = None,
    no_report: options.NoReport = False,
) -> None:
    """Set the paper's numbers beside ours, and audit its ranking."""
    with TerminalProgress() as progress:
        result = problearn.reproduce(
            out=out, seed=seed, jobs=jobs, data_dir=data_dir, progress=progress
        )
    show(result.checks)
    say()
    say("HGF folds whose precision goes negative, which are exempt from the replay:")
    for (dataset, subject), rows in result.exempt.groupby(["dataset", "subject"], sort=False):
        say(f"  {dataset}, subject {subject}: folds {', '.join(map(str, rows['fold']))}")
    for dataset, rows in result.audit.groupby("dataset", sort=False):
        say()
        say(f"{dataset}: CV-MSE, or at the last step nats a rating (subjects best fitted)")
        scores = rows["cv_mse"].fillna(rows["cv_loss"])
        cells = scores.map("{:.5f}".format) + " (" + rows["subjects_best"].astype(str) + ")"
        show(
            rows.assign(cell=cells)
            .pivot_table("cell", "model", "step", "first", sort=False)
            .reset_index()
        )
    say()
    show(result.winners, digits=".3g")
    finish(result, problearn.write_audit_report if not no_report else None)
    if not result.matches:
        complain("Some of our numbers differ from the paper's. See the first table.")
        raise typer.Exit(1)
