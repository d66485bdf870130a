"""A claimed folder with its store and workers: what `run`, `recover` and `reproduce` fit into."""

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
class Workspace:
    """Where fits are made and kept.

    Attributes
    ----------
    manifest
        As the folder had it when it was opened.
    """

    store: Store
    manifest: Mapping[str, Any]
    pool: Workers
    settings: Settings
    progress: Progress

    def fit(self, entries: Sequence[Entry]) -> None:
        """Make whichever of the entries' fits are missing. Only a run keeps its predictions."""
        for_report = self.manifest["kind"] == "run"
        fit_missing(self.store, self.pool, self.settings, entries, self.progress, for_report)

    def fits(self, entry: Entry) -> Iterator[SubjectFit]:
        """An entry's fits, a subject at a time."""
        return stored_fits(self.store, entry.key, entry)


@contextmanager
def workspace(
    folder: Path,
    files: Sequence[str],
    manifest: Mapping[str, Any],
    settings: Settings,
    jobs: int | None,
    scheduler: Any,
    progress: Progress,
) -> Iterator[Workspace]:
    """Open a folder in which to write `files`.

    `manifest` is what a new folder starts with. One that holds results has to agree with it in
    its ``kind``, and in every one of its ``settings`` or ``options``.
    """
    wanted = json.loads(json.dumps(manifest))
    with (
        workers(jobs, scheduler, progress) as pool,
        claimed(folder, files),
        open_store(folder, create=True) as store,
    ):
        stored = store.begin(wanted)
        for group in wanted.keys() & {"settings", "options"}:
            for name, value in wanted[group].items():
                if (other := stored[group].get(name)) != value:
                    raise InputError(
                        f"{folder} holds results with another {name} setting: "
                        f"{_difference(name, other, value)}. Repeat its settings to extend it, or "
                        "use another --out folder."
                    )
        yield Workspace(store, stored, pool, settings, progress)


def _difference(name: str, stored: object, wanted: object) -> str:
    if isinstance(stored, dict):
        return ", ".join(f"{key} = {value}" for key, value in stored.items()) or "none"
    return "none" if stored is None else f"--{name} {stored}, not {wanted}"
