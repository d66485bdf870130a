"""A run's folder: its name, the right to write in it, and the tables written there."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import pandas as pd

from problearn.errors import InputError
from problearn.files import UNFINISHED_PREFIX, replacing
from problearn.runs.effects.tables import can_show_effects, effects, varying_gain
from problearn.runs.results import Run
from problearn.runs.storage.model_records import SECTIONS, model_info, section
from problearn.runs.storage.store import DATABASE, FORMAT_VERSION
from problearn.text import file_stem, write_csv

RUNS = Path("problearn-runs")
#: The tables of each score.
TABLES = {
    "mse": ("scores", "parameters", "leaderboard"),
    "likelihood": ("likelihood", "likelihood_parameters", "learners"),
}
SUMMARY, REPORT_MANIFEST = "run.json", "report-files.json"
#: The tables that a run has only if they have rows.
OCCASIONAL_TABLES = {"effects.csv": effects, "varying_gain.csv": varying_gain}
RUN_FILES = (
    SUMMARY,
    *(f"{name}.csv" for names in TABLES.values() for name in names),
    *OCCASIONAL_TABLES,
)


def default_folder(words: Sequence[str], identity: object) -> Path:
    """A folder named with the words, and with a hash of all that sets this job apart."""
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True, default=repr).encode()).hexdigest()
    return RUNS / f"{'-'.join(map(file_stem, words))[:90]}-{digest[:10]}"


@contextmanager
def claimed(folder: Path, files: Sequence[str]) -> Iterator[None]:
    """Keep other processes out of the folder, having made sure that `files` may be written."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a folder.")
    in_the_way = [name for name in (*files, REPORT_MANIFEST) if (folder / name).exists()]
    if in_the_way and not (folder / DATABASE).exists():
        raise InputError(
            f"{folder} holds no run, but has a {in_the_way[0]} that a run would overwrite. "
            "Move it, or use another --out folder."
        )
    folder.mkdir(parents=True, exist_ok=True)
    # The system drops this lock when its process dies, so a killed run leaves none behind.
    lock = filelock.FileLock(folder / ".problearn.lock", blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(
            f"Another process is running in {folder}. Wait for it, or use another --out folder."
        ) from None
    try:
        for leftover in folder.glob(f"{UNFINISHED_PREFIX}*"):
            leftover.unlink()
        yield
    finally:
        lock.release()


def refuse_strangers(folder: Path, manifest: Mapping[str, Any]) -> None:
    """A table of a score that the run does not have yet is someone else's file."""
    records = manifest["datasets"].values()
    for score, names in TABLES.items():
        theirs = [f"{name}.csv" for name in names if (folder / f"{name}.csv").exists()]
        if theirs and not any(section(record, score) for record in records):
            raise _not_ours(folder / theirs[0])


def _not_ours(path: Path) -> InputError:
    return InputError(
        f"{path.parent} has a {path.name} that this run did not write, and would overwrite. "
        "Move it, or use another --out folder."
    )


def _write_or_remove(table: pd.DataFrame, path: Path) -> None:
    """A file with other columns than the table's is someone else's."""
    ours = not path.exists() or path.read_bytes().startswith(f"{','.join(table)}\n".encode())
    if len(table) and not ours:
        raise _not_ours(path)
    if len(table):
        write_csv(table, path)
    elif ours:
        path.unlink(missing_ok=True)


def _with_true_and_false(table: pd.DataFrame) -> pd.DataFrame:
    """R, pandas and spreadsheets all read TRUE and FALSE as such."""
    if "ruled_out" not in table:
        return table
    return table.assign(ruled_out=np.where(table["ruled_out"], "TRUE", "FALSE"))


def write_tables(run: Run, manifest: Mapping[str, Any]) -> None:
    """Write the files that are for people and other programs. Nothing reads them back."""
    scored_by = run.scored_by
    for score, names in TABLES.items():
        for name in names:
            if score in scored_by:
                write_csv(_with_true_and_false(getattr(run, name)), run.folder / f"{name}.csv")
            else:
                (run.folder / f"{name}.csv").unlink(missing_ok=True)
    datasets = {
        name: {
            **record,
            "subjects": len(record["subjects"]),
            **{
                heading: {
                    model: _shown(model, each) for model, each in section(record, role).items()
                }
                for role, heading in SECTIONS.items()
            },
        }
        for name, record in manifest["datasets"].items()
    }
    summary = {"format_version": FORMAT_VERSION, **manifest, "datasets": datasets}
    with replacing(run.folder / SUMMARY) as path:
        path.write_text(json.dumps(summary, indent=1) + "\n", encoding="utf-8")
    expected = any(can_show_effects(run, dataset) for dataset in run.datasets)
    for name, table_of in OCCASIONAL_TABLES.items():
        if expected or (run.folder / name).exists():
            _write_or_remove(table_of(run), run.folder / name)


def _shown(name: str, model_record: Mapping[str, Any]) -> dict[str, Any]:
    info = model_info(name, model_record)
    fitted = {"response": info.response, "varied": info.varied} if info.response else {}
    return {key: model_record[key] for key in ("sha256", "parameters", "overrides")} | fitted
