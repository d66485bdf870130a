"""A model's arithmetic as data: where its state starts, and what one trial does to it."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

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
        return cls._pruned(graph.nodes, *([each.index for each in group] for group in groups))

    @classmethod
    def _pruned(cls, nodes: Sequence[Node], *groups: Sequence[int]) -> Recurrence:
        kept = sorted(needed(nodes, (index for group in groups for index in group)))
        renumbered = {old: new for new, old in enumerate(kept)}
        fewer = tuple(
            node if node[0] in LEAVES else (node[0], *(renumbered[old] for old in node[1:]))
            for node in (nodes[index] for index in kept)
        )
        return cls(fewer, *(tuple(renumbered[index] for index in group) for group in groups))

    @cached_property
    def beginning(self) -> Recurrence:
        """The arithmetic whose outputs are the first state."""
        return self._pruned(self.nodes, (), (), self.initial)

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
