"""A model's arithmetic as data: where its state starts, and what one trial does to it."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from problearn.compiler.graph.elementary import EXPANSIONS
from problearn.compiler.graph.symbols import LEAVES, Graph, Node, Symbol


def needed(nodes: Sequence[Node], roots: Iterable[int]) -> set[int]:
    """The roots and every node that they are computed from."""
    found, waiting = set(), list(roots)
    while waiting:
        index = waiting.pop()
        if index not in found:
            found.add(index)
            if nodes[index][0] not in LEAVES:
                waiting += nodes[index][1:]
    return found


@dataclass(frozen=True)
class Recurrence:
    """Nodes, and the indices of those that give the first state, the next state and the outputs."""

    nodes: tuple[Node, ...]
    initial: tuple[int, ...]
    following: tuple[int, ...]
    outputs: tuple[int, ...]

    @classmethod
    def of(cls, graph: Graph, *groups: Sequence[Symbol]) -> Recurrence:
        """Keep what the three groups of symbols need, and nothing else."""
        kept = sorted(needed(graph.nodes, (symbol.index for group in groups for symbol in group)))
        renumbered = {old: new for new, old in enumerate(kept)}
        nodes = tuple(
            node if node[0] in LEAVES else (node[0], *(renumbered[old] for old in node[1:]))
            for node in (graph.nodes[index] for index in kept)
        )
        initial, following, outputs = (
            tuple(renumbered[symbol.index] for symbol in group) for group in groups
        )
        return cls(nodes, initial, following, outputs)

    @classmethod
    def from_json(cls, text: str) -> Recurrence:
        nodes, initial, following, outputs = json.loads(text)
        return cls(tuple(map(tuple, nodes)), tuple(initial), tuple(following), tuple(outputs))

    def to_json(self) -> str:
        return json.dumps([self.nodes, self.initial, self.following, self.outputs])

    @cached_property
    def digest(self) -> str:
        """Changes with any edit that changes the arithmetic, wherever the edit was made."""
        return hashlib.sha256(self.to_json().encode()).hexdigest()


class Assembly:
    """Joins recurrences into a larger one that has only the operations of a processor."""

    def __init__(self) -> None:
        self.graph = Graph()
        self._initial: list[Symbol] = []
        self._following: list[Symbol] = []
        self._included: dict[tuple[object, ...], list[Symbol]] = {}

    def include(
        self, part: Recurrence, parameters: Sequence[Symbol], inputs: Sequence[Symbol]
    ) -> list[Symbol]:
        """The outputs of a copy of `part`. Copies that would be identical are made once."""
        key = (part.digest, *(symbol.index for symbol in (*parameters, *inputs)))
        if key not in self._included:
            first = len(self._initial)
            state = [self.graph.add("state", first + slot) for slot in range(len(part.initial))]
            leaves = {"parameter": parameters, "input": inputs, "state": state}
            values: list[Symbol] = []
            for kind, *arguments in part.nodes:
                if kind in leaves:
                    values.append(leaves[kind][arguments[0]])
                elif kind == "number":
                    values.append(self.graph.add(kind, *arguments))
                elif kind in EXPANSIONS:
                    values.append(EXPANSIONS[kind](*(values[index] for index in arguments)))
                else:
                    values.append(self.graph.apply(kind, *(values[index] for index in arguments)))
            self._initial += [values[index] for index in part.initial]
            self._following += [values[index] for index in part.following]
            self._included[key] = [values[index] for index in part.outputs]
        return self._included[key]

    def finish(self, outputs: Sequence[Symbol]) -> Recurrence:
        return Recurrence.of(self.graph, self._initial, self._following, outputs)
