"""A model's estimates and latent variables at given parameters."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from problearn.compiler.preparation import prepare
from problearn.compiler.responses.responding import responding
from problearn.data.dataset import Dataset
from problearn.data.table.options import TableOptions, with_inputs
from problearn.errors import InputError
from problearn.fitting.inputs import check_inputs
from problearn.models.catalog import ModelSpec, one_model
from problearn.models.chain import Chain
from problearn.models.overrides import Overrides
from problearn.progress import Progress
from problearn.workflows.load_data import DataSpec, check_options_apply, is_table, load_data
from problearn.workflows.regressors.variables import Variables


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
        to say whether they are known before the row's outcome. Choices add
        ``model_estimate_before`` and, if the model ends in a response as ``"hmm+softmax"`` does,
        ``choice_probability_before``.

    Examples
    --------
    >>> trials = pd.DataFrame({"outcome": [1, 1, 0]})
    >>> predict("delta_rule", trials, {"learning_rate": 0.5})["model_estimate"].tolist()
    [0.75, 0.875, 0.4375]
    """
    progress = progress or Progress()
    chain = _chain(model, protocol, overrides)
    values = chain.values({} if parameters is None else parameters)
    for (name, parameter), value in zip(chain.parameters.items(), values[:, 0]):
        if not parameter.low <= value <= parameter.high:
            progress.notice(f"{name} = {value} lies outside {parameter.low} to {parameter.high}.")
    check_options_apply([data], table)
    if not isinstance(data, Dataset) and is_table(data):
        from problearn.data.table.reader import read_rows

        options = with_inputs(table, [each.column for each in chain.inputs])
        frame, dataset, rows, choices = read_rows(
            data, options, responses=bool(chain.response), progress=progress
        )
    else:
        dataset = load_data(data, protocol=protocol, data_dir=data_dir, progress=progress)
        frame, rows = dataset.to_frame(), np.arange(len(dataset.outcome))
        choices = dataset.has_choices
    for note in dataset.notes:
        progress.notice(note)
    if chain.response and not choices:
        raise InputError(
            f"{chain.name} ends in a response for choices, and {dataset.name} has none. Leave the "
            "response out, or name the column with --columns choice=NAME."
        )

    program = responding(prepare(chain.without_response(), dataset.task), chain)
    check_inputs(program, dataset)
    variables = Variables(program, choices)
    if taken := [name for name in variables.names if name in frame.columns]:
        raise InputError(f"The data already have a column {taken[0]}. Rename or drop it.")
    outputs = np.full((len(variables.names), len(frame)), np.nan)
    found = variables.of(dataset, np.tile(values.T, (len(dataset.subjects), 1, 1)))
    for output, own in zip(outputs, found.values()):
        output[rows] = own
    if invalid := np.count_nonzero(~np.isfinite(outputs[0, rows])):
        progress.notice(f"{chain.name} is invalid on {invalid} trials at these parameters.")
    return frame.assign(**dict(zip(variables.names, outputs)))


def _chain(model: ModelSpec, protocol: str, overrides: Overrides | None) -> Chain:
    """The model, with its response only if that is for choices: no other adds a column."""
    chain = one_model(model, protocol)
    if getattr(chain.links[-1].declaration, "kind", "") != "choice":
        chain = chain.without_response()
    return (overrides or Overrides()).apply([chain])[0]
