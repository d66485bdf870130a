"""Turning a chain into a program, and making sure that the two agree."""

from collections.abc import Mapping

import numpy as np

from problearn.data.dataset import Task
from problearn.engine.interpreter import run_link
from problearn.engine.program import Program, Step
from problearn.engine.symbols import NotCompilable
from problearn.engine.tracing import trace
from problearn.models.chain import Chain, Link
from problearn.models.declaration import SessionModel, Stage
from problearn.models.mistakes import explain
from problearn.models.parameter import Parameter
from problearn.models.stages.delay import Delay

_PROBE_TRIALS, _PROBE_SETS = 60, 3


def prepare(chain: Chain, task: Task) -> Program:
    """Compile as much of the end of the chain as can be. Mistakes in it raise `ModelError`.

    Nothing is remembered by name or by class, so an edited helper or constant always counts.
    """
    written, reason = list(chain.links), ""
    compiled: list[Step] = []
    while written:
        link = written[-1]
        try:
            compiled.insert(0, _compile(link, task))
        except NotCompilable as error:
            reason = str(error)
            break
        written.pop()
    return Program(
        chain.name, chain.parameters, chain.latents, task, tuple(written), tuple(compiled), reason
    )


def probe_outcomes(trials: int, seed: int = 0) -> np.ndarray:
    """Outcomes with streaks and reversals, to exercise a model."""
    probability = np.resize(np.repeat([0.5, 0.9, 0.1, 0.7], 15), trials)
    return (np.random.default_rng(seed).random(trials) < probability).astype(float)


def probe_values(parameters: Mapping[str, Parameter], sets: int = _PROBE_SETS) -> np.ndarray:
    """Parameter sets from all over the bounds, with shape (parameters, sets)."""
    generator = np.random.default_rng(0)
    rows = [
        parameter.from_unit((generator.permutation(sets) + generator.random(sets)) / sets)
        for parameter in parameters.values()
    ]
    return np.reshape(rows, (len(parameters), sets))


def _compile(link: Link, task: Task) -> Step:
    outcomes, values = probe_outcomes(_PROBE_TRIALS), probe_values(link.parameters)
    # A stage is probed behind a link that hands on the previous outcome.
    staged = issubclass(link.declaration, Stage)
    beliefs = np.tile(np.r_[0.5, outcomes[:-1]], (_PROBE_SETS, 1)) if staged else None

    if issubclass(link.declaration, SessionModel):
        if link.declaration.vectorized:
            raise NotCompilable("")
        run_link(link, task, outcomes, values, True)
        raise NotCompilable("it is a function of a whole session")

    def as_written(values: np.ndarray) -> np.ndarray:
        return run_link(link, task, outcomes, values, True, beliefs)[0]

    expected = as_written(values)
    if not np.array_equal(as_written(values[:, ::-1])[::-1], expected, equal_nan=True):
        raise NotCompilable("it is random, or keeps state outside its attributes")
    try:
        step = Step(trace(link, task), len(link.parameters))
    except Exception as error:
        raise NotCompilable(explain(error).removeprefix("NotCompilable: ")) from None

    front = (Step(trace(Link.of(Delay), task), 0),) if staged else ()
    program = Program("", link.parameters, (), task, (), (*front, step))
    found = program.session(outcomes, values)[0]
    differs = np.isfinite(expected) & ~np.isclose(found, expected, rtol=1e-7, atol=1e-7)
    if differs.any():
        # Rounding may explain a difference, but only once a nudge to the parameters does too.
        steady = np.isclose(as_written(values * (1 + 1e-13)), expected, rtol=0, atol=1e-9)
        if (differs & np.logical_and.accumulate(steady, axis=1)).any():
            raise NotCompilable("it keeps state that start() does not set as numbers")
    return step
