"""Turning a chain into a program, and making sure that the two agree."""

from collections.abc import Mapping

import numpy as np

from problearn.compiler.graph.symbols import NotCompilable
from problearn.compiler.interpreter import run_link
from problearn.compiler.program import Program, Step
from problearn.compiler.tracing.tracer import trace
from problearn.data.dataset import Task
from problearn.errors import ModelError
from problearn.models.chain import Chain, Link
from problearn.models.declaration import Model, SessionModel
from problearn.models.error_messages import explain
from problearn.models.parameter import Parameter
from problearn.models.stages._delay import Delay

_PROBE_TRIALS, _PROBE_SETS = 60, 3
#: Long enough for counters, saturation and rare events to show.
LONG_PROBE = 1000


def prepare(chain: Chain, task: Task, as_written: str = "") -> Program:
    """Compile as much of the end of the chain as can be. Mistakes in it raise `ModelError`.

    Nothing is remembered by name or by class, so an edited helper or constant always counts.
    If `as_written` gives a reason, none of the user's own links is compiled.
    """
    written, reason = list(chain.links), ""
    compiled: list[Step] = []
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


def compile_link(link: Link, task: Task) -> Step:
    """One link's arithmetic, checked against its Python. Raises `NotCompilable` with a reason."""
    # The tests hold the built-in models to their Python, so a glance at them will do.
    thorough = not link.built_in
    outcomes = probe_outcomes(LONG_PROBE if thorough else _PROBE_TRIALS)
    values = probe_values(link.parameters)
    # A stage is probed behind a link that hands on the previous outcome.
    staged = not issubclass(link.declaration, Model | SessionModel)
    beliefs = np.tile(np.r_[0.5, outcomes[:-1]], (_PROBE_SETS, 1)) if staged else None

    if issubclass(link.declaration, SessionModel):
        if link.declaration.vectorized:
            raise NotCompilable("")
        run_link(link, task, outcomes[:_PROBE_TRIALS], values, True)
        raise NotCompilable("it is a function of a whole session")

    def as_written(values: np.ndarray) -> np.ndarray:
        outputs = run_link(link, task, outcomes, values, True, beliefs)
        return np.array(outputs if thorough else outputs[:1])

    try:
        expected = as_written(values)
    except ModelError:
        # Raises the error again unless it takes a long session, as with a fixed-size history.
        run_link(link, task, outcomes[:_PROBE_TRIALS], values, True, beliefs)
        raise NotCompilable(f"it cannot be checked on {len(outcomes):,} trials") from None
    if not np.array_equal(as_written(values[:, ::-1])[:, ::-1], expected, equal_nan=True):
        raise NotCompilable("it is random, or keeps state outside its attributes")
    try:
        step = Step(trace(link, task), len(link.parameters), len(link.inputs))
    except NotCompilable as error:
        raise NotCompilable(explain(error).removeprefix("NotCompilable: ")) from None
    except Exception as error:
        cause = f"one of its steps needs an actual number; the compiler got {explain(error)}"
        raise NotCompilable(cause) from None

    front = (Step(trace(Link.of(Delay), task), 0),) if staged else ()
    program = Program(
        "", link.parameters, (), task, (), (*front, step), inputs=tuple(link.inputs.values())
    )
    found = program.session(outcomes, values, latents=thorough)
    # Behind a link, that link's estimate comes second.
    found = np.delete(found, 1, axis=0) if staged and thorough else found
    differs = np.isfinite(expected) & ~np.isclose(found, expected, rtol=1e-7, atol=1e-7)
    if differs.any():
        # Rounding may explain a difference, but only once a nudge to the parameters does too.
        steady = np.isclose(as_written(values * (1 + 1e-13)), expected, rtol=1e-9, atol=1e-9)
        steady = np.logical_and.accumulate(steady[0], axis=1) & steady
        if (differs := differs & steady).any():
            raise NotCompilable(
                f"compiled, it differs from its Python on trial {differs.nonzero()[2].min() + 1}; "
                "keep its state in floats that start() sets"
            )
    return step
