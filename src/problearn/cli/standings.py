"""The command that ranks learners over many datasets."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import problearn
from problearn.cli import options
from problearn.cli.table_options import Table
from problearn.cli.terminal import TerminalProgress, finish, say, show


def standings(
    data: Annotated[
        list[str] | None, Argument(help="Datasets by name, files or folders. [default: all]")
    ] = None,
    *,
    models: Annotated[
        str | None,
        options.text(
            "A,B,FILE.py",
            "Models by name or file, as in learners,mine.py. [default: every learner]",
        ),
    ] = None,
    stored: Annotated[
        Path | None,
        options.text("RUN", "Rank the models of a stored run, and fit nothing.", "--from"),
    ] = None,
    out: options.Out = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    data_dir: options.DataDir = None,
    table: Table,
) -> None:
    """Rank learners over all datasets, in one table and one figure."""
    if stored and (data or models or out or table != problearn.TableOptions()):
        raise problearn.InputError(
            "--from takes its data, models and folder from the stored run. Leave those out."
        )
    if stored:
        run = problearn.load_run(stored)
    else:
        named = ["learners", *problearn.TRANSITION_LEARNERS] if models is None else [models]
        with TerminalProgress() as progress:
            run = problearn.run(
                data or "all",
                [*named, "constant"],
                score="likelihood",
                table=table,
                out=out,
                jobs=jobs,
                scheduler=scheduler,
                data_dir=data_dir,
                progress=progress,
            )
    result = problearn.standings(run)
    _print(result)
    finish(result, problearn.write_standings_report)


def _print(result: problearn.Standings) -> None:
    say("Per cent of the gap between no learning and the best model; * is not ruled out.")
    shares = result.wide()
    marks = result.wide("ruled_out").map(lambda ruled_out: "" if ruled_out else "*")
    cells = (shares.map(lambda share: f"{100 * share:z.0f}") + marks).where(shares.notna())
    # A dataset may be named "model" or "mean".
    titles = {f"in {name}": result.run.datasets[name].title for name in shares}
    table = cells.add_prefix("in ").reset_index().assign(mean=100 * result.overall["share"])
    show(table, {"model": "model", "mean": "mean", **titles}, "z.1f")
    for paragraph in problearn.standings_findings(result):
        say()
        say(paragraph)
    say()
