"""Kernels in single precision against NumPy."""

import numpy as np
import pytest

from problearn.compiler.graph.assembly import Assembly
from problearn.compiler.graph.elementary import SINGLE
from problearn.compiler.llvm.codegen import Layout, job_table
from problearn.compiler.llvm.kernel import Kernel


def applied(function, x):
    assembly = Assembly()
    recurrence = assembly.finish([function(*assembly.leaves("parameter", 1))], SINGLE)
    kernel = Kernel(recurrence, Layout(1, shared=0, summed=True, precision=SINGLE))
    lanes, totals = np.arange(0, len(x), kernel.width), np.zeros((1, 1, len(x)))
    kernel.bound(job_table(lane=lanes, length=1, restart=1))(x[None].astype(float), totals)
    return totals.ravel()


@pytest.mark.parametrize(
    ("function", "oracle", "x"),
    [
        (lambda x: x.exp(), np.exp, np.linspace(-80, 43, 4096)),
        (lambda x: x.log(), np.log, np.geomspace(1e-36, 1e36, 4096)),
        (lambda x: x.log(), np.log, np.linspace(0.5, 2, 4096)),
        (lambda x: x.sqrt(), np.sqrt, np.geomspace(1e-36, 1e36, 4096)),
        (lambda x: x.__floor__(), np.floor, np.linspace(-50, 50, 4096)),
    ],
)
def test_elementary_functions_are_right_to_single_precision(function, oracle, x):
    x = x.astype(np.float32)
    np.testing.assert_allclose(applied(function, x), oracle(x.astype(float)), rtol=5e-7)


def test_what_a_model_does_to_stay_finite_in_double_precision_also_works_in_single():
    x = np.resize([-1e3, 1e3, 700, np.nan], 16)
    product = applied(lambda x: x.exp() * x.exp(), x)
    assert product[0] == 0 and np.isfinite(product[1:3]).all() and np.isnan(product[3])
    np.testing.assert_allclose(applied(lambda x: 1e-200 * x / 1e-200, np.ones(16)), 1)
