"""The subcommands, in the order that --help lists them."""

from typing import Annotated

import typer

from problearn import __version__
from problearn.cli import catalog, fitting, predicting, simulating, standings
from problearn.cli.option_groups import HeadedCommand, expanded

app = typer.Typer(
    name="problearn",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"problearn {__version__}")
        raise typer.Exit


@app.callback()
def _problearn(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """The open benchmark of how people learn a changing probability."""


for _command in (
    fitting.run,
    fitting.report,
    standings.standings,
    predicting.predict,
    fitting.reproduce,
    simulating.simulate,
    simulating.recover,
    simulating.learning_rates,
    catalog.check_model,
    catalog.models,
    catalog.datasets,
):
    _summary = str(_command.__doc__).splitlines()[0]
    app.command(cls=HeadedCommand, short_help=_summary)(expanded(_command))
