"""Joining recurrences into a larger one."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from problearn.compiler.graph.elementary import DOUBLE, Precision
from problearn.compiler.graph.recurrence import Recurrence, needed
from problearn.compiler.graph.symbols import LEAVES, Graph, Symbol, where


class Assembly:
    """A recurrence under construction.

    Attributes
    ----------
    initial, following
        For each slot of the state, its first value and its value after a trial.
    """

    def __init__(self) -> None:
        self.graph = Graph()
        self.initial: list[Symbol] = []
        self.following: list[Symbol] = []

    def leaves(self, kind: str, count: int) -> list[Symbol]:
        """The first `count` parameters or inputs."""
        return [self.graph.add(kind, index) for index in range(count)]

    def new_state(self) -> Symbol:
        """A slot of the state, to be completed by `carry`."""
        state = self.graph.add("state", len(self.initial))
        self.initial.append(self.graph.symbol(0.0))
        self.following.append(state)
        return state

    def carry(self, state: Symbol, initial: Any, following: Any) -> None:
        """Say where a slot starts, and what a trial leaves in it."""
        _, slot = self.graph.nodes[state.index]
        self.initial[slot], self.following[slot] = map(self.graph.symbol, (initial, following))

    def previous(self, value: Any, first: Any) -> Symbol:
        """What `value` was on the trial before, and `first` on the first trial."""
        slot = self.new_state()
        start, current = self.starting_at(slot, self.graph.symbol(first))
        self.carry(slot, start, value)
        return current

    def starting_at(self, slot: Symbol, first: Symbol) -> tuple[Any, Symbol]:
        """What a slot holds before any trial, and its value on each.

        A first value that depends on the trial's inputs has to wait for the first trial.
        """
        nodes = self.graph.nodes
        if all(nodes[index][0] != "input" for index in needed(nodes, [first.index])):
            return first, slot
        return 0.0, where(self.previous(1.0, first=0.0), slot, first)

    def finish(self, outputs: Sequence[Any], precision: Precision = DOUBLE) -> Recurrence:
        """The recurrence with these outputs, in only the operations that a processor has."""
        symbols = list(map(self.graph.symbol, outputs))
        whole, graph = Recurrence.of(self.graph, self.initial, self.following, symbols), Graph()
        values = _copied(graph, whole, {}, precision.expansions)
        groups = whole.initial, whole.following, whole.outputs
        return Recurrence.of(graph, *([values[index] for index in group] for group in groups))


class Part:
    """A copy of a recurrence within an assembly, at these parameters."""

    def __init__(
        self, assembly: Assembly, recurrence: Recurrence, parameters: Sequence[Symbol]
    ) -> None:
        self._assembly, self._recurrence, self._parameters = assembly, recurrence, parameters
        self._slots = [assembly.new_state() for _ in recurrence.initial]
        beginning = recurrence.beginning
        values = _copied(assembly.graph, beginning, {"parameter": parameters})
        self._begun = [
            assembly.starting_at(slot, values[index])
            for slot, index in zip(self._slots, beginning.outputs)
        ]

    def outputs(self, inputs: Sequence[Any], advances: Symbol | bool = False) -> list[Symbol]:
        """A trial's outputs. The last call decides the next state, if the trial `advances`."""
        assembly, recurrence = self._assembly, self._recurrence
        leaves = {
            "parameter": self._parameters,
            "input": list(map(assembly.graph.symbol, inputs)),
            "state": [current for _, current in self._begun],
        }
        values = _copied(assembly.graph, recurrence, leaves)
        for slot, (start, current), index in zip(self._slots, self._begun, recurrence.following):
            assembly.carry(slot, start, where(advances, values[index], current))
        return [values[index] for index in recurrence.outputs]


def _copied(
    graph: Graph,
    part: Recurrence,
    leaves: Mapping[str, Sequence[Symbol]],
    operations: Mapping[str, Callable[..., Symbol]] = {},
) -> list[Symbol]:
    """Each of the part's nodes in this graph, with some leaves and operations replaced."""
    values: list[Symbol] = []
    for kind, *arguments in part.nodes:
        if kind in leaves:
            values.append(leaves[kind][arguments[0]])
        elif kind in LEAVES:
            values.append(graph.add(kind, *arguments))
        elif kind in operations:
            values.append(operations[kind](*(values[index] for index in arguments)))
        else:
            values.append(graph.add(kind, *(values[index].index for index in arguments)))
    return values
