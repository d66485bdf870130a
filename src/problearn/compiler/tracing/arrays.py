"""NumPy's and SciPy's functions on symbols.

An array of objects stands for one of float64 or of int64. Its first element's types say which.
"""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from problearn.compiler.graph import number_types, special
from problearn.compiler.graph.number_types import FLOAT, Types
from problearn.compiler.graph.symbols import Graph, NotCompilable, Symbol, where
from problearn.compiler.tracing.stand_ins import METHODS


def _extreme(first: Symbol, second: Symbol, second_wins: Symbol) -> Symbol:
    """Unlike Python's max and min, NumPy's keep a NaN in either place."""
    result = where(second_wins | (second != second), second, first)
    return result.typed(FLOAT) if FLOAT in (first.types, second.types) else result


#: Universal functions by name, for one element.
_ELEMENTWISE: dict[str, Callable[..., Symbol]] = {
    **{name: getattr(Symbol, name) for name in METHODS},
    **{name: getattr(special, name) for name in ("erf", "erfc", "expit", "logit", "logaddexp")},
    "gammaln": special.lgamma,
    "maximum": lambda first, second: _extreme(first, second, second > first),
    "minimum": lambda first, second: _extreme(first, second, second < first),
    "floor": lambda x: x.__floor__().typed(x.types | FLOAT),
    "ceil": lambda x: x.__ceil__().typed(x.types | FLOAT),
    "sign": lambda x: where(x > 0, 1, where(x < 0, -1, x)).typed(x.types),
    "isnan": lambda x: x != x,
    "isinf": lambda x: abs(x) == math.inf,
    "isfinite": lambda x: abs(x) < math.inf,
}
#: Functions and methods that do to objects what they do to numbers.
_FAITHFUL = frozenset(
    """
    add subtract multiply divide negative absolute square power matmul remainder floor_divide
    less less_equal greater greater_equal equal not_equal where any all
    sum prod mean average cumsum cumprod dot inner outer tensordot einsum kron convolve trace
    argmax argmin sort
    array asarray copy full fromiter tolist item shape size ndim reshape ravel flatten squeeze
    transpose swapaxes expand_dims broadcast_to atleast_1d flip roll tile repeat take diag diagonal
    concatenate append stack hstack vstack column_stack meshgrid
    """.split()  # noqa: SIM905
)


def types_of(value: Any) -> Types:
    return value.types if isinstance(value, Symbol) else number_types.of_constant(value) or FLOAT


def as_type(value: Any, wanted: type) -> Any:
    """A number or an array of them, converted as by storing it in an array of ints or floats."""

    def convert(each: Any) -> Any:
        if isinstance(each, Symbol):
            return each.typed(frozenset({wanted}))
        return np.dtype(wanted).type(each)

    return np.frompyfunc(convert, 1, 1)(value)


def full_width(result: Any) -> Any:
    """A library's result, unless it rounds or overflows sooner than 64 bits do."""
    narrow = isinstance(result, np.ndarray) and result.itemsize < 8
    if narrow and result.dtype.kind in "fiu":
        raise NotCompilable(f"it uses an array of {result.dtype}; use float or int")
    return result


def traced_version(function: Any, options: Mapping[str, Any]) -> Callable[..., Any] | None:
    """What to call on symbols in place of a function or method of NumPy's, if anything."""
    name, owner = getattr(function, "__name__", ""), getattr(function, "__self__", None)
    is_method, is_universal = isinstance(owner, np.ndarray), isinstance(function, np.ufunc)
    if not (is_method or is_universal or function is vars(np).get(name)) or "out" in options:
        return None
    if is_universal and name in _ELEMENTWISE and not options:
        return partial(_elementwise, function)
    given = (owner,) if is_method else ()
    if name == "clip" and not options:
        return partial(_clip, *given)
    if name in ("max", "amax", "min", "amin"):
        return partial(_reduced, np.maximum if "max" in name else np.minimum, *given)
    if name in ("zeros_like", "ones_like") and not options:
        return lambda like: _like(np.asarray(like), name == "ones_like")
    if name in _FAITHFUL:
        return partial(_on_objects, function)
    return None


def _on_objects(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    if function in (np.array, np.asarray) and options.get("dtype") in (float, np.float64):
        # The result would be the very array that was given, and not the copy made here.
        if function is np.asarray and isinstance(arguments[0], np.ndarray):
            raise NotCompilable("it passes a dtype to asarray(); np.array() compiles")
        return as_type(np.array(*arguments), float)
    return _of_one_type(function(*arguments, **options))


def _elementwise(function: np.ufunc, *arguments: Any) -> Any:
    elements = [each for argument in arguments for each in np.asarray(argument, object).flat]
    graph: Graph | None = next((x.graph for x in elements if isinstance(x, Symbol)), None)
    if len(arguments) != function.nin or any(bool in types_of(each) for each in elements):
        raise NotCompilable(f"it gives {function.__name__}() a truth value, or an array to fill")
    if graph is None:
        return function(*(np.array(np.asarray(each).tolist()) for each in arguments))

    def one(*values: Any) -> Symbol:
        return _ELEMENTWISE[function.__name__](*map(graph.symbol, values))

    return np.frompyfunc(one, function.nin, 1)(*arguments)


def _clip(values: Any, low: Any = None, high: Any = None) -> Any:
    values = values if low is None else _elementwise(np.maximum, values, low)
    return values if high is None else _elementwise(np.minimum, values, high)


def _reduced(
    function: np.ufunc, values: Any, axis: int | None = None, keepdims: bool = False
) -> Any:
    pairwise = np.frompyfunc(partial(_elementwise, function), 2, 1, identity=None)
    return pairwise.reduce(np.asarray(values, object), axis, keepdims=keepdims)


def _like(array: np.ndarray, value: int) -> np.ndarray:
    types = types_of(_of_one_type(array).flat[0])
    if bool in types:
        raise NotCompilable("it makes an array of truth values; use floats")
    return np.full(array.shape, float(value) if types == FLOAT else value, object)


def _of_one_type(result: Any) -> Any:
    """One float among whole numbers makes floats of them all."""
    if isinstance(result, np.ndarray) and result.dtype.hasobject:
        found = {types_of(each) for each in result.flat}
        if len(found) > 1 and FLOAT in found:
            result[...] = as_type(result, float)
    return result
