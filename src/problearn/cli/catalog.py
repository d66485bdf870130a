"""The commands that describe and check what is on offer."""

from typing import Annotated

import typer
from typer import Argument

import problearn
from problearn.cli import options
from problearn.cli.terminal import say, show


def models(protocol: options.Protocol = "standard") -> None:
    """List the learners, wrappers, stages and responses, with parameters and citations."""
    for model, rows in problearn.list_models(protocol).groupby("model", sort=False):
        first = rows.iloc[0]
        citation = first["citation"] and f" ({first['citation']})"
        say(f"{'+' * (first['kind'] != 'learner')}{model}: {first['summary']}{citation}")
        for row in rows.dropna(subset="name").itertuples():
            values = f"[{row.low:g}, {row.high:g}] {row.scale}"
            values = f"--set, default {row.default}" if row.scale == "setting" else values
            say(f"    {row.name:20}{values:27}{row.meaning}")
    say()
    for name, members in problearn.MODEL_SETS.items():
        say(f"--models {name}: {', '.join(members)}.")


def datasets() -> None:
    """List the public datasets, with whom to credit and their licences."""
    listed = problearn.list_datasets()
    show(listed.drop(columns=["description", "citation", "credit", "licence"]))
    say()
    for row in listed.itertuples():
        say(f"{row.name}: {row.description}.")
        say(f"    {row.credit}. Licence: {row.licence}.")
    say("simulated: a small cohort of simulated reports, which needs no download.")


def check_model(
    models: Annotated[list[str], Argument(help="Models by name or file; or all.")],
    *,
    protocol: options.Protocol = "standard",
    overrides: options.Overrides,
) -> None:
    """Test models for look-ahead, leftover state and other mistakes."""
    passed = True
    for check in problearn.check_models([*models], protocol=protocol, overrides=overrides):
        say(f"{check.model}: {'passed' if check.passed else 'FAILED'}")
        show(check.results)
        say()
        passed &= check.passed
    raise typer.Exit(0 if passed else 1)
