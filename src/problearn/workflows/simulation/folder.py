"""The folder of a study by simulation. Its tables are rewritten whole, so it may only grow."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from problearn.errors import InputError
from problearn.progress import Progress
from problearn.runs.storage.folder import default_folder
from problearn.runs.workspace import Workspace, workspace
from problearn.text import write_csv
from problearn.workflows.simulation.plan import Plan

#: What a study covers: lists that may gain members, and counts that may rise.
Extent = Mapping[str, int | list[Any]]


@dataclass(frozen=True)
class Study:
    """An open folder."""

    folder: Path
    workspace: Workspace
    extent: Extent

    def write(self, tables: Mapping[str, pd.DataFrame]) -> None:
        """Replace the folder's tables, by their files' names."""
        manifest = self.workspace.manifest
        for path in (self.folder / name for name in tables if "extent" not in manifest):
            # Format 1 has no extent, so its tables may hold rows that these lack.
            if path.exists():
                kept = path.replace(path.with_stem(f"{path.stem}_earlier"))
                self.workspace.progress.notice(f"The earlier {path.name} is kept as {kept.name}.")
        self.workspace.store.commit({**manifest, "extent": self.extent})
        for name, table in tables.items():
            write_csv(table, self.folder / name)


def extent_of(plan: Plan, subjects: int) -> Extent:
    sizes = [each and [each.sessions, each.trials] for each in plan.designs]
    return {"models": list(plan.programs), "subjects": subjects, "sizes": sizes}


def folder_for(out: str | Path | None, word: str, plan: Plan, identity: Sequence[object]) -> Path:
    """The folder that was given, or one named after the plan and whatever else defines the job."""
    names = list(plan.programs)
    named = default_folder([word, f"{len(names)}_models"], [plan.options(), names, *identity])
    return Path(out or named).expanduser().resolve()


@contextmanager
def study(
    folder: Path,
    files: Sequence[str],
    manifest: Mapping[str, Any],
    extent: Extent,
    plan: Plan,
    jobs: int | None,
    scheduler: Any,
    progress: Progress,
) -> Iterator[Study]:
    """As `workspace`, with the plan's options, refusing a folder that covers more than `extent`."""
    manifest = {**manifest, "options": plan.options() | manifest.get("options", {})}
    with workspace(folder, files, manifest, plan.settings, jobs, scheduler, progress) as opened:
        for name, had in opened.manifest.get("extent", {}).items():
            now: Any = extent[name]
            if had > now if isinstance(had, int) else any(each not in now for each in had):
                raise InputError(
                    f"The study in {folder} has {name} that this one lacks. Include them to "
                    "extend it, or use another --out folder."
                )
        yield Study(folder, opened, extent)
