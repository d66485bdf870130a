"""Running links as the Python that they are written in."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from problearn.data.dataset import Task
from problearn.errors import InputError, ModelError
from problearn.models.chain import Link
from problearn.models.declaration import SessionModel
from problearn.models.error_messages import explain
from problearn.models.inputs import made_up


def interpret(
    links: Sequence[Link], task: Task, trials: np.ndarray, values: np.ndarray, latents: bool
) -> list[list[np.ndarray]]:
    """One session under several parameter sets.

    Parameters
    ----------
    trials : (trials, 1 + inputs)
        The outcome, and then every link's inputs.
    values : (parameters, sets)

    Returns
    -------
    For each link, its estimates and then, if asked for, its latent variables: (sets, trials) each.
    """
    outputs: list[list[np.ndarray]] = []
    outcomes, inputs = trials[:, 0], trials[:, 1:]
    for link in links:
        read, inputs = np.hsplit(inputs, [len(link.inputs)])
        own, values = np.split(values, [len(link.parameters)])
        beliefs = outputs[-1][0] if outputs else None
        outputs.append(run_link(link, task, outcomes, own, latents, beliefs, read))
    return outputs


def run_link(
    link: Link,
    task: Task,
    outcomes: np.ndarray,
    values: np.ndarray,
    latents: bool,
    beliefs: np.ndarray | None = None,
    inputs: np.ndarray | None = None,
) -> list[np.ndarray]:
    """One link's part of `interpret`. A stage reads `beliefs`, of shape (sets, trials).

    `inputs` has shape (trials, the link's inputs), and is made up if it is not given.
    """
    declared = list(link.inputs.values())
    inputs = made_up(declared, len(outcomes)) if inputs is None else inputs
    columns = [
        np.nan_to_num(column).astype(int) if each.levels else column.copy()
        for each, column in zip(declared, inputs.T)
    ]
    names = [name for name, _ in link.latents] if latents else []
    shape = (values.shape[1], len(outcomes))
    try:
        with np.errstate(all="ignore"):
            if getattr(link.declaration, "vectorized", False):
                model = link.create(np.array(values, order="C"), task)
                return _session(link, model, outcomes, columns, names, shape)
            outputs = np.full((1 + len(names), *shape), math.nan)
            for index, column in enumerate(values.T.tolist()):
                belief = None if beliefs is None else beliefs[index]
                model = link.create(column, task)
                _fill(outputs[:, index], link, model, outcomes, columns, names, belief)
            return list(outputs)
    except InputError:
        raise
    except Exception as error:
        raise ModelError(f"The model {link.declaration.name} fails: {explain(error)}") from None


def _fill(
    outputs: np.ndarray,
    link: Link,
    model: Any,
    outcomes: np.ndarray,
    inputs: list[np.ndarray],
    names: list[str],
    beliefs: np.ndarray | None,
) -> None:
    """Impossible arithmetic leaves NaN from that trial on, as it does in compiled code."""
    rows: list[list[Any]] = []
    try:
        if isinstance(model, SessionModel):
            outputs[:] = _session(link, model, outcomes, inputs, names, outcomes.shape)
            return
        model.start()
        given = outcomes if beliefs is None else beliefs, outcomes.astype(int), *inputs
        for belief, outcome, *read in zip(*(column.tolist() for column in given)):
            estimate = link.advance(model, belief, outcome, read)
            rows.append([estimate, *(getattr(model, name) for name in names)])
    except ArithmeticError:
        pass
    except ValueError as error:
        # The math module's wording for an argument outside a function's domain.
        if not str(error).startswith(("math domain error", "expected a")):
            raise
    if rows:
        outputs[:, : len(rows)] = _real(model, rows, (len(rows), 1 + len(names)), names).T


def _session(
    link: Link,
    model: SessionModel,
    outcomes: np.ndarray,
    inputs: list[np.ndarray],
    names: list[str],
    shape: tuple[int, ...],
) -> list[np.ndarray]:
    vars(model).update(zip(link.inputs, inputs))
    found = model.latents(outcomes.copy()) if names else {}
    if missing := [name for name in names if name not in found]:
        raise ModelError(
            f"The model {model.name} exports {missing[0]}, but latents() leaves it out."
        )
    results = [model.estimates(outcomes.copy()), *(found[name] for name in names)]
    return [_real(model, result, shape, names) for result in results]


def _real(model: Any, result: Any, shape: tuple[int, ...], names: list[str]) -> np.ndarray:
    try:
        array = np.asarray(result)
    except ValueError:
        array = np.asarray(None)
    if array.shape == shape and array.dtype.kind == "c":
        return np.where(array.imag == 0, array.real, math.nan)
    if array.shape == shape and array.dtype.kind in "biuf":
        return array.astype(float, copy=False)
    if isinstance(model, SessionModel):
        method = model.estimates
        wanted = f"numbers of shape {shape}, one for each outcome, not of shape {array.shape}"
    else:
        method, wanted = model.update, "one number on every trial"
    code = method.__code__
    exported = f", and {', '.join(names)} must be like it, not a list or None" if names else ""
    raise ModelError(
        f"The model {model.name} must return {wanted}{exported}. See {code.co_name}() at "
        f"line {code.co_firstlineno} of {code.co_filename}; is a return missing?"
    )
