"""A run's folder: its name, the right to write in it, and the tables written there."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from problearn.errors import InputError
from problearn.files import UNFINISHED_PREFIX, replacing
from problearn.runs.results import Run
from problearn.runs.storage.store import DATABASE, FORMAT_VERSION
from problearn.text import file_stem, write_csv

RUNS = Path("problearn-runs")
TABLES = ("scores", "parameters", "leaderboard")
SUMMARY, REPORT_MANIFEST = "run.json", "report-files.json"
RUN_FILES = (SUMMARY, *(f"{name}.csv" for name in TABLES))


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


def write_tables(run: Run, manifest: Mapping[str, Any]) -> None:
    """Write the files that are for people and other programs. Nothing reads them back."""
    for name in TABLES:
        write_csv(getattr(run, name), run.folder / f"{name}.csv")
    shown = ("sha256", "parameters", "overrides")
    datasets = {
        name: {
            **record,
            "subjects": len(record["subjects"]),
            "models": {
                model: {key: entry[key] for key in shown}
                for model, entry in record["models"].items()
            },
        }
        for name, record in manifest["datasets"].items()
    }
    summary = {"format_version": FORMAT_VERSION, **manifest, "datasets": datasets}
    with replacing(run.folder / SUMMARY) as path:
        path.write_text(json.dumps(summary, indent=1) + "\n", encoding="utf-8")
