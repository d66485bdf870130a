"""The fits behind `reproduce`: from the paper's protocol to ours, one change at a time."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from problearn.data.dataset import Dataset, Task
from problearn.data.public.catalog import PAPER_DATASETS, load_public
from problearn.models.catalog import PAPER_MODELS, resolve
from problearn.models.protocol import PROTOCOLS, Protocol
from problearn.paper.replay import replay
from problearn.progress import Progress
from problearn.runs.extending import entered
from problearn.runs.lineup import Lineup
from problearn.runs.settings import Settings
from problearn.runs.storage.cohorts import Cohort, ideal_observer
from problearn.runs.storage.folder import default_folder
from problearn.runs.workspace import workspace

PUBLISHED_FITS = "published fits"


class Step(NamedTuple):
    """How the models are refitted at one step of the audit."""

    protocol: Protocol
    told_the_range: bool = True
    score: str = "mse"


REFITS = {
    "our optimiser": Step(PROTOCOLS["published"]),
    "same trial": Step(Protocol(equations=True, bounds=True)),
    "original equations": Step(Protocol(bounds=True)),
    "wider bounds": Step(PROTOCOLS["standard"]),
    "range not told": Step(PROTOCOLS["standard"], told_the_range=False),
    "likelihood": Step(PROTOCOLS["standard"], told_the_range=False, score="likelihood"),
}
STEPS = (PUBLISHED_FITS, *REFITS)
#: Khaw's shift is inferred, so the audit is also made without it.
UNSHIFTED = "khaw2017, rows as filed"
TABLES = ("checks", "replay", "audit", "winners")


@dataclass(frozen=True)
class AuditFits:
    """What `reproduce` compares with the paper.

    Attributes
    ----------
    replay
        The result of `replay` for all three datasets.
    errors
        The step's held-out score, a row a subject and a column a model, by dataset and step.
    observers
        Each dataset as the paper read it, with the ideal observer's estimates.
    """

    folder: Path
    replay: pd.DataFrame
    errors: Mapping[tuple[str, str], pd.DataFrame]
    observers: Mapping[str, tuple[Dataset, np.ndarray]]
    free_parameters: Mapping[str, int]


def audit_fits(
    out: str | Path | None,
    data_dir: str | Path | None,
    seed: int,
    jobs: int | None,
    progress: Progress,
) -> AuditFits:
    """Replay the paper's fits, and refit at each step."""
    settings = Settings.checked("published", seed, "default", "session", "none")

    def cohort(name: str, aligned: bool) -> Cohort:
        dataset = load_public(name, data_dir=data_dir, aligned=aligned, progress=progress)
        return Cohort(dataset, settings.folds)

    as_filed = {name: cohort(name, aligned=False) for name in PAPER_DATASETS}
    aligned = as_filed | {
        "khaw2017": cohort("khaw2017", aligned=True),
        UNSHIFTED: as_filed["khaw2017"],
    }
    replayed = pd.concat(
        [replay(each, data_dir, progress) for each in as_filed.values()], ignore_index=True
    )

    errors, entries = {}, {}
    for name, shifted in aligned.items():
        original = as_filed[shifted.dataset.name]
        rows = replayed[replayed["dataset"] == shifted.dataset.name]
        errors[name, PUBLISHED_FITS] = mean_over_folds(rows, "paper_mse")
        for step, (protocol, told_the_range, score) in REFITS.items():
            chosen = original if protocol.timing else shifted
            if not told_the_range:
                task = Task(chosen.dataset.task.hazard)
                chosen = replace(chosen, dataset=replace(chosen.dataset, task=task))
            lineup = Lineup("paper", protocol, score=score, progress=progress)
            lineup.settle([chosen.dataset])
            entries[name, step] = [entry for _, entry in entered(lineup, chosen, settings)]

    folder = Path(out or default_folder(["reproduce"], seed)).expanduser().resolve()
    files = [f"{name}.csv" for name in TABLES]
    manifest = {"kind": "reproduce", "options": {"seed": seed}}
    with workspace(folder, files, manifest, settings, jobs, None, progress) as opened:
        opened.fit([entry for own in entries.values() for entry in own])
        for key, own in entries.items():
            columns = {
                each.program.name: [fit.cv_loss for fit in opened.fits(each)] for each in own
            }
            errors[key] = pd.DataFrame(columns, own[0].cohort.dataset.subjects)
    return AuditFits(
        folder,
        replayed,
        {(name, step): errors[name, step] for name in aligned for step in STEPS},
        {name: (each.dataset, ideal_observer(each.dataset)) for name, each in as_filed.items()},
        {chain.name: len(chain.parameters) for chain in resolve("paper")},
    )


def mean_over_folds(replayed: pd.DataFrame, column: str) -> pd.DataFrame:
    """A row a subject and a column a model. As in the paper, an empty fold is skipped."""
    table = replayed.pivot_table(column, "subject", "model", sort=False)
    return table[list(PAPER_MODELS)]
