"""Trial-by-trial estimates and latent variables at a run's fitted parameters."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from problearn.models.catalog import Models
from problearn.runs.results import Run
from problearn.workflows.regressors.export import Export, made_way
from problearn.workflows.regressors.numbers import with_numbers


def predict_from(
    run: Run | str | Path,
    models: Models | None = None,
    *,
    score: str | None = None,
    held_out: bool = False,
    as_typed: bool = False,
) -> pd.DataFrame:
    """Every subject's estimates and latent variables, at the parameters that a run fitted.

    Parameters
    ----------
    models
        Which of the run's models; by default all.
    score
        Whose fits: "mse" or "likelihood". By default least squares, where a dataset has it.
    held_out
        Use the parameters of the fold that holds out each trial, in place of the fit to all trials.
    as_typed
        Leave a file's cells as text, as the command prints them.

    Returns
    -------
    DataFrame
        For each dataset and model, the rows and columns that the data had. ``scored_estimate`` is
        the rating that ``model_estimate`` is scored against, and ``fold`` says whose parameters
        were used. Values are empty where a row is no trial, a fit failed, a trial is in no fold,
        or a model lacks the variable.
    """
    parts = predict_in_parts(run, models, score=score, held_out=held_out, as_typed=as_typed)
    return pd.concat(parts, ignore_index=True)


def predict_in_parts(
    run: Run | str | Path,
    models: Models | None = None,
    *,
    score: str | None = None,
    held_out: bool = False,
    as_typed: bool = False,
) -> Iterator[pd.DataFrame]:
    """`predict_from` in pieces with the same columns, so that a large run can be streamed."""
    export = Export(run, models, score, held_out)
    typed = [name for each in export.datasets for name in each.tables.columns]
    renamed = made_way(typed, export.own_names)
    read = [name for each in export.datasets for name in each.columns_read]
    given = [*(renamed.get(name, name) for name in typed), *read]
    columns = list(dict.fromkeys(["dataset", "model", *given, "fold", *export.variables]))
    for each in export.datasets:
        for variables, values in each.fits:
            for rows in each.tables:
                own, part = rows.frame if as_typed else with_numbers(rows.frame), each.part(rows)
                frame = part.completed(own.rename(columns=renamed)).assign(
                    dataset=each.data.name,
                    model=variables.model,
                    **part.variables(variables, values),
                )
                yield frame.reindex(columns=columns)
