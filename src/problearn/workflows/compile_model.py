"""A model as a plain function of its parameters, for optimisers and samplers of your own."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from problearn.compiler.preparation import prepare
from problearn.compiler.responses.probabilities import Choosing
from problearn.data.arranging import regular_dataset
from problearn.data.dataset import Dataset, Task
from problearn.data.labels import Column, Labels
from problearn.errors import InputError
from problearn.fitting.inputs import check_inputs
from problearn.models.catalog import ModelSpec, resolve_one
from problearn.models.overrides import Overrides


def compile_model(
    model: ModelSpec,
    outcomes: ArrayLike,
    *,
    cues: ArrayLike | None = None,
    inputs: Mapping[str, ArrayLike] | None = None,
    before: bool = False,
    task: Task = Task(),
    protocol: str = "standard",
    overrides: Overrides | None = None,
) -> Callable[..., np.ndarray]:
    """A function from parameters, by name, to the model's estimates after these outcomes.

    Parameters
    ----------
    outcomes : (trials,) or (sessions, trials)
        0 or 1.
    cues
        A label for each outcome. Each cue has its own learner within a session.
    inputs
        The columns that the model reads, by name, with a value for each outcome.
    before
        Give the estimate before each outcome, from which a choice is made.

    Returns
    -------
    function
        Its result is shaped like `outcomes`. If any parameter is an array of shape (sets,), the
        result has a first axis of that length as well. An invalid trajectory holds NaN.

    Examples
    --------
    >>> estimates = compile_model("delta_rule", [1, 1, 0])
    >>> estimates(learning_rate=0.5)
    array([0.75  , 0.875 , 0.4375])
    >>> estimates(learning_rate=[0.1, 0.5]).shape
    (2, 3)
    """
    try:
        given = np.asarray(outcomes)
    except ValueError:
        raise InputError("The sessions differ in length. Compile each length by itself.") from None
    if given.ndim not in (1, 2) or not given.size or not np.isin(given, (0, 1)).all():
        raise InputError("Give outcomes of 0 or 1, with shape (trials,) or (sessions, trials).")
    chain = resolve_one(model, protocol, overrides)
    program = Choosing.of(prepare(chain, task)) if before else prepare(chain, task)
    dataset = _dataset(given, {**(inputs or {}), **({} if cues is None else {"cue": cues})})
    check_inputs(program, dataset)
    streams, order = dataset.streams
    trials, offsets = program.trials_of(streams), streams.session_offsets
    as_given = order if isinstance(order, slice) else np.argsort(order)

    @lru_cache(maxsize=8)
    def planned(sets: int) -> Callable[[np.ndarray], np.ndarray]:
        starts, lengths = np.tile(offsets[:-1], sets), np.tile(np.diff(offsets), sets)
        return program.planned(trials, starts, lengths, np.arange(sets).repeat(len(offsets) - 1))

    def estimates(**parameters: ArrayLike) -> np.ndarray:
        values = chain.values(parameters)
        found = planned(values.shape[1])(values).reshape(-1, given.size)[:, as_given]
        for value in parameters.values():
            if hasattr(value, "__len__"):
                return found.reshape(-1, *given.shape)
        return found.reshape(given.shape)

    return estimates


def _dataset(outcomes: np.ndarray, given: Mapping[str, ArrayLike]) -> Dataset:
    columns: dict[str, Column] = {}
    for name, values in given.items():
        try:
            flat = np.broadcast_to(values, outcomes.shape).ravel()
        except ValueError:
            raise InputError(f"Give {name} the shape of the outcomes, {outcomes.shape}.") from None
        labelled = name in ("cue", "condition") or flat.dtype.kind not in "biuf"
        columns[name] = Labels.of(flat) if labelled else flat
    shaped = outcomes.reshape(1, -1, outcomes.shape[-1])
    unknown = np.full(shaped.shape, np.nan)
    dataset = regular_dataset("`inputs`", shaped, unknown, unknown, columns=columns)
    trial = columns.get("trial")
    return replace(dataset, trial=trial) if isinstance(trial, np.ndarray) else dataset
