"""Numbers that record what is done to them, so that plain Python can be compiled."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from problearn.compiler.graph import number_types
from problearn.compiler.graph.number_types import BOOL, FLOAT, Types

#: An operation and the indices of its arguments; or a kind of leaf and its index or value.
type Node = tuple[Any, ...]
LEAVES = frozenset({"number", "parameter", "state", "input"})


class NotCompilable(Exception):
    """The model does something that a fixed sequence of arithmetic cannot."""


class Graph:
    """Operations in the order of their first use. One that is asked for twice is stored once."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._indices: dict[Node, int] = {}

    def add(self, *node: Any) -> Symbol:
        if node not in self._indices:
            self._indices[node] = len(self.nodes)
            self.nodes.append(node)
        return Symbol(self, self._indices[node])

    def symbol(self, value: Any) -> Symbol:
        """The value as a symbol of this graph."""
        if isinstance(value, np.ndarray) and value.ndim == 0:
            value = value[()]
        if isinstance(value, Symbol) and value.graph is self:
            return value
        if types := number_types.of_constant(value):
            # As text, so that NaN equals itself and -0.0 differs from 0.0.
            return self.add("number", repr(float(value))).typed(types)
        raise NotCompilable(f"it uses {type(value).__name__} where a float or an int is needed")

    def apply(self, operation: str, *arguments: Any) -> Symbol:
        symbols = [self.symbol(argument) for argument in arguments]
        result = self.add(operation, *[each.index for each in symbols])
        result.types = number_types.of_result(operation, *[each.types for each in symbols])
        return result

    def decide(self, condition: Symbol) -> bool:
        """Settle an ``if`` on a value that is not known yet."""
        raise NotCompilable("only a model that is being traced can branch")

    def require(self, condition: Symbol) -> None:
        """Note that the arithmetic is only Python's while this holds."""


def _operator(operation: str, reflected: bool = False) -> Callable[[Symbol, Any], Any]:
    def method(self: Symbol, other: Any) -> Any:
        if not isinstance(other, NUMBER):
            return NotImplemented
        left, right = (other, self) if reflected else (self, other)
        commutes = not reflected or operation in ("add", "multiply")
        if commutes and not isinstance(other, Symbol) and other == _IDENTITIES.get(operation):
            # NumPy adds two truth values in its own way, which the graph has to hear of.
            types = number_types.of_constant(other)
            if types and (operation, types) != ("add", BOOL):
                return self.typed(number_types.of_result(operation, self.types, types))
        return self.graph.apply(operation, left, right)

    return method


def _refusal(reason: str) -> Callable[..., Any]:
    def method(self: Symbol, *_: Any) -> NoReturn:
        raise NotCompilable(reason)

    return method


_IDENTITIES = {"add": 0, "subtract": 0, "multiply": 1, "divide": 1}
# Up to here even a power, which goes through its logarithm, rounds to the right whole number.
_EXACTLY_DIVIDED = 2.0**40


class Symbol:
    """A float64 that is not known yet. A comparison gives 1.0 or 0.0.

    Whatever needs its value raises `NotCompilable`, so that nothing goes on with a wrong one.
    """

    __slots__ = ("graph", "index", "types")

    def __init__(self, graph: Graph, index: int, types: Types = FLOAT) -> None:
        self.graph, self.index, self.types = graph, index, types

    def typed(self, types: Types) -> Symbol:
        """The same value, standing for a number of these types."""
        return Symbol(self.graph, self.index, types)

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)
    __lt__, __gt__ = _operator("less"), _operator("less", True)
    __le__, __ge__ = _operator("less_equal"), _operator("less_equal", True)
    __eq__ = _operator("equal")

    def __ne__(self, other: Any) -> Any:
        return (1 - (self == other)).typed(BOOL) if isinstance(other, NUMBER) else NotImplemented

    def __and__(self, other: Any) -> Any:
        return where(self, self._truth(other), False)

    def __or__(self, other: Any) -> Any:
        return where(self, True, self._truth(other))

    __rand__, __ror__ = __and__, __or__

    def _truth(self, other: Any) -> Any:
        if self.types | self.graph.symbol(other).types != BOOL:
            raise NotCompilable("it uses & or | on numbers that are not True or False")
        return other

    def __pow__(self, exponent: Any) -> Any:
        if isinstance(exponent, int | float):
            if exponent == 0.5:
                return self.sqrt()
            if exponent in range(-8, 9):
                factors: list[Any] = [self] * abs(int(exponent))
                product = math.prod(factors, start=type(exponent)(1))
                return product if exponent >= 0 else 1 / product
        return self._power(self, exponent)

    def __rpow__(self, base: Any) -> Any:
        return self._power(base, self)

    def _power(self, base: Any, exponent: Any) -> Any:
        if not isinstance(base, NUMBER) or not isinstance(exponent, NUMBER):
            return NotImplemented
        power = self.graph.apply("power", base, exponent)
        base, exponent = self.graph.symbol(base), self.graph.symbol(exponent)
        if FLOAT in (base.types, exponent.types):
            return power
        whole = (base == base.__floor__()) & (abs(exponent) == exponent.__floor__())
        return where(whole, (power + 0.5).__floor__(), power)

    def __floordiv__(self, other: Any) -> Symbol:
        divisor = other.types if isinstance(other, Symbol) else number_types.of_constant(other)
        exact = isinstance(other, float) and (other * 1024).is_integer()
        if not divisor or (float in divisor and not exact):
            # In Python 0.5 // 0.1 is 4, since 0.1 is stored a little too large.
            raise NotCompilable("it uses // or % with a fraction; math.floor(x / y) compiles")
        if self.types != FLOAT:
            self.graph.require(abs(self) < _EXACTLY_DIVIDED)
        return (self / other).__floor__().typed(number_types.of_result("add", self.types, divisor))

    def __mod__(self, other: Any) -> Symbol:
        return self - other * (self // other)

    def __rfloordiv__(self, other: Any) -> Symbol:
        return self.graph.symbol(other) // self

    def __rmod__(self, other: Any) -> Symbol:
        return self.graph.symbol(other) % self

    def __neg__(self) -> Symbol:
        return self.graph.apply("negate", self)

    def __pos__(self) -> Symbol:
        return self + 0

    def __abs__(self) -> Symbol:
        return self.graph.apply("abs", self)

    def __floor__(self) -> Symbol:
        return self.graph.apply("floor", self)

    def __ceil__(self) -> Symbol:
        return -(-self).__floor__()

    def __bool__(self) -> bool:
        return self.graph.decide(self)

    __float__ = __int__ = _refusal(
        "it needs the value of a number that changes, as when it stores one in an array that "
        "is neither set on self by start() nor made by np.zeros()"
    )
    __round__ = _refusal("it rounds a value that changes; math.floor(x + 0.5) compiles")
    __index__ = _refusal(
        "it uses a value that changes as a length or in a slice, or as an index in code whose "
        "source cannot be read"
    )
    __hash__ = _refusal(
        "it uses a value that changes in a set, or as a new key; table[key] compiles"
    )
    __repr__ = __format__ = _refusal("it turns a value that changes into text")

    def __deepcopy__(self, memo: object) -> Symbol:
        return self

    # NumPy calls the methods below for the functions of the same names.

    def sqrt(self) -> Symbol:
        return self.graph.apply("sqrt", self)

    def exp(self) -> Symbol:
        return self.graph.apply("exp", self)

    def log(self) -> Symbol:
        return self.graph.apply("log", self)

    def log2(self) -> Symbol:
        return self.log() / math.log(2)

    def log10(self) -> Symbol:
        return self.log() / math.log(10)

    def log1p(self) -> Symbol:
        # Dividing by the rounded increment cancels its rounding error (Kahan).
        grown = 1 + self
        correction = where(abs(self) < 0.5, self / (grown - 1), 1)
        return where(grown == 1, self, grown.log() * correction)

    def expm1(self) -> Symbol:
        grown = self.exp()
        near_zero = where(grown == 1, self, (grown - 1) * self / grown.log())
        return where(abs(self) < 0.5, near_zero, grown - 1)

    def tanh(self) -> Symbol:
        # Not abs, whose slope at 0 is undefined.
        sign = where(self < 0, 1, -1)
        shrunk = (2 * sign * self).expm1()
        return sign * shrunk / (shrunk + 2)

    def fabs(self) -> Symbol:
        return abs(self).typed(FLOAT)


NUMBER = (Symbol, float, int, Real, np.bool_)


def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    """``if_true if condition else if_false``, without branching on a symbol."""
    if isinstance(condition, Symbol):
        return condition.graph.apply("select", condition, if_true, if_false)
    return if_true if condition else if_false
