"""Trial-by-trial estimates and latent variables at a run's fitted parameters."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from problearn.compiler.program import Program
from problearn.data.dataset import Dataset
from problearn.fitting.stretches import Stretches
from problearn.models.catalog import Models
from problearn.runs.fitted_programs import fitted_programs
from problearn.runs.loading import as_run
from problearn.runs.results import Run
from problearn.workflows.predict import ESTIMATE

_BATCH_TRIALS = 500_000


def predict_from(
    run: Run | str | Path, models: Models | None = None, *, held_out: bool = False
) -> pd.DataFrame:
    """Every subject's estimates and latent variables, at the parameters that a run fitted.

    Parameters
    ----------
    models
        Which of the run's models; by default all.
    held_out
        Use the parameters of the fold that holds out each trial, in place of the fit to all trials.

    Returns
    -------
    DataFrame
        A row for each dataset, model and trial. ``fold`` says whose parameters were used. Values
        are empty where a fit failed, a trial is in no fold, or a model lacks the variable.
    """
    return pd.concat(predict_in_parts(run, models, held_out=held_out), ignore_index=True)


def predict_in_parts(
    run: Run | str | Path, models: Models | None = None, *, held_out: bool = False
) -> Iterator[pd.DataFrame]:
    """`predict_from` in pieces with the same columns, so that a large run can be streamed."""
    run = as_run(run)
    programs = {name: fitted_programs(run, name, models) for name in run.datasets}
    given = [name for data in run.datasets.values() for name in data.select([0]).to_frame()]
    latents = [name for own in programs.values() for program in own for name in program.latents]
    columns = list(dict.fromkeys(["dataset", "model", *given, "fold", ESTIMATE, *latents]))
    for name, dataset in run.datasets.items():
        folds = run.folds(name) if held_out else np.zeros(len(dataset.outcome), np.int16)
        for program in programs[name]:
            values = run.fitted_values(name, program.name)
            for subjects, trials in dataset.batches(_BATCH_TRIALS):
                batch = dataset.select(subjects)
                outputs = _outputs(program, batch, folds[trials], values[subjects], held_out)
                added = dict(zip([ESTIMATE, *program.latents], outputs))
                frame = batch.to_frame().assign(
                    dataset=name, model=program.name, fold=folds[trials], **added
                )
                yield frame.reindex(columns=columns)


def _outputs(
    program: Program, batch: Dataset, folds: np.ndarray, values: np.ndarray, held_out: bool
) -> np.ndarray:
    # The fit to all trials is fold 0, but every trial has to be in a stretch.
    stretches = Stretches(batch, folds if held_out else folds + 1)
    chosen = values[stretches.subject, stretches.fold * held_out].T
    return stretches.outputs(program, chosen, ~np.isnan(chosen).any(axis=0), latents=True)
