"""Resumable fitting for jobs that keep only scores and parameters: recovery and the audit."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from problearn.errors import InputError
from problearn.fitting.subject_fit import SubjectFit
from problearn.progress import Progress
from problearn.runs.contestants import Entry
from problearn.runs.scheduling import fit_missing, stored_fits
from problearn.runs.settings import Settings
from problearn.runs.storage.folder import claimed
from problearn.runs.storage.store import Store, open_store
from problearn.runs.workers import Workers, workers


@dataclass(frozen=True)
class Study:
    """A claimed folder, and workers."""

    store: Store
    pool: Workers
    settings: Settings
    progress: Progress

    def fit(self, entries: Sequence[Entry]) -> list[list[SubjectFit]]:
        """Each entry's fits, a subject at a time."""
        fit_missing(self.store, self.pool, self.settings, entries, self.progress, for_report=False)
        return [list(stored_fits(self.store, entry.key, entry)) for entry in entries]


@contextmanager
def study(
    command: str,
    folder: Path,
    files: Sequence[str],
    options: Mapping[str, Any],
    settings: Settings,
    jobs: int | None,
    scheduler: Any,
    progress: Progress,
) -> Iterator[Study]:
    """Open a study's folder, unless it holds one with other `options`."""
    options = json.loads(json.dumps(options))
    with (
        workers(jobs, scheduler, progress) as pool,
        claimed(folder, files),
        open_store(folder, create=True) as store,
    ):
        stored = store.begin({"kind": command, "options": options})["options"]
        if changed := [name for name, value in options.items() if stored.get(name) != value]:
            raise InputError(
                f"{folder} holds results with another {changed[0]}: {stored.get(changed[0])}. "
                "Repeat its settings, or use another --out folder."
            )
        yield Study(store, pool, settings, progress)
