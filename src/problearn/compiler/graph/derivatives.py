"""Exact derivatives of a recurrence, as more arithmetic in the same graph.

What the state depends on is differentiated forward, with a tangent carried from trial to trial.
The rest of a trial is differentiated backward, at one cost for any number of parameters.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from problearn.compiler.graph.assembly import Assembly
from problearn.compiler.graph.recurrence import needed
from problearn.compiler.graph.symbols import LEAVES, Symbol, where

#: How fast each of some leaves moves, by the leaf's index in the graph.
type Direction = Mapping[int, Any]

# For each operation, the partial derivative by each argument, given the result and the arguments.
# Where a slope is infinite, 0 keeps the other parameters' derivatives usable.
_PARTIALS: dict[str, tuple[Callable[..., Any], ...]] = {
    "add": (lambda y, a, b: 1, lambda y, a, b: 1),
    "subtract": (lambda y, a, b: 1, lambda y, a, b: -1),
    "multiply": (lambda y, a, b: b, lambda y, a, b: a),
    "divide": (lambda y, a, b: 1 / b, lambda y, a, b: -y * (1 / b)),
    "negate": (lambda y, a: -1,),
    "abs": (lambda y, a: where(a < 0, -1, 1),),
    "sqrt": (lambda y, a: where(y == 0, 0, 0.5 / y),),
    "exp": (lambda y, a: y,),
    "log": (lambda y, a: 1 / a,),
    "power": (
        lambda y, a, b: where(a == 0, b == 1, b * y / a),
        lambda y, a, b: where(a == 0, 0, y * abs(a).log()),
    ),
    **dict.fromkeys(["less", "less_equal", "equal", "floor"], ()),
}


def gradient(assembly: Assembly, output: Symbol, directions: Sequence[Direction]) -> list[Any]:
    """The derivative of this trial's output along each direction, through all earlier trials."""
    return _Differentiation(assembly, directions).of(output)


def carried(assembly: Assembly) -> set[int]:
    """The nodes that the state depends on, and through which a trial can affect a later one."""
    roots = (each.index for each in (*assembly.initial, *assembly.following))
    return needed(assembly.graph.nodes, roots)


class _Differentiation:
    def __init__(self, assembly: Assembly, directions: Sequence[Direction]) -> None:
        self.assembly, self.graph, self.count = assembly, assembly.graph, len(directions)
        self.nodes = list(self.graph.nodes)
        self.tangents: dict[int, dict[int, Any]] = defaultdict(dict)
        for number, direction in enumerate(directions):
            for leaf, speed in direction.items():
                self.tangents[leaf][number] = speed
        self.moves = self._moves()

    def of(self, output: Symbol) -> list[Any]:
        forward = carried(self.assembly) | self._same_on_every_trial()
        self._forward(sorted(forward))
        totals: list[Any] = [0] * self.count
        for index, adjoint, chosen in self._backward(output, forward):
            for number, tangent in self.tangents[index].items():
                totals[number] = totals[number] + _product(adjoint, tangent, chosen)
        return totals

    def _arguments(self, index: int) -> dict[int, int]:
        """The arguments that a node has a slope in, by their places."""
        kind, *arguments = self.nodes[index]
        if kind == "select":
            return {1: arguments[1], 2: arguments[2]}
        return {} if kind in LEAVES else dict(enumerate(arguments[: len(_PARTIALS[kind])]))

    def _moves(self) -> list[set[int]]:
        """For each node, the directions along which it can change."""
        moves = [set(self.tangents.get(index, ())) for index in range(len(self.nodes))]
        sources = [list(self._arguments(index).values()) for index in range(len(self.nodes))]
        for index, (kind, *arguments) in enumerate(self.nodes):
            if kind == "state":
                ends = self.assembly.initial, self.assembly.following
                sources[index] = [each[arguments[0]].index for each in ends]
        known = -1
        while known < (known := sum(map(len, moves))):
            for own, others in zip(moves, sources):
                own.update(*(moves[other] for other in others))
        return moves

    def _same_on_every_trial(self) -> set[int]:
        """Their tangents are computed once a session, and so cost nothing."""
        fixed: set[int] = set()
        for index, (kind, *arguments) in enumerate(self.nodes):
            if kind in ("number", "parameter") or (
                kind not in LEAVES and fixed.issuperset(arguments)
            ):
                fixed.add(index)
        return fixed

    def _partial(self, index: int, place: int) -> Any:
        kind, *arguments = self.nodes[index]
        return _PARTIALS[kind][place](*(Symbol(self.graph, each) for each in (index, *arguments)))

    def _forward(self, order: list[int]) -> None:
        assembly, tangents = self.assembly, self.tangents
        slots = {index: node[1] for index, node in enumerate(self.nodes) if node[0] == "state"}
        for index in slots:
            tangents[index] = {number: assembly.new_state() for number in sorted(self.moves[index])}
        for index in order:
            if self.nodes[index][0] not in LEAVES:
                for number in sorted(self.moves[index]):
                    tangents[index][number] = self._tangent(index, number)
        for index, slot in slots.items():
            ends = assembly.initial[slot], assembly.following[slot]
            for number, state in tangents[index].items():
                assembly.carry(state, *(tangents[end.index].get(number, 0) for end in ends))

    def _tangent(self, index: int, number: int) -> Any:
        kind, condition, *_ = self.nodes[index]
        given = {
            place: self.tangents[argument][number]
            for place, argument in self._arguments(index).items()
            if number in self.moves[argument]
        }
        if kind == "select":
            return where(Symbol(self.graph, condition), given.get(1, 0), given.get(2, 0))
        return sum(self._partial(index, place) * tangent for place, tangent in given.items())

    def _backward(self, output: Symbol, forward: set[int]) -> Iterator[tuple[int, Any, bool]]:
        """The output's slope in each node with a tangent, and whether an ``if`` may drop it."""
        adjoints: dict[int, Any] = {output.index: 1}
        always_used = {output.index}
        for index in range(output.index, -1, -1):
            if index not in adjoints or not self.moves[index]:
                continue
            (kind, first, *_), adjoint = self.nodes[index], adjoints[index]
            chosen = index not in always_used
            if index in forward or kind in LEAVES:
                yield index, adjoint, chosen
                continue
            for place, argument in self._arguments(index).items():
                if kind == "select":
                    sides = (adjoint, 0) if place == 1 else (0, adjoint)
                    share = where(Symbol(self.graph, first), *sides)
                else:
                    share = _product(adjoint, self._partial(index, place), chosen)
                    always_used |= set() if chosen else {argument}
                adjoints[argument] = adjoints.get(argument, 0) + share


def _product(adjoint: Any, slope: Any, chosen: bool) -> Any:
    """The side of an ``if`` that was not taken counts for nothing, even if it holds NaN."""
    if chosen and isinstance(slope, Symbol):
        return where(adjoint, adjoint * slope, 0)
    return adjoint * slope
