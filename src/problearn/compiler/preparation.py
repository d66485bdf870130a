"""Turning a chain into a program, and making sure that the two agree."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from problearn.compiler.agreement import Comparison
from problearn.compiler.compiled_link import CompiledLink
from problearn.compiler.graph.symbols import NotCompilable
from problearn.compiler.inspection.references import names_in, own_functions
from problearn.compiler.interpreter import run_link
from problearn.compiler.program import Program
from problearn.compiler.tracing.state import containers
from problearn.compiler.tracing.tracer import trace
from problearn.data.dataset import Task
from problearn.errors import ModelError
from problearn.models.chain import Chain, Link
from problearn.models.declaration import SessionModel
from problearn.models.error_messages import explain
from problearn.models.inputs import made_up
from problearn.models.parameter import Parameter

#: The trials in a probe, which is a test session. The long one lets counters, saturation and rare
#: events show.
SHORT_PROBE, LONG_PROBE = 60, 1000
_PROBE_SETS = 3
#: The most operations in `start` and one `update`. Each takes most of a millisecond to compile.
#: That pays for longer where Python's own loops would do the work than where NumPy would.
MAX_OPERATIONS_IN_LOOPS, MAX_OPERATIONS_IN_ARRAYS = 25_000, 8000
#: How many operations each of these takes on a processor.
_EXPANDED_SIZES = {"exp": 40, "log": 45, "power": 100}


def prepare(chain: Chain, task: Task, as_written: str = "") -> Program:
    """Compile as much of the end of the chain as can be. Mistakes in it raise `ModelError`.

    None of the user's code is remembered, so an edited helper or constant always counts.
    If `as_written` gives a reason, none of the user's own links is compiled.
    """
    written, reason = list(chain.links), ""
    compiled: list[CompiledLink] = []
    while written:
        link = written[-1]
        if as_written and not link.built_in:
            reason = as_written
            break
        try:
            compiled.insert(0, compile_link(link, task))
        except NotCompilable as error:
            reason = str(error)
            break
        written.pop()
    return Program(
        chain.name,
        chain.parameters,
        chain.latents,
        task,
        tuple(written),
        tuple(compiled),
        reason,
        chain.inputs,
        built_in=all(link.built_in for link in chain.links),
    )


def probe_outcomes(trials: int, seed: int = 0) -> np.ndarray:
    """Outcomes with streaks and reversals, to exercise a model."""
    probability = np.resize(np.repeat([0.5, 0.9, 0.1, 0.7] * 3 + [1] * 4 + [0] * 4, 15), trials)
    return (np.random.default_rng(seed).random(trials) < probability).astype(float)


def probe_values(parameters: Mapping[str, Parameter], sets: int = _PROBE_SETS) -> np.ndarray:
    """Parameter sets from all over the bounds, with shape (parameters, sets)."""
    generator = np.random.default_rng(0)
    rows = [
        parameter.from_unit((generator.permutation(sets) + generator.random(sets)) / sets)
        for parameter in parameters.values()
    ]
    return np.reshape(rows, (len(parameters), sets))


_COMPILED_BUILT_INS: dict[tuple[object, ...], CompiledLink] = {}


def compile_link(link: Link, task: Task) -> CompiledLink:
    """One link's arithmetic, checked against its Python. Raises `NotCompilable` with a reason."""
    if not link.built_in:
        return _checked_link(link, task)
    functions = own_functions(link.declaration)
    # Most never look at the task, and so are traced once for all datasets.
    for_task = task if any("task" in names_in(each) for each in functions) else None
    key = (link.declaration, for_task, *link.parameters, *link.settings.items(), *functions)
    if key not in _COMPILED_BUILT_INS:
        _COMPILED_BUILT_INS[key] = _checked_link(link, task)
    return _COMPILED_BUILT_INS[key]


def _checked_link(link: Link, task: Task) -> CompiledLink:
    values = probe_values(link.parameters)
    if issubclass(link.declaration, SessionModel):
        if link.declaration.vectorized:
            raise NotCompilable("")  # It is fast as it is, so there is nothing to tell the user.
        run_link(link, task, probe_outcomes(SHORT_PROBE), values, latents=True)
        raise NotCompilable("it is a function of a whole session")

    # The tests hold the built-in models to their Python, so a glance at their estimates will do.
    thorough = not link.built_in
    outcomes = probe_outcomes(LONG_PROBE if thorough else SHORT_PROBE)
    # Any link but a learner reads a belief, for which the previous outcome stands in.
    belief = np.r_[0.5, outcomes[:-1]]

    def as_written(values: np.ndarray, trials: int | None = None) -> np.ndarray:
        beliefs = np.tile(belief, (_PROBE_SETS, 1))
        return np.array(run_link(link, task, outcomes[:trials], values, thorough, beliefs))

    # A mistake is reported as such, and a model that cannot be traced is spared the long probe.
    expected = as_written(values, SHORT_PROBE)
    compiled = traced_link(link, task)
    if thorough:
        try:
            expected = as_written(values)
        except ModelError:
            # It takes a long session to fail, as with a history of a fixed size.
            raise NotCompilable(f"it cannot be checked on {len(outcomes):,} trials") from None
        if not np.array_equal(as_written(values[:, ::-1])[:, ::-1], expected, equal_nan=True):
            raise NotCompilable("it is random, or keeps state outside its attributes")
    trials = np.column_stack([outcomes, made_up(list(link.inputs.values()), len(outcomes))])
    if trial := Comparison(link, compiled, task).first_difference(trials, belief, values, expected):
        raise NotCompilable(
            f"compiled, it differs from its Python on trial {trial} of a test session, as when a "
            "whole number grows without limit or rounding decides a comparison"
        )
    return compiled


def traced_link(link: Link, task: Task) -> CompiledLink:
    """`compile_link` without the comparison."""
    try:
        recurrence = trace(link, task)
    except NotCompilable as error:
        raise NotCompilable(explain(error).removeprefix("NotCompilable: ")) from None
    except Exception as error:
        cause = f"one of its steps cannot be compiled: {explain(error)}"
        raise NotCompilable(cause) from None
    operations = sum(_EXPANDED_SIZES.get(node[0], 1) for node in recurrence.nodes)
    if not link.built_in and operations > (most := _most_operations(link, task)):
        raise NotCompilable(
            f"it takes about {round(operations, -3):,} arithmetic operations, and above "
            f"{most:,} compiling takes longer than it saves"
        )
    return CompiledLink(recurrence, len(link.parameters), len(link.inputs))


def _most_operations(link: Link, task: Task) -> int:
    model = link.create(probe_values(link.parameters)[:, 0].tolist(), task)
    with suppress(ArithmeticError, ValueError):  # That makes only these values invalid.
        model.start()
    in_arrays = any(isinstance(each, np.ndarray) for _, each in containers(vars(model)))
    return MAX_OPERATIONS_IN_ARRAYS if in_arrays else MAX_OPERATIONS_IN_LOOPS
