"""From a model's `start` and `update` to a recurrence, by running them on symbols."""

from collections.abc import Callable
from functools import cache, partial
from numbers import Real
from typing import Any

import numpy as np

from problearn.compiler.graph.recurrence import Recurrence
from problearn.compiler.graph.symbols import LEAVES, Graph, NotCompilable, Symbol
from problearn.compiler.inspection.references import own_functions
from problearn.compiler.tracing.stand_ins import symbolic_math
from problearn.compiler.tracing.state import (
    Place,
    containers,
    looks_for_attributes,
    numbers,
    refuse_except_clauses,
    replaced,
    sharing,
    snapshot,
    surroundings,
)
from problearn.data.dataset import Task
from problearn.models.chain import Link
from problearn.models.declaration import Declaration

MAX_PATHS = 2048
MAX_DECISIONS = 64
MAX_OPERATIONS = 100_000


def trace(link: Link, task: Task) -> Recurrence:
    """The link's arithmetic. Its inputs are the belief, the outcome and the link's own; its
    outputs are the estimate and then the latent variables.

    Attributes are held at their starting values until an update is seen to change them, so that
    sizes and grids stay ordinary numbers.
    """
    functions = own_functions(link.declaration)
    refuse_except_clauses(functions)
    reflective = looks_for_attributes(functions)
    carried: list[Place] = []
    shared: set[str] = set()
    written: set[str] = set()
    with symbolic_math(functions):
        while True:
            graph = Graph()
            results = _all_paths(
                graph, partial(_one_trial, link, task, graph, carried, reflective, shared, written)
            )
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
    if both := shared & written:
        raise NotCompilable(
            f"it writes into self.{min(both)}, a list or array that has a second name; use .copy()"
        )
    initial, following = ([results[when, place] for place in carried] for when in ("first", "next"))
    outputs = [symbol for key, symbol in results.items() if key[0] == "output"]
    return Recurrence.of(graph, initial, following, outputs)


def _one_trial(
    link: Link,
    task: Task,
    graph: Graph,
    carried: list[Place],
    reflective: bool,
    shared: set[str],
    written: set[str],
    outcome: int,
) -> dict[Place, Symbol]:
    """Adds to `shared` and `written` the attributes whose containers it sees so used."""
    model = link.create((graph.add("parameter", i) for i in range(len(link.parameters))), task)
    # A class attribute such as ``count = 0`` becomes state if an update assigns to it.
    defaults = link.declaration.declared((Real, type(None), str, list, tuple, dict, np.ndarray))
    inherited = {name: value for name, value in defaults.items() if name not in vars(Declaration)}
    vars(model).update(replaced(graph, inherited, {}) | vars(model))
    model.start()
    first = numbers(vars(model))
    shared |= sharing(vars(model))
    state = {place: graph.add("state", slot) for slot, place in enumerate(carried)}
    vars(model).update(replaced(graph, vars(model), state))
    # This is most of the cost of a trace, and the tests do it for the built-in models.
    watched = (lambda *_: {}) if link.built_in else surroundings
    given, names, before = first | state, list(vars(model)), watched(model, vars(model))

    inputs = [graph.add("input", 2 + index) for index in range(len(link.inputs))]
    held = [(name, each, snapshot(each)) for name, each in containers(vars(model))]
    estimate = link.advance(model, graph.add("input", 0), outcome, inputs)

    kept = {name: getattr(model, name) for name in names}
    shared |= sharing(kept)
    written |= {name for name, each, was in held if snapshot(each) != was}
    following, after = numbers(kept), watched(model, kept)
    changed = [f"self.{place[0]}" for place in following.keys() ^ first.keys()]
    changed += [name for name in before | after if before.get(name) != after.get(name)]
    changed += [
        f"self.{name}"
        for name in vars(model).keys() - kept.keys() - link.inputs.keys()
        if reflective
    ]
    if changed:
        raise NotCompilable(
            f"{min(changed)} holds state that is not numbers, or lists of a fixed length, "
            "set on self by start()"
        )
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
