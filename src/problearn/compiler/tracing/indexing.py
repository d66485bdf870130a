"""Reading and writing lists, arrays and dictionaries at a place that is not known yet."""

from collections import deque
from functools import reduce
from operator import and_, or_
from typing import Any

import numpy as np

from problearn.compiler.graph.number_types import FLOAT
from problearn.compiler.graph.symbols import NUMBER, NotCompilable, Symbol, where
from problearn.compiler.tracing.arrays import as_type, types_of
from problearn.compiler.tracing.paths import BranchingGraph

#: The keys that an index may turn out to be, each with the condition that it does.
_Candidates = list[tuple[Any, Symbol]]


class Indexed:
    """Stands for a container between its square brackets.

    A choice among numbers is arithmetic. Any other, such as among rows, is a branch. An index
    that Python would refuse makes the trajectory invalid.
    """

    def __init__(self, container: Any) -> None:
        self.container = container

    def __getitem__(self, key: Any) -> Any:
        container, candidates = self.container, self._candidates(key, storing=False)
        if candidates is None:
            return container[self._settled(key)]
        if not all(isinstance(container[each], NUMBER) for each, _ in candidates):
            return container[_branch(candidates)]
        value = container[candidates[-1][0]]
        for each, is_it in candidates[-2::-1]:
            value = where(is_it, container[each], value)
        return value

    def __setitem__(self, key: Any, value: Any) -> None:
        container, candidates = self.container, self._candidates(key, storing=True)
        if isinstance(container, np.ndarray) and container.dtype.hasobject and container.size:
            value = _as_stored(container, value)
        if candidates is None:
            container[self._settled(key)] = value
        elif all(isinstance(x, NUMBER) for x in (value, *(container[at] for at, _ in candidates))):
            for each, is_it in candidates:
                container[each] = where(is_it, value, container[each])
        else:
            container[_branch(candidates)] = value

    def __delitem__(self, key: Any) -> None:
        del self.container[key]

    def _candidates(self, key: Any, storing: bool) -> _Candidates | None:
        """None if the key is known, or is for several axes of an array."""
        container = self.container
        if isinstance(container, dict) and any(isinstance(each, Symbol) for each in _parts(key)):
            return _keys(container, key, storing)
        if isinstance(key, Symbol) and isinstance(container, list | tuple | deque | np.ndarray):
            return _positions(container, key, 0)
        return None

    def _settled(self, key: Any) -> Any:
        """An array's key, with a branch for each axis whose index is not known."""
        if not isinstance(self.container, np.ndarray):
            return key
        parts = list(_parts(key))
        for axis, part in enumerate(parts):
            if isinstance(part, np.ndarray) and part.dtype.hasobject:
                parts[axis] = np.array(part.tolist())
            # After None, an ellipsis or a mask, a part's place is not its axis.
            elif isinstance(part, Symbol) and all(
                isinstance(each, int | np.integer | slice) for each in parts[:axis]
            ):
                parts[axis] = _branch(_positions(self.container, part, axis))
        if any(isinstance(each, Symbol) for part in parts for each in np.ravel(part)):
            raise NotCompilable("it indexes an array by several values that change, as in a list")
        return tuple(parts) if isinstance(key, tuple) else parts[0]


def _parts(key: Any) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) else (key,)


def _positions(sequence: Any, index: Symbol, axis: int) -> _Candidates:
    is_array = isinstance(sequence, np.ndarray)
    if index.types == FLOAT or (is_array and bool in index.types):
        raise NotCompilable("it uses a float or a truth value as an index; use int()")
    size = sequence.shape[axis] if is_array else len(sequence)
    place = where(index < 0, index + size, index)
    candidates = [(each, place == each) for each in range(size)]
    index.graph.require(_any_of(candidates))
    return candidates


def _keys(table: dict[Any, Any], key: Any, storing: bool) -> _Candidates:
    candidates = []
    for each in table:
        same_kind = isinstance(each, tuple) == isinstance(key, tuple)
        if same_kind and len(_parts(each)) == len(_parts(key)):
            matches = [mine == theirs for mine, theirs in zip(_parts(key), _parts(each))]
            if all(isinstance(match, Symbol) or match for match in matches):
                unknown = (match for match in matches if isinstance(match, Symbol))
                candidates.append((each, reduce(and_, unknown)))
    present = _any_of(candidates)
    assert isinstance(present.graph, BranchingGraph)
    # A missing key is an error only if it is read. Otherwise Python adds it.
    unread = storing and present.index not in present.graph.requirements
    if unread or hasattr(table, "__missing__"):
        raise NotCompilable("it may add a key to a dictionary as it goes; use a list")
    present.graph.require(present)
    return candidates


def _any_of(candidates: _Candidates) -> Symbol:
    if not candidates:
        raise NotCompilable("it looks up a value that changes where start() has put nothing")
    return reduce(or_, (is_it for _, is_it in candidates))


def _branch(candidates: _Candidates) -> Any:
    return next((each for each, is_it in candidates[:-1] if is_it), candidates[-1][0])


def _as_stored(array: np.ndarray, value: Any) -> Any:
    held = types_of(array.flat[0])
    if held == FLOAT:
        return as_type(value, float)
    if bool in held or any(float in types_of(each) for each in np.asarray(value, object).flat):
        raise NotCompilable(
            "it stores a float in an array of whole numbers, where NumPy drops the fraction; "
            "make the array of floats"
        )
    return as_type(value, int) if float not in held else value
