"""A model as a plain function of its parameters, for optimisers and samplers of your own."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from problearn.compiler.preparation import prepare
from problearn.data.dataset import Task
from problearn.errors import InputError
from problearn.models.catalog import ModelSpec, resolve_one
from problearn.models.overrides import Overrides


def compile_model(
    model: ModelSpec,
    outcomes: ArrayLike,
    *,
    task: Task = Task(),
    protocol: str = "standard",
    overrides: Overrides | None = None,
) -> Callable[..., np.ndarray]:
    """A function from parameters, by name, to the model's estimates after these outcomes.

    Parameters
    ----------
    outcomes : (trials,) or (sessions, trials)
        0 or 1.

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
    program, flat = prepare(chain, task), given.astype(float).reshape(-1, 1)
    trials, sessions = given.shape[-1], given.size // given.shape[-1]

    @lru_cache(maxsize=8)
    def planned(sets: int) -> Callable[[np.ndarray], np.ndarray]:
        starts = np.tile(np.arange(sessions) * trials, sets)
        columns = np.repeat(np.arange(sets), sessions)
        return program.planned(flat, starts, np.full_like(starts, trials), columns)

    def estimates(**parameters: ArrayLike) -> np.ndarray:
        values = chain.values(parameters)
        found = planned(values.shape[1])(values)
        for value in parameters.values():
            if hasattr(value, "__len__"):
                return found.reshape(-1, *given.shape)
        return found.reshape(given.shape)

    return estimates
