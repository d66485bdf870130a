"""The slopes of composed functions, above all where two of their formulas meet."""

import math

import numpy as np
import pytest
from scipy import special

from problearn import Task
from problearn.compiler.compiled_link import CompiledLink
from problearn.compiler.graph import special as composed
from problearn.compiler.graph.assembly import Assembly
from problearn.compiler.graph.derivatives import gradient
from problearn.compiler.graph.recurrence import Recurrence
from problearn.compiler.graph.symbols import Symbol
from problearn.compiler.program import Program
from problearn.models.parameter import Parameter

SIZES = np.array([0, 1e-300, 1e-17, 1e-12, 1e-6, 0.3, 0.5, 0.7, 1, 2, 9, 10, 25, 40, 600])
POINTS = np.r_[SIZES, -SIZES]


def bell(x):
    return 2 / math.sqrt(math.pi) * np.exp(-x * x)


@pytest.mark.parametrize(
    ("function", "slope", "x"),
    [
        (Symbol.tanh, lambda x: 1 - np.tanh(x) ** 2, POINTS),
        (Symbol.expm1, np.exp, POINTS),
        (Symbol.log1p, lambda x: 1 / (1 + x), POINTS[POINTS > -1]),
        (composed.erf, bell, POINTS),
        (composed.erfc, lambda x: -bell(x), POINTS),
        (composed.expit, lambda x: special.expit(x) * special.expit(-x), POINTS),
        (composed.logit, lambda x: 1 / (x * (1 - x)), SIZES[2:8]),
        (composed.lgamma, special.digamma, np.r_[SIZES[2:], -0.3, -0.5, -7.5, -12.25]),
        (lambda x: composed.logaddexp(x, x.graph.symbol(0)), special.expit, POINTS),
        (lambda x: composed.logaddexp(x.graph.symbol(0), x), special.expit, POINTS),
    ],
)
def test_a_composed_functions_slope_is_the_textbook_one(function, slope, x):
    assembly = Assembly()
    (argument,) = assembly.leaves("parameter", 1)
    derivative = gradient(assembly, function(argument), [{argument.index: 1}])
    step = CompiledLink(Recurrence.of(assembly.graph, [], [], derivative), 1)
    program = Program("", {"x": Parameter(0, 1)}, (), Task(), (), (step,))
    found = program.session(np.ones(1), x[None])[0, :, 0]
    np.testing.assert_allclose(found, slope(x), rtol=1e-9, atol=1e-14)
