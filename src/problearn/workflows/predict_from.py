"""Trial-by-trial estimates and latent variables at a run's fitted parameters."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from problearn.compiler.program import Program
from problearn.data.dataset import Dataset
from problearn.errors import InputError
from problearn.fitting.stretches import outputs_by_label
from problearn.models.catalog import Models
from problearn.runs.fitted_programs import fitted_programs
from problearn.runs.loading import as_run
from problearn.runs.results import Run
from problearn.workflows.predict import ESTIMATE

_BATCH_TRIALS = 500_000


def predict_from(
    run: Run | str | Path,
    models: Models | None = None,
    *,
    score: str | None = None,
    held_out: bool = False,
) -> pd.DataFrame:
    """Every subject's estimates and latent variables, at the parameters that a run fitted.

    Parameters
    ----------
    models
        Which of the run's models; by default all.
    score
        Whose fits: "mse" or "likelihood". By default least squares, if the run has it.
    held_out
        Use the parameters of the fold that holds out each trial, in place of the fit to all trials.

    Returns
    -------
    DataFrame
        A row for each dataset, model and trial. ``fold`` says whose parameters were used. Values
        are empty where a fit failed, a trial is in no fold, or a model lacks the variable.
    """
    return pd.concat(
        predict_in_parts(run, models, score=score, held_out=held_out), ignore_index=True
    )


def predict_in_parts(
    run: Run | str | Path,
    models: Models | None = None,
    *,
    score: str | None = None,
    held_out: bool = False,
) -> Iterator[pd.DataFrame]:
    """`predict_from` in pieces with the same columns, so that a large run can be streamed."""
    run = as_run(run)
    score = score or run.scored_by[-1]
    fitted = {name: fitted_programs(run, name, models, score) for name in run.datasets}
    if not any(fitted.values()):
        raise InputError(
            f"The run has no such fits by the score {score}. Repeat it with --score both, or give "
            f"--score {run.scored_by[0]}."
        )
    given = [name for data in run.datasets.values() for name in data.select([0]).to_frame()]
    latents = [name for own in fitted.values() for each in own for name in each.program.latents]
    columns = list(dict.fromkeys(["dataset", "model", *given, "fold", ESTIMATE, *latents]))
    for name, dataset in run.datasets.items():
        folds = run.folds(name) if held_out else np.zeros(len(dataset.outcome), np.int16)
        for program, values in ((each.program, each.values) for each in fitted[name]):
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
    # Labels count from 1, so the fit to all trials is given that place.
    labels, values = (folds, values) if held_out else (folds + 1, values[:, [0, 0]])
    return outputs_by_label(program, batch, labels, values, latents=True)
