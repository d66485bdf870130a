"""The command that prints estimates and latent variables."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import problearn
from problearn import InputError
from problearn.cli import options
from problearn.cli.table_options import Table
from problearn.cli.terminal import TerminalProgress, write_rows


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
        str | None, options.text("mse|likelihood", "With --from, whose fits. [default: mse]")
    ] = None,
    protocol: options.Protocol = "standard",
    data_dir: options.DataDir = None,
    overrides: options.Overrides,
    table: Table,
) -> None:
    """Print a model's estimates and latent variables as CSV."""
    if source:
        defaults = "standard", problearn.Overrides(), problearn.TableOptions()
        if data or parameters or (protocol, overrides, table) != defaults:
            raise InputError(
                "--from takes the data, parameters and settings from the run. "
                "Give MODEL, --score and --held-out at most."
            )
        write_rows(problearn.predict_in_parts(source, model, score=score, held_out=held_out))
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
