"""Following every branch of one trial, and merging the results into one piece of arithmetic."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from problearn.compiler.compiled_link import OUTCOME
from problearn.compiler.graph.number_types import INT
from problearn.compiler.graph.symbols import LEAVES, Graph, NotCompilable, Symbol

MAX_PATHS = 2048
MAX_DECISIONS = 64

type Results = dict[tuple[Any, ...], Symbol]


@dataclass
class Budget:
    """How many more operations a trace may record, over all its paths and passes."""

    left: float = math.inf

    def spend(self, operations: int) -> None:
        self.left -= operations
        if self.left < 0:
            raise NotCompilable(
                "its arrays and branches are so many that compiling would take longer than it saves"
            )


class BranchingGraph(Graph):
    """The graph of a trial that is run once for each way through its branches.

    Attributes
    ----------
    requirements
        What must hold on the current path, by node, for the arithmetic to be Python's.
    overflows
        Whether the whole numbers may be NumPy's, which wrap around.
    """

    def __init__(self, budget: Budget) -> None:
        super().__init__()
        self.budget, self.paths, self.overflows = budget, 0, False
        self.decisions: dict[int, bool] = {}
        self.requirements: dict[int, Symbol] = {}

    def add(self, *node: Any) -> Symbol:
        self.budget.spend(1)
        return super().add(*node)

    def apply(self, operation: str, *arguments: Any) -> Symbol:
        symbols = [self.symbol(argument) for argument in arguments]
        if operation == "add" and bool in symbols[0].types and bool in symbols[1].types:
            raise NotCompilable(
                "it adds two truth values, which give 2 in Python and True in NumPy; use int()"
            )
        result = super().apply(operation, *symbols)
        if self.overflows and operation in ("multiply", "floor") and result.types == INT:
            self.require(abs(result) < 2.0**63)
        return result

    def decide(self, condition: Symbol) -> bool:
        if len(self.decisions) > MAX_DECISIONS or self.paths > MAX_PATHS:
            raise NotCompilable("it has a loop without a fixed length, or too many branches")
        return self.decisions.setdefault(condition.index, True)

    def require(self, condition: Symbol) -> None:
        self.requirements[condition.index] = condition

    def all_paths(self, trial: Callable[[int], Results]) -> Results:
        """Run the trial for both outcomes and both sides of every ``if``, and merge the results."""

        def explore(outcome: int, settled: dict[int, bool]) -> Results:
            self.paths += 1
            self.decisions, self.requirements = dict(settled), {}
            results = trial(outcome)
            made = list(self.decisions.items())
            for depth in reversed(range(len(settled), len(made))):
                condition = made[depth][0]
                otherwise = explore(outcome, dict(made[:depth]) | {condition: False})
                results = self._merged(condition, results, otherwise)
            return results

        return self._merged(self.add("input", OUTCOME).index, explore(1, {}), explore(0, {}))

    def _merged(self, condition: int, if_true: Results, if_false: Results) -> Results:
        """Choose between two runs where they first differ, so that what follows is shared."""
        if if_true.keys() != if_false.keys():
            raise NotCompilable("the size of its state depends on a parameter")
        on_outcome = self.nodes[condition] == ("input", OUTCOME)
        done: dict[tuple[int, int], int] = {}

        def merge(root: tuple[int, int]) -> int:
            # A sum over a grid is a chain too long for recursion.
            waiting = [root]
            while waiting:
                pair = first, second = waiting.pop()
                left, right = self.nodes[first], self.nodes[second]
                if pair in done:
                    continue
                if first == second:
                    done[pair] = first
                elif on_outcome and (left, right) == (("number", "1.0"), ("number", "0.0")):
                    done[pair] = condition
                elif left[0] != right[0] or left[0] in LEAVES:
                    done[pair] = self.add("select", condition, first, second).index
                elif parts := [each for each in zip(left[1:], right[1:]) if each not in done]:
                    waiting += [pair, *reversed(parts)]
                else:
                    arguments = (done[each] for each in zip(left[1:], right[1:]))
                    done[pair] = self.add(left[0], *arguments).index
            return done[root]

        return {
            key: Symbol(self, merge((one.index, other.index)), one.types | other.types)
            for key, one in if_true.items()
            for other in [if_false[key]]
        }
