"""The two losses, and the kernels that add them up with their derivatives.

A loss is a function of one number a trial, z. With g the gradient of z, the optimiser takes
``slope * g`` for half the loss's gradient, and ``g g'`` for half its curvature. That is
Gauss and Newton's method for squared errors, and Berndt, Hall, Hall and Hausman's for a likelihood.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from problearn.compiler.graph.assembly import Assembly
from problearn.compiler.graph.derivatives import carried, gradient
from problearn.compiler.graph.elementary import Precision
from problearn.compiler.graph.symbols import Symbol, where
from problearn.compiler.llvm.codegen import Layout
from problearn.compiler.llvm.kernel import Kernel
from problearn.compiler.program import Program, Unrolled
from problearn.compiler.responses.compiled_response import CompiledResponse, scored_columns
from problearn.data.dataset import Dataset
from problearn.models.distributions import Span


class SquaredError:
    """The square of the estimate's distance from the rating."""

    #: What the optimiser's loss is multiplied by to be reported.
    reported_unit = 1.0
    #: How many columns `observed` gives. The first is NaN on a trial without a response.
    columns = 1

    def observed(self, dataset: Dataset) -> list[np.ndarray]:
        return [dataset.estimate]

    def of_trial(
        self, assembly: Assembly, model: Unrolled, observed: Sequence[Symbol]
    ) -> tuple[Symbol, Symbol, Any]:
        """z, the loss and the slope."""
        residual = model.estimate - observed[0]
        return residual, residual * residual, residual


class Deviance(NamedTuple):
    """Twice the negative log of the response's probability, which is reported in nats."""

    response: CompiledResponse
    reported_unit: float = 0.5
    columns: int = 1 + len(Span._fields)

    def observed(self, dataset: Dataset) -> list[np.ndarray]:
        return scored_columns(dataset.response_scale, dataset.responses)

    def of_trial(
        self, assembly: Assembly, model: Unrolled, observed: Sequence[Any]
    ) -> tuple[Symbol, Symbol, Any]:
        given = model.for_response(assembly, self.response.kind)
        probability = self.response.probability(assembly, *given, observed[0], Span(*observed[1:]))
        surprise = -probability.log()
        return surprise, 2 * surprise, 1


def loss_of(program: Program) -> SquaredError | Deviance:
    """A program with a response is fitted by likelihood, and any other by least squares."""
    return Deviance(program.response) if program.response else SquaredError()


class LossKernel(NamedTuple):
    """Sums of the loss, its slopes and their products: a lower triangle, row by row.

    Its shared inputs are the program's trials and the loss's observed columns. If the program has
    written links, its streams are their estimate, and then that estimate as each of their moving
    parameters is moved.

    Attributes
    ----------
    axes : (conditions, slopes)
        Which of the moving parameters each slope belongs to, on a trial of each condition.
    """

    kernel: Kernel
    axes: np.ndarray


def loss_kernel(program: Program, choice: tuple[tuple[int, ...], Precision]) -> LossKernel:
    """The kernel with slopes in these parameters, at this precision."""
    moving, precision = choice
    assembly, loss, given = Assembly(), loss_of(program), 1 + len(program.inputs)
    shared, written = given + loss.columns, [i for i in moving if i < program.written_parameters]
    inputs = assembly.leaves("input", shared + 1 + len(written))
    observed, (handed, *moved) = inputs[given:shared], inputs[shared:]
    model = program.unroll(assembly, handed if program.written else None)
    z, value, slope = loss.of_trial(assembly, model, observed)

    # Only one of a parameter's copies acts on a trial, so they can share a slope, unless the state
    # carries their effects from one condition into another.
    leaves, lasting = assembly.leaves("parameter", len(program.parameters)), carried(assembly)
    groups, conditions_meet = [], program.variation and program.variation.conditions_meet
    for copies in program.places.T.tolist():
        lasts = conditions_meet and leaves[copies[0]].index in lasting
        if copies[0] in moving:
            apart = lasts or copies[0] in written
            groups += (
                [[each] * len(copies) for each in dict.fromkeys(copies)] if apart else [copies]
            )
    directions: list[dict[int, Any]] = [
        {leaves[each].index: 1 for each in group} for group in groups
    ]
    for direction, group in zip(directions, groups):
        if group[0] in written:
            direction[handed.index] = moved[written.index(group[0])] - handed

    reported = observed[0] == observed[0]
    slopes = (
        [where(reported, each, 0) for each in gradient(assembly, z, directions)] if moving else []
    )
    factors = [where(reported, slope, 0) if isinstance(slope, Symbol) else slope, *slopes]
    products = [each * other for row, each in enumerate(slopes) for other in factors[: row + 2]]
    recurrence = assembly.finish([where(reported, value, 0), *products], precision)
    # Each slope's arithmetic fills the wait between trials, as a further register would.
    # Four copies of a large state would spill out of the registers.
    alone = 4 if len(recurrence.initial) <= 4 else 3
    registers = 1 if slopes else alone
    axes = np.searchsorted(moving, np.reshape(groups, (len(groups), len(program.places))).T)
    return LossKernel(Kernel(recurrence, Layout(registers, shared, True, precision)), axes)
