"""A compiled response: the last link of a model that is scored by likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from problearn.compiler.compiled_link import FIRST_COLUMN
from problearn.compiler.graph.assembly import Assembly, Part
from problearn.compiler.graph.recurrence import Recurrence, needed
from problearn.compiler.graph.symbols import Symbol, where
from problearn.data.scale import Scale
from problearn.models.distributions import Span

# The outer edge of an end step. A derivative at infinity would be NaN.
_BEYOND_THE_SCALE = 1e6


def edge_below(scale: Scale, step: Any) -> Any:
    """Where a step of the scale begins. The steps' numbers are an array or a symbol."""
    pick: Any = where if isinstance(step, Symbol) else np.where
    inner = scale.low + (step - 0.5) * scale.step
    return pick(step <= 0, -_BEYOND_THE_SCALE, pick(step >= scale.size, _BEYOND_THE_SCALE, inner))


def scored_columns(scale: Scale, responses: np.ndarray) -> list[np.ndarray]:
    """Each response as its step's value, NaN if there is none, and then the step's `Span`."""
    step = scale.nearest(responses)
    edges = edge_below(scale, step), edge_below(scale, step + 1)
    return [scale.low + step * scale.step, *edges, np.full(len(step), 1 / scale.size)]


@dataclass(frozen=True)
class CompiledResponse:
    """The probability of a span of responses, as a recurrence.

    Attributes
    ----------
    recurrence
        Its inputs are the belief, the outcome, the response's own, the response, and the span.
    parameters, inputs
        How many parameters and columns of the data it takes.
    kind
        "rating" or "choice".
    delay
        Its output is the response's `total_delay`, if it states one.
    """

    name: str
    recurrence: Recurrence
    parameters: int
    inputs: int
    kind: str
    delay: Recurrence | None = None

    @property
    def response_input(self) -> int:
        """The place of the response among the recurrence's inputs. The span's follow it."""
        return FIRST_COLUMN + self.inputs

    def probability(
        self,
        assembly: Assembly,
        parameters: Sequence[Symbol],
        belief: Symbol,
        inputs: Sequence[Symbol],
        response: Symbol,
        span: Span,
    ) -> Symbol:
        """The probability of the span on this trial. A response of NaN is not remembered."""
        part = Part(assembly, self.recurrence, parameters)
        return part.outputs([belief, 0, *inputs, response, *span], response == response)[0]

    def drawn(
        self,
        assembly: Assembly,
        parameters: Sequence[Symbol],
        belief: Symbol,
        inputs: Sequence[Symbol],
        uniform: Symbol,
        scale: Scale,
    ) -> Symbol:
        """The response at this quantile of the trial's distribution, or NaN if that is NaN."""
        part, step = Part(assembly, self.recurrence, parameters), assembly.graph.symbol(0)
        # Bisection, for the last step that begins at or below the quantile.
        for power in reversed(range((scale.size - 1).bit_length())):
            tried = step + 2**power
            below = Span(-_BEYOND_THE_SCALE, edge_below(scale, tried), tried / scale.size)
            mass = part.outputs([belief, 0, *inputs, 0, *below])[0]
            step = where((tried < scale.size) * (mass <= uniform), tried, step)
        response = where(mass + uniform >= 0, scale.low + step * scale.step, np.nan)
        part.outputs([belief, 0, *inputs, response, *below], response == response)
        return response

    @cached_property
    def memory(self) -> int | None:
        """How many earlier responses its distribution depends on; None if there is no limit."""
        nodes, response = self.recurrence.nodes, ("input", self.response_input)

        def oldest(root: int, ages: list[int]) -> int:
            leaves = [nodes[index] for index in needed(nodes, [root])]
            held = [ages[leaf[1]] + 1 for leaf in leaves if leaf[0] == "state" and ages[leaf[1]]]
            return max([int(response in leaves), *held])

        ages = [0] * len(self.recurrence.following)
        for _ in range(len(ages) + 1):
            if ages == (ages := [oldest(root, ages) for root in self.recurrence.following]):
                return max(oldest(self.recurrence.outputs[0], ages) - 1, 0)
        return None
