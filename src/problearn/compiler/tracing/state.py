"""Finding a model's state among its attributes, and noticing state that is kept elsewhere."""

import dis
import types
from collections import defaultdict, deque
from collections.abc import Iterator
from copy import copy
from itertools import pairwise
from typing import Any

import numpy as np

from problearn.compiler.graph.symbols import NUMBER, Graph, NotCompilable, Symbol
from problearn.compiler.inspection.code_reader import CodeReader
from problearn.compiler.inspection.references import code_objects, is_own, names_in
from problearn.compiler.tracing.stand_ins import STAND_INS

#: An attribute's name, then the keys that lead to a value inside it.
Place = tuple[Any, ...]
_NUMBER = (*NUMBER, np.ndarray)
_REFLECTION = frozenset({"hasattr", "getattr", "vars", "__dict__"})


def _items(value: Any) -> list[tuple[Any, Any]] | None:
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, list | tuple | deque) or (isinstance(value, np.ndarray) and value.ndim):
        return list(enumerate(value))
    return None


def _leaves(value: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    if (items := _items(value)) is None:
        yield place, value
    for key, item in items or ():
        yield from _leaves(item, (*place, key))


def numbers(attributes: dict[str, Any]) -> dict[Place, Any]:
    """Each number in the attributes, however deep in lists, dictionaries and arrays."""
    return {place: value for place, value in _leaves(attributes) if isinstance(value, _NUMBER)}


def replaced(graph: Graph, value: Any, symbols: dict[Place, Symbol], place: Place = ()) -> Any:
    """A copy of nested containers with symbols at the given places."""
    if (items := _items(value)) is None:
        return symbols.get(place, value)
    contents = {key: replaced(graph, item, symbols, (*place, key)) for key, item in items}
    if isinstance(value, dict):
        # A copy keeps what a defaultdict or a Counter does with a missing key.
        same_kind = copy(value)
        for key, item in contents.items():
            same_kind[key] = item
        return same_kind
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "fiO":
            if any(each[: len(place)] == place for each in symbols):
                raise NotCompilable(f"self.{place[0]} is an array of {value.dtype}; use floats")
            return value.copy()
        # Only an array of objects can take a symbol, and NumPy's functions need all or none.
        array = np.array(list(contents.values()), object).reshape(value.shape)
        return array if value.dtype.kind == "i" else np.frompyfunc(graph.symbol, 1, 1)(array)
    if isinstance(value, deque):
        return deque(contents.values(), value.maxlen)
    return getattr(value, "_make", type(value))(contents.values())


def containers(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Each list, dictionary or array in the attributes, with the attribute's name."""
    if name and isinstance(value, list | dict | deque | np.ndarray):
        yield name, value
    for key, item in () if isinstance(value, np.ndarray) else _items(value) or ():
        yield from containers(item, name or key)


def layout(value: Any) -> object:
    """The kinds of its containers and the order of their keys, which no update may change."""
    if isinstance(value, np.ndarray):
        return value.shape or None
    if (items := _items(value)) is None:
        return None
    return type(value), getattr(value, "maxlen", None), [(key, layout(item)) for key, item in items]


def sharing(attributes: dict[str, Any], outside: list[Any]) -> set[str]:
    """The attributes that hold a container, or a view of one, that is also held elsewhere."""
    holders = defaultdict(list)
    for name, value in [*containers(attributes), *(("", each) for each in outside)]:
        base = value.base if isinstance(value, np.ndarray) else None
        holders[id(value if base is None else base)].append(name)
    return {name for names in holders.values() if len(names) > 1 for name in names if name}


def snapshot(container: Any) -> list[object]:
    """Equal before and after an update, unless that wrote into the container."""
    return [
        value.index if isinstance(value, Symbol) else repr(value) for _, value in _leaves(container)
    ]


def surroundings(model: Any, attributes: dict[str, Any]) -> dict[str, list[object]]:
    """All that the model can reach but its attributes' numbers. No update may change it."""
    reader = CodeReader(type(model), strict=False, whole_modules=False)
    reader.seen |= {id(each): (0, each) for each in (model, *STAND_INS.values())}
    found = {"a variable outside self": list(reader.describe(type(model), ""))}
    for name, value in attributes.items():
        found[f"self.{name}"] = [layout(value)]
    for place, value in _leaves(attributes):
        if isinstance(value, Iterator):
            raise NotCompilable(f"self.{place[0]} is an iterator, whose state is hidden")
        if not isinstance(value, _NUMBER) and place != ("task",):
            found[f"self.{place[0]}"].extend(reader.describe(value, ""))
    return found


def reachable(declaration: type) -> list[Any]:
    """The functions, containers and other objects that a class can reach, however indirectly."""
    reader = CodeReader(declaration, strict=False, whole_modules=False)
    list(reader.describe(declaration, ""))
    return [*(each for _, each in reader.seen.values()), *reader.arrays]


def written_by_user(function: Any, declaration: type) -> bool:
    return (
        isinstance(function, types.FunctionType)
        and function.__globals__.get("__name__", "").partition(".")[0] != "problearn"
        and is_own(
            function.__code__.co_filename,
            function.__module__ or "",
            declaration.__module__.partition(".")[0],
        )
    )


def looks_for_attributes(functions: list[types.FunctionType]) -> bool:
    """Whether the code might act on an attribute's absence, which only the first trial shows."""
    return any(_REFLECTION & names_in(function) for function in functions)


def refuse_except_clauses(functions: list[types.FunctionType]) -> None:
    """Compiled arithmetic raises nothing, so the clause would silently never run."""
    for code in (code for function in functions for code in code_objects(function.__code__)):
        names = (
            (each.opname for each in dis.get_instructions(code)) if code.co_exceptiontable else ()
        )
        for pair in pairwise(names):
            if pair[0] == "CHECK_EXC_MATCH" or pair == ("PUSH_EXC_INFO", "POP_TOP"):
                raise NotCompilable(f"{code.co_name}() catches exceptions; test with `if` instead")
