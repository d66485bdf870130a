"""How probable subjects' responses are at given parameters."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from problearn.data.dataset import Dataset
from problearn.data.table.options import TableOptions, with_inputs
from problearn.errors import InputError
from problearn.fitting.inputs import check_inputs
from problearn.fitting.scoring.objective import Objective
from problearn.models.catalog import ModelSpec
from problearn.models.chain import Chain
from problearn.models.overrides import Overrides
from problearn.progress import Progress
from problearn.runs.lineup import LIKELIHOOD, Lineup, ResponseSpec
from problearn.text import listing
from problearn.workflows.load_data import DataSpec, check_options_apply, load_data

_BATCH_TRIALS = 500_000


def log_likelihood(
    model: ModelSpec,
    data: DataSpec,
    parameters: Mapping[str, Any] | pd.DataFrame,
    *,
    response: ResponseSpec | None = None,
    protocol: str = "standard",
    overrides: Overrides | None = None,
    table: TableOptions | None = None,
    data_dir: str | Path | None = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Each subject's log likelihood, as `run` scores it, at these parameters.

    Parameters
    ----------
    parameters
        A value for each parameter of the model and its response: one number for everyone, or a
        list in the order of the dataset's subjects. A frame has a column for each, and is matched
        to the subjects by its column or index ``subject``. Bounds do not apply.
    response
        As for `run`.

    Returns
    -------
    DataFrame
        ``subject, log_likelihood, responses``. It is the sum over all of the subject's responses,
        in nats, and NaN where the model is invalid.

    Examples
    --------
    >>> trials = pd.DataFrame({"outcome": [1, 1], "choice": [0, 1]})
    >>> values = {"learning_rate": 0.5, "slope": 1, "bias": 0, "stickiness": 0, "lapse": 0}
    >>> np.exp(log_likelihood("delta_rule", trials, values)["log_likelihood"]).round(6).tolist()
    [0.375]
    """
    progress = progress or Progress()
    lineup = Lineup(
        model, protocol, score=LIKELIHOOD, response=response, overrides=overrides, progress=progress
    )
    if len(lineup.names) > 1:
        raise InputError(f"Give one model, not {listing(lineup.names)}.")
    check_options_apply([data], table)
    table = with_inputs(table, lineup.inputs)
    dataset = load_data(data, protocol=protocol, table=table, data_dir=data_dir, progress=progress)
    for note in dataset.notes:
        progress.notice(note)
    lineup.settle([dataset])
    (planned,) = lineup.on(dataset)
    program, values = planned.contestant.program, _by_subject(planned.chain, dataset, parameters)
    check_inputs(program, dataset)

    # A batch by itself could suggest a coarser scale than the whole dataset has.
    dataset = replace(dataset, scale=None if dataset.has_choices else dataset.response_scale)
    sums, counts = [], []
    for subjects, _ in dataset.batches(_BATCH_TRIALS):
        batch = dataset.select(subjects)
        objective = Objective(program, batch, np.ones(len(batch.outcome), np.int16))
        losses = objective.losses(np.arange(len(subjects)), values[:, subjects])
        sums.append(-objective.loss.reported_unit * losses.sum(axis=0))
        counts.append(objective.counts.sum(axis=0))
    return pd.DataFrame(
        {
            "subject": pd.Index(dataset.subjects, dtype="str"),
            "log_likelihood": np.concatenate(sums),
            "responses": np.concatenate(counts),
        }
    )


def _by_subject(
    chain: Chain, dataset: Dataset, parameters: Mapping[str, Any] | pd.DataFrame
) -> np.ndarray:
    """(parameters, subjects)."""
    if isinstance(parameters, pd.DataFrame) and "subject" in parameters:
        parameters = parameters.set_index("subject")
    given = {str(name): _aligned(values, dataset) for name, values in parameters.items()}
    values, subjects = chain.values(given), len(dataset.subjects)
    if values.shape[1] not in (1, subjects):
        raise InputError(
            f"{dataset.name} has {subjects} subjects, and the parameters have {values.shape[1]} "
            "values. Give one for everyone, or one for each subject."
        )
    return np.broadcast_to(values, (len(values), subjects))


def _aligned(values: Any, dataset: Dataset) -> Any:
    """Values that are labelled by subject, in the subjects' order."""
    unlabelled = not isinstance(values, pd.Series) or (
        values.index.name is None and values.index.equals(pd.RangeIndex(len(values)))
    )
    if unlabelled:
        return values
    labels = values.index.map(str)
    if lacking := [each for each in dataset.subjects if each not in labels]:
        raise InputError(
            f"The parameters have no row for the subjects {listing(lacking)}. Add them."
        )
    if labels.has_duplicates:
        raise InputError("The parameters have several rows for one subject. Keep one of each.")
    return values.set_axis(labels)[list(dataset.subjects)].to_numpy()
