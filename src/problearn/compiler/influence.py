"""What a model's estimates depend on."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from problearn.compiler.fairness import first_difference
from problearn.compiler.inspection.references import names_in, own_functions
from problearn.compiler.preparation import LONG_PROBE, SHORT_PROBE, probe_outcomes, probe_values
from problearn.compiler.program import Program
from problearn.data.dataset import Dataset
from problearn.errors import ModelError
from problearn.models.chain import Chain

_SETS, _TRIALS_AT_ONCE = 8, 20_000


def inert_parameters(program: Program, dataset: Dataset | None = None) -> list[str]:
    """The free parameters of a learner and its stages whose change alters no estimate.

    One may act only late in a session, or only at an input's real values. So any that a short
    test session leaves are tried on a long one, and then on the whole dataset.
    """
    values, changed = probe_values(program.parameters, _SETS), {}
    for index, (name, parameter) in enumerate(program.parameters.items()):
        if parameter.free:
            changed[name] = values.copy()
            changed[name][index] = parameter.from_unit((parameter.to_unit(values[index]) + 0.5) % 1)
    tests = _tests(program, dataset)
    while changed and (estimates := next(tests, None)):
        found = estimates(np.hstack([values, *changed.values()]))
        original, *others = found.reshape(1 + len(changed), _SETS, -1)
        for name, other in zip(list(changed), others):
            if first_difference(original, other):
                del changed[name]
    return list(changed)


def _tests(program: Program, dataset: Dataset | None) -> Iterator[Callable[..., np.ndarray]]:
    """Functions from parameter sets to each set's estimates, the quickest first."""

    def on_long_probe(values: np.ndarray) -> np.ndarray:
        with suppress(ModelError):  # A model may be written for short sessions only.
            return program.session(probe_outcomes(LONG_PROBE), values)
        return np.zeros(values.shape[1])

    def on(batch: Dataset, values: np.ndarray) -> np.ndarray:
        alike = values.T[:, :, None].repeat(len(batch.subjects), axis=2)
        return np.array([program.over(batch, each) for each in alike])

    yield partial(program.session, probe_outcomes(SHORT_PROBE))
    yield on_long_probe
    if dataset:
        for subjects, _ in dataset.batches(_TRIALS_AT_ONCE):
            yield partial(on, dataset.select(subjects))


def reads_the_range(chain: Chain) -> bool:
    """Whether any link's code asks the task for the range of the hidden probability."""
    functions = (each for link in chain.links for each in own_functions(link.declaration))
    return any("task" in names and names & {"low", "high"} for names in map(names_in, functions))
