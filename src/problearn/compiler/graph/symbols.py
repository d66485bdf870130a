"""Numbers that record what is done to them, so that plain Python can be compiled."""

from __future__ import annotations

import math
from collections.abc import Callable
from numbers import Real
from typing import Any, NoReturn, TypeAlias

import numpy as np

#: An operation and the indices of its arguments; or a kind of leaf and its index or value.
Node: TypeAlias = tuple[Any, ...]
LEAVES = frozenset({"number", "parameter", "state", "input"})


class NotCompilable(Exception):
    """The model does something that a fixed sequence of arithmetic cannot."""


class Graph:
    """Operations in the order of their first use. One that is asked for twice is stored once."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._indices: dict[Node, int] = {}
        #: Settles an ``if`` on a value that is not known yet.
        self.decide: Callable[[Symbol], bool] | None = None

    def add(self, *node: Any) -> Symbol:
        if node not in self._indices:
            self._indices[node] = len(self.nodes)
            self.nodes.append(node)
        return Symbol(self, self._indices[node])

    def symbol(self, value: Any) -> Symbol:
        """The value as a symbol of this graph."""
        if isinstance(value, np.ndarray) and value.ndim == 0:
            value = value.item()
        if isinstance(value, Symbol) and value.graph is self:
            return value
        if isinstance(value, Real | np.bool_):
            # As text, so that NaN equals itself and -0.0 differs from 0.0.
            return self.add("number", repr(float(value)))
        raise NotCompilable(f"it uses {type(value).__name__} where a number is needed")

    def apply(self, operation: str, *arguments: Any) -> Symbol:
        return self.add(operation, *(self.symbol(argument).index for argument in arguments))


def _operator(operation: str, reflected: bool = False) -> Callable[[Symbol, Any], Any]:
    def method(self: Symbol, other: Any) -> Any:
        if not isinstance(other, Symbol | Real | np.bool_):
            return NotImplemented
        left, right = (other, self) if reflected else (self, other)
        commutes = not reflected or operation in ("add", "multiply")
        if commutes and not isinstance(other, Symbol) and other == _IDENTITIES.get(operation):
            return self
        return self.graph.apply(operation, left, right)

    return method


_IDENTITIES = {"add": 0, "subtract": 0, "multiply": 1, "divide": 1}


class Symbol:
    """A float64 that is not known yet. A comparison gives 1.0 or 0.0."""

    __slots__ = ("graph", "index")

    def __init__(self, graph: Graph, index: int) -> None:
        self.graph, self.index = graph, index

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)
    __lt__, __gt__ = _operator("less"), _operator("less", True)
    __le__, __ge__ = _operator("less_equal"), _operator("less_equal", True)
    __eq__, __rpow__ = _operator("equal"), _operator("power", True)

    def __ne__(self, other: Any) -> Any:
        return 1 - (self == other)

    def __pow__(self, exponent: Any) -> Any:
        if isinstance(exponent, int | float):
            if exponent == 0.5:
                return self.sqrt()
            if exponent in range(-8, 9):
                factors: list[Any] = [self] * abs(int(exponent))
                product = math.prod(factors)
                return product if exponent >= 0 else 1 / product
        return _operator("power")(self, exponent)

    def __floordiv__(self, other: Any) -> Symbol:
        if isinstance(other, float) and not (other * 1024).is_integer():
            # In Python 0.5 // 0.1 is 4, since 0.1 is stored a little too large.
            raise NotCompilable(f"it uses // or % with {other}; math.floor(x / {other}) compiles")
        return (self / other).__floor__()

    def __mod__(self, other: Any) -> Symbol:
        return self - other * (self // other)

    def __neg__(self) -> Symbol:
        return self.graph.apply("negate", self)

    def __pos__(self) -> Symbol:
        return self

    def __abs__(self) -> Symbol:
        return self.graph.apply("abs", self)

    def __floor__(self) -> Symbol:
        return self.graph.apply("floor", self)

    def __ceil__(self) -> Symbol:
        return -(-self).__floor__()

    def __bool__(self) -> bool:
        assert self.graph.decide is not None
        return self.graph.decide(self)

    def __float__(self) -> NoReturn:
        raise NotCompilable("it passes a value that changes to float() or to a library's function")

    def __round__(self, digits: int = 0) -> NoReturn:
        raise NotCompilable("it rounds a value that changes; math.floor(x + 0.5) compiles")

    def __index__(self) -> NoReturn:
        raise NotCompilable("it uses a value that changes as a whole number or an index")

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
        return abs(self)


def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    """``if_true if condition else if_false``, without branching on a symbol."""
    if isinstance(condition, Symbol):
        return condition.graph.apply("select", condition, if_true, if_false)
    return if_true if condition else if_false
