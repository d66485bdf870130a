"""The commands that fit real data and report on it."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import problearn
from problearn.cli import options
from problearn.cli.terminal import TerminalProgress, complain, say, show


def run(
    data: Annotated[
        list[str] | None,
        Argument(
            help="Datasets by name, simulated, files or folders. [default: the paper's three]"
        ),
    ] = None,
    *,
    models: options.Models = None,
    protocol: options.Protocol = "standard",
    out: options.Out = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    no_report: options.NoReport = False,
    folds: Annotated[
        str, Option(metavar="session|sequence|K", help="What each fold holds out.")
    ] = "session",
    pooling: Annotated[
        str, Option(metavar="none|group", help="group shrinks parameters toward the others'.")
    ] = "none",
    optimizer: Annotated[
        str,
        Option(
            metavar="default|quick|powell", help="quick refines one start; powell is the paper's."
        ),
    ] = "default",
    scheduler: options.Scheduler = None,
    data_dir: options.DataDir = None,
    overrides: options.Overrides,
    table: options.Table,
) -> None:
    """Cross-validate models, print a leaderboard and write a report."""
    from problearn.data.public.catalog import PAPER_DATASETS

    with TerminalProgress() as progress:
        result = problearn.run(
            data or PAPER_DATASETS,
            "paper" if models is None else models,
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
    for name in result.datasets:
        _print_leaderboard(result, name)
    for note in result.notes:
        say(note)
    say(f"Results: {result.folder}")
    if not no_report:
        _write_report(result)
    elif (result.folder / "report.html").exists():
        say("The report there was not rebuilt. `problearn report DIR` brings it up to date.")


def _print_leaderboard(result: "problearn.Run", name: str) -> None:
    from problearn.text import counted, listing

    dataset = result.datasets[name]
    board = result.leaderboard[result.leaderboard["dataset"] == name]
    pooled = ", pooled" if result.settings.pooling == "group" else ""
    say(
        f"{dataset.title}: {counted(len(dataset.subjects), 'subject')}, "
        f"{result.settings.protocol} protocol{pooled}"
    )
    headings = {
        "model": "model",
        "cv_mse": "CV-MSE",
        "subjects_best": "subjects best",
        "train_mse": "training MSE",
        "free_parameters": "parameters",
    }
    if board["failed_folds"].any():
        headings["failed_folds"] = "failed folds"
    show(board, headings, "#.4g")
    if unranked := list(board.loc[board["subjects_ranked"] == 0, "model"]):
        say(f"Not ranked, for want of complete fits: {', '.join(unranked)}.")
    if excluded := result.excluded(name):
        say(
            f"Left out of the ranking, as some model has no complete fit for them: "
            f"{listing(excluded)}."
        )
    for sentence in filter(None, (dataset.timing, *dataset.notes)):
        say(sentence)
    say()


def _write_report(result: "problearn.Run") -> None:
    with TerminalProgress() as progress:
        progress.update("Writing the report", 0, 1)
        page = problearn.write_report(result)
    say(f"Report: {page}")


def report(folder: Annotated[Path, Argument(metavar="DIR", help="A run's folder.")]) -> None:
    """Rebuild a stored run's report, without refitting."""
    _write_report(problearn.load_run(folder))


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
        say(f"{dataset}: CV-MSE (subjects best fitted)")
        cells = rows["cv_mse"].map("{:.5f}".format) + " (" + rows["subjects_best"].astype(str) + ")"
        show(
            rows.assign(cell=cells)
            .pivot_table("cell", "model", "step", "first", sort=False)
            .reset_index()
        )
    say()
    show(result.winners, digits=".3g")
    if not no_report:
        say(f"Report: {problearn.write_audit_report(result)}")
    if not result.matches:
        complain("Some of our numbers differ from the paper's. See the first table.")
        raise typer.Exit(1)
