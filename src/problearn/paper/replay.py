"""The paper's held-out errors, computed again at the paper's own parameters."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from problearn.compiler.preparation import prepare
from problearn.fitting.scoring.objective import Objective
from problearn.models.catalog import PAPER_MODELS, resolve_one
from problearn.models.overrides import Overrides
from problearn.models.protocol import PROTOCOLS
from problearn.paper.published_fits import published_fits
from problearn.progress import Progress
from problearn.runs.storage.cohorts import Cohort


def replay(cohort: Cohort, data_dir: str | Path | None, progress: Progress) -> pd.DataFrame:
    """A row for each model, subject and fold of one of the paper's datasets.

    Returns
    -------
    DataFrame
        ``dataset, model, subject, fold, paper_mse, test_mse, train_mse, negative_precision``. The
        last marks HGF folds whose precision is not positive somewhere in the held-out session.
    """
    dataset, frames = cohort.dataset, []
    for model in PAPER_MODELS:
        paper = published_fits(dataset.name, model, data_dir=data_dir, progress=progress)
        subject, fold = np.indices(paper.test_mse.shape).reshape(2, -1)
        values = paper.parameters.reshape(len(fold), -1).T
        program = prepare(resolve_one(model, "published"), dataset.task)
        objective = Objective(program, dataset, cohort.folds)
        errors, counts = objective.losses(subject, values)[1:], objective.counts[1:, subject]
        held_out = np.arange(len(errors))[:, None] == fold
        columns = {
            "subject": np.array(dataset.subjects)[subject],
            "fold": fold + 1,
            "paper_mse": paper.test_mse.ravel(),
            "test_mse": errors.sum(axis=0, where=held_out) / counts.sum(axis=0, where=held_out),
            "train_mse": errors.sum(axis=0, where=~held_out) / counts.sum(axis=0, where=~held_out),
            "negative_precision": model == "hgf" and _negative_precision(cohort, values),
        }
        frames.append(pd.DataFrame({"dataset": dataset.name, "model": model, **columns}))
    return pd.concat(frames, ignore_index=True)


def _negative_precision(cohort: Cohort, values: np.ndarray) -> np.ndarray:
    """Whether each session invalidates the classic HGF, at its own column of `values`."""
    dataset, unlagged = cohort.dataset, replace(PROTOCOLS["published"], lag=False)
    classic = resolve_one("hgf", unlagged, Overrides(settings={"equations": "classic"}))
    offsets = dataset.session_offsets
    estimates = prepare(classic, dataset.task).trajectories(
        dataset.outcome[:, None], offsets[:-1], np.diff(offsets), values
    )
    return np.logical_or.reduceat(np.isnan(estimates[0]), offsets[:-1])
