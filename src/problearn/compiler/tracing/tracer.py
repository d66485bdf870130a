"""From a model's `start` and `update` to a recurrence, by running them on symbols."""

import math
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from problearn.compiler.compiled_link import BELIEF, FIRST_COLUMN
from problearn.compiler.graph.number_types import INT, Types
from problearn.compiler.graph.recurrence import Recurrence
from problearn.compiler.graph.symbols import NotCompilable, Symbol, where
from problearn.compiler.inspection.references import own_functions
from problearn.compiler.tracing.gate import Gate
from problearn.compiler.tracing.paths import BranchingGraph, Budget, Results
from problearn.compiler.tracing.rewriting import routed_through
from problearn.compiler.tracing.stand_ins import symbolic_math
from problearn.compiler.tracing.state import (
    Place,
    containers,
    looks_for_attributes,
    numbers,
    reachable,
    refuse_except_clauses,
    replaced,
    sharing,
    snapshot,
    surroundings,
    written_by_user,
)
from problearn.data.dataset import Task
from problearn.models.chain import Link
from problearn.models.declaration import Declaration

#: The operations that tracing a user's model may record before it gives up: a few seconds' worth.
MAX_RECORDED = 600_000
# Finding, copying and checking one number of the state costs as much as this many operations.
_COST_OF_A_NUMBER = 4
_LARGEST_EXACT_INT = 2.0**53


def trace(link: Link, task: Task) -> Recurrence:
    """The link's arithmetic. Its inputs are the belief, the outcome and the link's own; its
    outputs are the estimate and then the latent variables.

    Attributes are held at their starting values until an update is seen to change them, so that
    sizes and grids stay ordinary numbers.
    """
    return _Tracer(link, task).recurrence()


class _Tracer:
    """Traces one link.

    A user's is `watched` for whatever arithmetic would miss, such as state kept outside its
    attributes. That is most of the cost, so the built-in ones are watched only in the tests.
    """

    def __init__(self, link: Link, task: Task) -> None:
        self.link, self.task, self.watched = link, task, not link.built_in
        self.outside = reachable(link.declaration) if self.watched else []
        own = own_functions(link.declaration)
        found = (each for each in [*own, *self.outside] if written_by_user(each, link.declaration))
        self.users = list(dict.fromkeys(found))
        self.functions = [*own, *self.users]
        self.reflective = looks_for_attributes(self.functions)
        self.gate = Gate()
        #: The state, and the types that each of its numbers can take.
        self.carried: dict[Place, Types] = {}
        #: The attributes with a container that has a second name, and with one that is written to.
        self.shared: set[str] = set()
        self.written: set[str] = set()

    def recurrence(self) -> Recurrence:
        if self.watched:
            refuse_except_clauses(self.functions)
        budget = Budget(MAX_RECORDED if self.watched else math.inf)
        with symbolic_math(self.functions), routed_through(self.gate, self.users):
            while True:
                graph = BranchingGraph(budget)
                results = graph.all_paths(partial(self.one_trial, graph))
                if not self.found_more_state(results):
                    break
        if both := self.shared & self.written:
            raise NotCompilable(
                f"it writes into self.{min(both)}, a list or array that has a second name or "
                "outlives the session; set it to a copy"
            )
        initial, following = (
            [results[when, place] for place in self.carried] for when in ("first", "next")
        )
        outputs = [symbol for key, symbol in results.items() if key[0] == "output"]
        if self.watched and graph.nodes[results["valid", 0].index][0] != "number":
            # From the trial on which a requirement fails, the trajectory is invalid.
            valid = where(results["valid", 0], graph.add("state", len(initial)), 0)
            initial, following = [*initial, graph.symbol(1)], [*following, valid]
            outputs = [where(valid, each, math.nan) for each in outputs]
        return Recurrence.of(graph, initial, following, outputs)

    def found_more_state(self, results: Results) -> bool:
        """Carry each number that the trial changed, in its value or in its type."""
        known = dict(self.carried)
        for place in (key[1] for key in results if key[0] == "given"):
            given, following = results["given", place], results["next", place]
            retyped = self.watched and not following.types <= given.types
            if retyped or (place not in known and following.index != given.index):
                self.carried[place] = given.types | following.types
        return self.carried != known

    def one_trial(self, graph: BranchingGraph, outcome: int) -> Results:
        link = self.link
        model = self.started(graph)
        graph.budget.spend(_cost_of(vars(model)))
        first = numbers(vars(model))
        graph.overflows = any(isinstance(each, np.integer) for each in first.values())
        state = {
            place: graph.add("state", slot).typed(types)
            for slot, (place, types) in enumerate(self.carried.items())
        }
        vars(model).update(replaced(graph, vars(model), state))
        inputs = [graph.add("input", FIRST_COLUMN + index) for index in range(len(link.inputs))]
        for index, declared in enumerate(link.inputs.values()):
            if declared.levels:
                # An empty cell is the first level, as in the interpreter.
                level = inputs[index]
                inputs[index] = where(level == level, level, 0).typed(INT)

        names = list(vars(model))
        update = partial(link.advance, model, graph.add("input", BELIEF), outcome, inputs)
        estimate = self.watch(model, update) if self.watched else update()
        following = numbers({name: getattr(model, name) for name in names})
        _refuse_if_changed([f"self.{place[0]}" for place in following.keys() ^ first.keys()])

        outputs = [estimate, *(getattr(model, name) for name, _ in link.latents)]
        groups: dict[str, dict[Any, Any]] = {
            "first": first,
            "given": first | state,
            "next": following,
            "output": dict(enumerate(outputs)),
        }
        results = {
            (group, place): graph.symbol(value)
            for group, values in groups.items()
            for place, value in values.items()
        }
        if self.watched:
            results["valid", 0] = self.validity(graph, state)
        return results

    def started(self, graph: BranchingGraph) -> Any:
        link = self.link
        parameters = (graph.add("parameter", index) for index in range(len(link.parameters)))
        model = link.create(parameters, self.task)
        # A class attribute such as ``count = 0`` becomes state if an update assigns to it.
        held = (Real, type(None), str, list, tuple, dict, np.ndarray)
        defaults = link.declaration.declared(held).items()
        inherited = {name: value for name, value in defaults if name not in vars(Declaration)}
        graph.budget.spend(_cost_of(inherited))
        copies = replaced(graph, inherited, {})
        vars(model).update(copies | vars(model))
        model.start()
        if self.watched:
            self.shared |= sharing(
                vars(model), [*self.outside, *(x for _, x in containers(copies))]
            )
        return model

    def watch(self, model: Any, update: partial[Any]) -> Any:
        """The update's result, if it changed nothing but the numbers in the model's attributes."""
        names, before = list(vars(model)), surroundings(model, vars(model))
        held = [(name, each, snapshot(each)) for name, each in containers(vars(model))]
        with self.gate.updating():
            estimate = update()
        kept = {name: getattr(model, name) for name in names}
        self.shared |= sharing(kept, self.outside)
        self.written |= {name for name, each, was in held if snapshot(each) != was}
        after = surroundings(model, kept)
        new = vars(model).keys() - kept.keys() - self.link.inputs.keys()
        _refuse_if_changed(
            [name for name in before if before[name] != after[name]]
            + [f"self.{name}" for name in new if self.reflective]
        )
        return estimate

    def validity(self, graph: BranchingGraph, state: dict[Place, Symbol]) -> Symbol:
        """Whether all that this path took for granted holds."""
        for symbol in state.values():
            if float not in symbol.types and int in symbol.types:
                graph.require(abs(symbol) < _LARGEST_EXACT_INT)
        return graph.symbol(math.prod(list(graph.requirements.values())))


def _cost_of(attributes: dict[str, Any]) -> int:
    sizes = (
        each.size if isinstance(each, np.ndarray) else len(each)
        for _, each in containers(attributes)
    )
    return _COST_OF_A_NUMBER * sum(sizes)


def _refuse_if_changed(names: list[str]) -> None:
    if names:
        raise NotCompilable(
            f"{min(names)} holds state that is not numbers, or lists or arrays of a fixed length "
            "and kind, set on self by start()"
        )
