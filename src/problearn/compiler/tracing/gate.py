"""What a user's code may do with symbols, beyond arithmetic. All else is refused."""

import collections
import contextlib
import copy
import functools
import math
import operator
from collections.abc import Callable, ItemsView, Iterator, ValuesView
from types import CodeType, FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from problearn.compiler.graph.number_types import BOOL, FLOAT, INT
from problearn.compiler.graph.symbols import NotCompilable, Symbol, where
from problearn.compiler.tracing import arrays
from problearn.compiler.tracing.indexing import Indexed
from problearn.compiler.tracing.stand_ins import STAND_INS

_CONTAINERS = (list, tuple, dict, collections.deque)
# These reach a number only through its operators, so a symbol either follows or objects.
_FAITHFUL = (
    *(abs, all, any, enumerate, iter, len, next, pow, range, reversed, round, setattr, sorted, sum),
    *(zip, map, filter, functools.reduce, functools.partial, copy.copy, copy.deepcopy, slice),
    *(set, frozenset, SimpleNamespace, math.ceil, math.floor, math.prod, *_CONTAINERS),
    *(collections.defaultdict, operator.add, operator.sub, operator.mul, operator.truediv),
)
_TYPE_TESTS = (type, isinstance, hasattr, getattr, callable)
_CALLING_THEIR_FIRST_ARGUMENT = (map, filter, functools.reduce)
_UNREPEATABLE = (
    *("random.", "numpy.random.", "secrets.", "uuid."),
    *("time.", "datetime.", "os.", "posix.", "nt."),
)
_CONVERSIONS: dict[Any, Callable[[Symbol], Symbol]] = {
    **dict.fromkeys([float, np.float64], lambda x: x.typed(FLOAT)),
    bool: lambda x: x if x.types == BOOL else x != 0,
    int: lambda x: where(x < 0, x.__ceil__(), x.__floor__()) if float in x.types else x.typed(INT),
}


def _holds_symbols(value: Any) -> bool:
    """Whether it does, or might: an iterator cannot be looked into."""
    if isinstance(value, np.ndarray):
        return value.dtype.hasobject
    if isinstance(value, (*_CONTAINERS, ValuesView, ItemsView)):
        return any(map(_holds_symbols, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Symbol | Iterator)


def _among(function: Any, functions: tuple[Any, ...]) -> bool:
    return any(function is each for each in functions)


def _home(function: Any) -> str:
    """The name of the module that a function, or a method's object, comes from."""
    return (
        getattr(function, "__module__", None) or type(getattr(function, "__self__", 0)).__module__
    )


class Gate:
    """Rewritten code hands it each callee, each indexed object and each subject of a type test.

    Attributes
    ----------
    own
        The code that is rewritten in its turn, or has no need to be.
    """

    # Without a __dict__, it is not taken for part of the model's surroundings.
    __slots__ = ("_updating", "own")

    def __init__(self) -> None:
        self.own: set[CodeType] = set()
        self._updating = False

    @contextlib.contextmanager
    def updating(self) -> Iterator[None]:
        self._updating = True
        yield
        self._updating = False

    indexed = Indexed

    def inspected(self, value: Any) -> Any:
        if _holds_symbols(value):
            raise NotCompilable("it depends on the type of a value that changes")
        return value

    def identified(self, value: Any) -> Any:
        # Tracing copies containers, so theirs is not the identity that Python would see.
        if isinstance(value, (Symbol, np.ndarray, *_CONTAINERS)):
            raise NotCompilable("it uses `is` on a value that changes; use == or a plain `if`")
        return value

    def callee(self, function: Any) -> Any:
        if isinstance(function, functools.partial):
            return functools.partial(
                self.callee(function.func), *function.args, **function.keywords
            )
        if _among(function, (eval, exec, contextlib.suppress)):
            raise NotCompilable(f"it uses {function.__name__}()")
        if self._updating and f"{_home(function)}.".startswith(_UNREPEATABLE):
            raise NotCompilable("it is random, or reads the clock or the system")
        # The first few look at the frame that calls them.
        if _among(function, (super, vars, locals, globals)) or self._sees_to_itself(function):
            return function
        return functools.partial(self._call, function)

    def _sees_to_itself(self, function: Any) -> bool:
        """Whether it is rewritten code or problearn's own, or a class that only runs such code."""
        if isinstance(function, type):
            made_by = [vars(base).get("__init__") for base in function.__mro__[:-1]]
            is_record = issubclass(function, tuple) and hasattr(function, "_fields")
            return is_record or self._sees_to_itself(next(filter(None, made_by), None))
        function = getattr(function, "__func__", function)
        return isinstance(function, FunctionType) and (
            function.__code__ in self.own or _home(function).startswith("problearn.models.")
        )

    def _call(self, function: Any, /, *arguments: Any, **options: Any) -> Any:
        if _among(function, _CALLING_THEIR_FIRST_ARGUMENT) and callable(arguments[0]):
            arguments = (self.callee(arguments[0]), *arguments[1:])
        if callable(options.get("key")):
            options["key"] = self.callee(options["key"])
        if id(function) in STAND_INS:
            return STAND_INS[id(function)](*arguments, **options)
        owner = getattr(function, "__self__", None)
        if isinstance(owner, _CONTAINERS) or not _holds_symbols([owner, arguments, options]):
            result = arrays.full_width(function(*arguments, **options))
            # An update makes an array of zeros to fill it, and only objects can take symbols.
            to_fill = self._updating and function is np.zeros and result.dtype == float
            return arrays.as_type(result, float) if to_fill else result

        first_is_traced = bool(arguments) and isinstance(arguments[0], Symbol)
        if _among(function, _TYPE_TESTS):
            self.inspected(arguments[0] if first_is_traced else None)
        elif _among(function, tuple(_CONVERSIONS)) and first_is_traced:
            return _CONVERSIONS[function](arguments[0])
        elif function is math.fsum:
            return sum(arguments[0], 0.0)
        elif traced := arrays.traced_version(function, options):
            return traced(*arguments, **options)
        elif not _among(function, _FAITHFUL) and _home(function) != "itertools":
            name = getattr(function, "__name__", type(function).__name__)
            raise NotCompilable(
                f"it passes a value that changes to {name}(), which is not compiled"
            )
        return function(*arguments, **options)
