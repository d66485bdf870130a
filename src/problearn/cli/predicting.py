"""The command that prints estimates and latent variables."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import problearn
from problearn import InputError
from problearn.cli import options
from problearn.cli.table_options import Table
from problearn.cli.terminal import TerminalProgress, say, write_rows

_BIDS = "Events files for fMRI"


def predict(
    model: Annotated[str | None, Argument(help="A model's name or file.")] = None,
    data: Annotated[
        str | None, Argument(help="A dataset's name, or a table with an outcome column.")
    ] = None,
    *,
    parameters: options.Parameters = None,
    source: Annotated[
        Path | None,
        options.text(
            "RUN", "Use this run's data and fits, for MODEL or for all its models.", "--from"
        ),
    ] = None,
    held_out: Annotated[
        bool, Option("--held-out", help="With --from, use the fit that held out each trial.")
    ] = False,
    score: Annotated[
        str | None,
        options.text("mse|likelihood", "With --from, whose fits. [default: mse, if it has them]"),
    ] = None,
    bids: Annotated[
        Path | None,
        options.text("DIR", "With --from, write BIDS events files here instead.", heading=_BIDS),
    ] = None,
    task: Annotated[
        str | None,
        options.text(
            "LABEL",
            "The task's label in their names. [default: the data's name]",
            "--task",
            heading=_BIDS,
        ),
    ] = None,
    onset: Annotated[
        str | None,
        options.text("COLUMN", "The onsets, in seconds. [default: onset]", heading=_BIDS),
    ] = None,
    duration: Annotated[
        str | None,
        options.text("COLUMN", "The durations, in seconds. [default: duration]", heading=_BIDS),
    ] = None,
    protocol: options.Protocol = "standard",
    data_dir: options.DataDir = None,
    overrides: options.Overrides,
    table: Table,
) -> None:
    """Print a model's estimates and latent variables as CSV."""
    if (bids and not source) or (not bids and (task or onset or duration)):
        raise InputError(
            "Events files are written from a finished run. Give --from RUN --bids DIR."
        )
    if source:
        defaults = "standard", problearn.Overrides(), problearn.TableOptions()
        if data or parameters or (protocol, overrides, table) != defaults:
            raise InputError(
                "--from takes the data, parameters and settings from the run. "
                "Give MODEL, --score, --held-out and --bids at most."
            )
        fits: dict[str, Any] = {"score": score, "held_out": held_out}
        if not bids:
            write_rows(problearn.predict_in_parts(source, model, **fits, as_typed=True))
            return
        with TerminalProgress() as progress:
            files = problearn.write_bids_events(
                source,
                bids,
                model,
                **fits,
                task=task,
                onset=onset,
                duration=duration,
                progress=progress,
            )
        say(f"Events files: {len(files):,}, in {bids}")
        return
    if not model or not data or held_out or score:
        raise InputError("Give MODEL DATA --param NAME=VALUE, or a finished run with --from RUN.")
    values = options.assignments("--param", parameters, options.number)
    with TerminalProgress() as progress:
        frame = problearn.predict(
            model,
            data,
            values,
            protocol=protocol,
            overrides=overrides,
            table=table,
            data_dir=data_dir,
            progress=progress,
        )
    write_rows([frame])
