"""Progress, notices and tables. Users' text is never read as markup or as a control code."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box, progress
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from problearn import Progress, write_csv

if TYPE_CHECKING:
    import pandas as pd


def _console(stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")
    # A file or a pipe has no width to fit.
    width = None if stream.isatty() else 200
    return Console(file=stream, markup=False, highlight=False, emoji=False, width=width)


def _plain(text: str) -> str:
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def say(text: str = "") -> None:
    _console().print(_plain(text), soft_wrap=True)


def complain(text: str) -> None:
    _console(stderr=True).print(
        Text.assemble(("Error: ", "bold red"), _plain(text)), soft_wrap=True
    )


def show(
    frame: pd.DataFrame, headings: Mapping[str, str] | None = None, digits: str = ".4g"
) -> None:
    """Print these columns under these headings; by default all, under their own names."""
    headings = headings or {name: str(name) for name in frame}
    columns = [
        Column(
            _plain(heading),
            justify="right" if frame[name].dtype.kind in "iuf" else "left",
            overflow="fold",
        )
        for name, heading in headings.items()
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    shown = frame[list(headings)]
    for row in shown.astype(object).where(shown.notna(), "").itertuples(index=False):
        table.add_row(*(_cell(each, digits) for each in row))
    _console().print(table)


def _cell(value: object, digits: str) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return format(value, digits) if isinstance(value, float) else _plain(str(value))


def write_rows(frames: Iterable[pd.DataFrame]) -> None:
    """CSV in UTF-8 on standard output."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    for index, frame in enumerate(frames):
        if sys.stdout.isatty():
            frame = frame.map(lambda cell: _plain(cell) if isinstance(cell, str) else cell)
            frame = frame.rename(columns=lambda name: _plain(str(name)))
        write_csv(frame, sys.stdout, header=not index)


def finish(result: Any, write_report: Callable[[Any], Path] | None) -> None:
    """Say where a job's results are, and write its report or warn that an old one lies there."""
    say(f"Results: {result.folder}")
    if write_report:
        with TerminalProgress() as progress:
            progress.update("Writing the report", 0, 1)
            page = write_report(result)
        say(f"Report: {page}")
    elif (result.folder / "report.html").exists():
        say("The report there was not rebuilt. Leave out --no-report to bring it up to date.")


class TerminalProgress(Progress):
    """Bars on a terminal, and a line for each quarter of a job in a log."""

    def __init__(self) -> None:
        self._console = _console(stderr=True)
        self._bars = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
            disable=not self._console.is_terminal,
        )
        self._tasks: dict[str, progress.TaskID] = {}
        self._said: set[str] = set()

    def __enter__(self) -> TerminalProgress:
        self._bars.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._bars.live.stop()

    def update(self, label: str, done: int, total: int) -> None:
        if label not in self._tasks:
            self._tasks[label] = self._bars.add_task(_plain(label))
        self._bars.update(self._tasks[label], completed=done, total=total, visible=done != total)
        if self._bars.disable and total:
            self._once(f"{label}: {4 * done // total * 25}%")

    def notice(self, text: str) -> None:
        self._once(f"Note: {text}")

    def _once(self, line: str) -> None:
        if line not in self._said:
            self._said.add(line)
            self._console.print(_plain(line), soft_wrap=True)
