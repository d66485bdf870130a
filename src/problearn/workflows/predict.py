"""A model's estimates and latent variables at given parameters."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from problearn.compiler.preparation import prepare
from problearn.data.dataset import Dataset
from problearn.data.table.options import TableOptions
from problearn.errors import InputError
from problearn.models.catalog import ModelSpec, resolve_one
from problearn.models.overrides import Overrides
from problearn.progress import Progress
from problearn.workflows.load_data import DataSpec, check_options_apply, is_table, load_data

ESTIMATE = "model_estimate"


def predict(
    model: ModelSpec,
    data: DataSpec,
    parameters: Mapping[str, float] | None = None,
    *,
    protocol: str = "standard",
    overrides: Overrides | None = None,
    table: TableOptions | None = None,
    data_dir: str | Path | None = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """The data's rows, with the model's estimate after each outcome and its latent variables.

    Parameters
    ----------
    data
        As for `run`, but a table needs only an ``outcome`` column.
    parameters
        A value for each of the model's free parameters.

    Returns
    -------
    DataFrame
        The input's columns, ``model_estimate``, and columns that end in ``_before`` or ``_after``
        to say whether they are known before the row's outcome.

    Examples
    --------
    >>> trials = pd.DataFrame({"outcome": [1, 1, 0]})
    >>> predict("delta_rule", trials, {"learning_rate": 0.5})["model_estimate"].tolist()
    [0.75, 0.875, 0.4375]
    """
    progress = progress or Progress()
    chain = resolve_one(model, protocol, overrides)
    values = chain.values({} if parameters is None else parameters)
    for (name, parameter), value in zip(chain.parameters.items(), values[:, 0]):
        if not parameter.low <= value <= parameter.high:
            progress.notice(f"{name} = {value} lies outside {parameter.low} to {parameter.high}.")
    check_options_apply([data], table)
    if not isinstance(data, Dataset) and is_table(data):
        from problearn.data.table.reader import read_rows

        frame, dataset, rows = read_rows(data, table or TableOptions())
    else:
        dataset = load_data(data, protocol=protocol, data_dir=data_dir, progress=progress)
        frame, rows = dataset.to_frame(), np.arange(len(dataset.outcome))
    for note in dataset.notes:
        progress.notice(note)

    names = [ESTIMATE, *chain.latents]
    if taken := [name for name in names if name in frame.columns]:
        raise InputError(f"The data already have a column {taken[0]}. Rename or drop it.")
    outputs = np.full((len(names), len(frame)), np.nan)
    for_subjects = np.repeat(values, len(dataset.subjects), axis=1)
    outputs[:, rows] = prepare(chain, dataset.task).over(dataset, for_subjects, latents=True)
    if invalid := np.count_nonzero(~np.isfinite(outputs[0, rows])):
        progress.notice(f"{chain.name} is invalid on {invalid} trials at these parameters.")
    return frame.assign(**dict(zip(names, outputs)))
