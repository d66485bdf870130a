"""Versions of `math` functions, `min` and `max` that accept symbols as well as numbers."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from types import FunctionType
from typing import Any

from problearn.compiler.graph import special
from problearn.compiler.graph.symbols import Symbol, where

_LOCK = threading.RLock()


def _accepting_symbols(original: Callable[..., Any], symbolic: Callable[..., Any]) -> Any:
    def stand_in(*arguments: Any, **options: Any) -> Any:
        traced = not options and any(isinstance(argument, Symbol) for argument in arguments)
        return symbolic(*arguments) if traced else original(*arguments, **options)

    return stand_in


def _extreme(original: Callable[..., Any], better: Callable[[Any, Any], Any]) -> Any:
    def stand_in(*arguments: Any, **options: Any) -> Any:
        values = list(arguments[0] if len(arguments) == 1 else arguments)
        if options or not any(isinstance(value, Symbol) for value in values):
            return original(values, **options)
        return reduce(lambda best, value: where(better(value, best), value, best), values)

    return stand_in


def _log(value: Any, base: Any = None) -> Any:
    return value.log() if base is None else math.log(value) / math.log(base)


#: The functions that `math`, NumPy and `Symbol` all know by the same name.
METHODS = ("exp", "expm1", "fabs", "log", "log10", "log1p", "log2", "sqrt", "tanh")
_SYMBOLIC = {
    **{getattr(math, name): getattr(Symbol, name) for name in METHODS},
    math.erf: special.erf,
    math.erfc: special.erfc,
    math.lgamma: special.lgamma,
    math.log: _log,
    math.pow: lambda base, exponent: (1.0 * base) ** exponent,
    math.isnan: lambda value: value != value,
    math.isinf: lambda value: abs(value) == math.inf,
    math.isfinite: lambda value: abs(value) < math.inf,
}
_FOR_MATH = {id(real): _accepting_symbols(real, symbolic) for real, symbolic in _SYMBOLIC.items()}
_FOR_BUILTINS = {
    "min": _extreme(min, lambda value, best: value < best),
    "max": _extreme(max, lambda value, best: value > best),
}

#: The stand-in for each original, and for itself, by id.
STAND_INS = _FOR_MATH | {id(min): _FOR_BUILTINS["min"], id(max): _FOR_BUILTINS["max"]}
STAND_INS |= {id(each): each for each in STAND_INS.values()}


@contextmanager
def symbolic_math(functions: list[FunctionType]) -> Iterator[None]:
    """Put the stand-ins wherever these functions would look for the originals.

    They treat numbers as the originals do, so other code that runs meanwhile is unaffected.
    """
    with _LOCK:
        own = {id(each.__globals__): each.__globals__ for each in functions}
        replaced = [
            (namespace, name, value)
            for namespace in [vars(math), *own.values()]
            for name, value in list(namespace.items())
            if id(value) in _FOR_MATH
        ]
        added = [
            (space, name) for space in own.values() for name in _FOR_BUILTINS.keys() - space.keys()
        ]
        for namespace, name, value in replaced:
            namespace[name] = _FOR_MATH[id(value)]
        for namespace, name in added:
            namespace[name] = _FOR_BUILTINS[name]
        try:
            yield
        finally:
            for namespace, name, value in replaced:
                namespace[name] = value
            for namespace, name in added:
                del namespace[name]
