"""From a model's `start` and `update` to a recurrence, by running them on symbols."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import cache, partial
from numbers import Real
from typing import Any

import numpy as np

from problearn.data.dataset import Task
from problearn.engine.recurrence import Recurrence
from problearn.engine.stand_ins import symbolic_math
from problearn.engine.symbols import LEAVES, Graph, NotCompilable, Symbol
from problearn.models.chain import Link
from problearn.models.declaration import Stage

MAX_PATHS = 2048
MAX_DECISIONS = 64
MAX_OPERATIONS = 100_000

Place = tuple[Any, ...]


def trace(link: Link, task: Task) -> Recurrence:
    """The link's arithmetic. Its inputs are the belief and the outcome; its outputs are the
    estimate and then the latent variables.

    Attributes are held at their starting values until an update is seen to change them, so that
    sizes and grids stay ordinary numbers.
    """
    carried: list[Place] = []
    with symbolic_math(link.declaration):
        while True:
            graph = Graph()
            results = _all_paths(graph, partial(_one_trial, link, task, graph, carried))
            places = [key[1] for key in results if key[0] == "given"]
            changed = [
                place
                for place in places
                if place not in carried
                and results["next", place].index != results["given", place].index
            ]
            if not changed:
                break
            carried += changed
    initial, following = ([results[when, place] for place in carried] for when in ("first", "next"))
    outputs = [symbol for key, symbol in results.items() if key[0] == "output"]
    return Recurrence.of(graph, initial, following, outputs)


def _one_trial(
    link: Link, task: Task, graph: Graph, carried: list[Place], outcome: int
) -> dict[Place, Symbol]:
    model = link.create((graph.add("parameter", i) for i in range(len(link.parameters))), task)
    # A class attribute such as ``count = 0`` becomes state if an update assigns to it.
    vars(model).update(link.declaration.declared(Real) | vars(model))
    model.start()
    first = dict(_numbers(vars(model)))
    state = {place: graph.add("state", slot) for slot, place in enumerate(carried)}
    vars(model).update(_replaced(graph, vars(model), state))
    given, at_start = first | state, dict(vars(model))

    belief = [graph.add("input", 0)] if isinstance(model, Stage) else []
    estimate = model.update(*belief, outcome)

    following = {place: value for place, value in _numbers(vars(model)) if place[0] in at_start}
    if reshaped := following.keys() ^ first.keys():
        raise NotCompilable(
            f"self.{min(place[0] for place in reshaped)} changes its length or type; "
            "state must be numbers, or lists of a fixed length, from start() on"
        )
    for name, value in at_start.items():
        if isinstance(value, str) and getattr(model, name) != value:
            raise NotCompilable(f"self.{name} is text that changes; use a number or True and False")
    outputs = [estimate, *(getattr(model, name) for name, _ in link.latents)]
    groups: dict[str, dict[Any, Any]] = {
        "first": first,
        "given": given,
        "next": following,
        "output": dict(enumerate(outputs)),
    }
    return {
        (group, place): graph.symbol(value)
        for group, values in groups.items()
        for place, value in values.items()
    }


def _items(value: Any) -> list[tuple[Any, Any]] | None:
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, list | tuple | deque) or (isinstance(value, np.ndarray) and value.ndim):
        return list(enumerate(value))
    return None


def _numbers(value: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Each number in nested containers, with the keys that lead to it."""
    if (items := _items(value)) is not None:
        for key, item in items:
            yield from _numbers(item, (*place, key))
    elif isinstance(value, Symbol | Real | np.bool_ | np.ndarray):
        yield place, value


def _replaced(graph: Graph, value: Any, symbols: dict[Place, Symbol], place: Place = ()) -> Any:
    """A copy of nested containers with symbols at the given places."""
    if (items := _items(value)) is None:
        return symbols.get(place, value)
    contents = {key: _replaced(graph, item, symbols, (*place, key)) for key, item in items}
    if isinstance(value, dict):
        return contents
    if isinstance(value, np.ndarray):
        array = np.array(list(contents.values()))
        # Only an array of objects can take a symbol, and NumPy's functions need all or none.
        return np.frompyfunc(graph.symbol, 1, 1)(array) if value.dtype.kind in "fO" else array
    if isinstance(value, deque):
        return deque(contents.values(), value.maxlen)
    return getattr(value, "_make", type(value))(contents.values())


def _all_paths(graph: Graph, trial: Callable[[int], dict[Place, Symbol]]) -> dict[Place, Symbol]:
    """Run the trial for both outcomes and both sides of every ``if``, and merge the results."""
    paths = 0

    def explore(outcome: int, settled: dict[int, bool]) -> dict[Place, Symbol]:
        nonlocal paths
        paths += 1
        decisions = dict(settled)

        def decide(condition: Symbol) -> bool:
            if len(decisions) > MAX_DECISIONS or paths > MAX_PATHS:
                raise NotCompilable("it has a loop without a fixed length, or too many branches")
            return decisions.setdefault(condition.index, True)

        graph.decide = decide
        results = trial(outcome)
        if len(graph.nodes) > MAX_OPERATIONS:
            raise NotCompilable(f"one trial takes more than {MAX_OPERATIONS:,} operations")
        made = list(decisions.items())
        for depth in reversed(range(len(settled), len(made))):
            condition = made[depth][0]
            otherwise = explore(outcome, dict(made[:depth]) | {condition: False})
            results = _merged(Symbol(graph, condition), results, otherwise)
        return results

    return _merged(graph.add("input", 1), explore(1, {}), explore(0, {}))


def _merged(
    condition: Symbol, if_true: dict[Place, Symbol], if_false: dict[Place, Symbol]
) -> dict[Place, Symbol]:
    """Choose between two runs' results where they first differ, so that what follows is shared."""
    graph = condition.graph
    if if_true.keys() != if_false.keys():
        raise NotCompilable("the size of its state depends on a parameter")
    binary = graph.nodes[condition.index] == ("input", 1)

    @cache
    def merge(first: int, second: int) -> int:
        left, right = graph.nodes[first], graph.nodes[second]
        if first == second:
            return first
        if binary and (left, right) == (("number", "1.0"), ("number", "0.0")):
            return condition.index
        if left[0] == right[0] and left[0] not in LEAVES:
            return graph.add(left[0], *map(merge, left[1:], right[1:])).index
        return graph.add("select", condition.index, first, second).index

    return {key: Symbol(graph, merge(if_true[key].index, if_false[key].index)) for key in if_true}
