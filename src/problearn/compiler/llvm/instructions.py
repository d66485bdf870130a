"""The few LLVM instructions that kernels are made of."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from typing import TypeAlias

from llvmlite import ir

from problearn.compiler.llvm.target import Target

FLOAT, INT = ir.DoubleType(), ir.IntType(64)
Whole: TypeAlias = int | ir.Value
#: A whole number, or a pair that stands for its product.
Term: TypeAlias = Whole | tuple[Whole, Whole]
#: Wide enough that no place in an array, however absurd, overflows into a valid one.
_WIDE = ir.IntType(128)

_ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_COMPARISONS = {"less": "<", "less_equal": "<=", "equal": "=="}
_INTRINSICS = {"sqrt": "llvm.sqrt", "abs": "llvm.fabs", "floor": "llvm.floor"}


class Instructions(ir.IRBuilder):
    """Writes operations on vectors that fill one register."""

    def __init__(self, block: ir.Block, target: Target) -> None:
        super().__init__(block)
        width, self.can_round = target.register_width, target.can_round
        self.floats, self.ints = ir.VectorType(FLOAT, width), ir.VectorType(INT, width)

    def operate(self, kind: str, *arguments: ir.Value) -> ir.Value:
        """One of a recurrence's operations."""
        floats, ints = self.floats, self.ints
        if kind in _ARITHMETIC:
            # Fused multiply-add is the only liberty, so NaN and infinity keep their meaning.
            return getattr(self, _ARITHMETIC[kind])(*arguments, flags=["contract"])
        if kind in _COMPARISONS:
            holds = self.fcmp_ordered(_COMPARISONS[kind], *arguments)
            return self.select(holds, floats(1.0), floats(0.0))
        if kind == "select":
            return self.select(self.fcmp_unordered("!=", arguments[0], floats(0.0)), *arguments[1:])
        if kind == "negate":
            return self.fneg(*arguments)
        if kind == "floor" and not self.can_round:
            return self._floor(*arguments)
        if kind in _INTRINSICS:
            name = f"{_INTRINSICS[kind]}.v{floats.count}f64"
            if name not in self.module.globals:
                ir.Function(self.module, ir.FunctionType(floats, [floats]), name)
            return self.call(self.module.globals[name], arguments)
        bits = self.bitcast(arguments[0], ints)
        if kind == "low_bits_to_exponent":
            return self.bitcast(self.shl(bits, ints(52)), floats)
        assert kind == "exponent", kind
        # The exponent's bits become the last digits of 2^52, which is then taken away.
        shifted = self.or_(self.lshr(bits, ints(52)), self.bitcast(floats(2.0**52), ints))
        return self.fsub(self.bitcast(shifted, floats), floats(2.0**52 + 1023))

    def _floor(self, value: ir.Value) -> ir.Value:
        """From 2^52 on, every float64 is whole, so adding that much and taking it away rounds."""
        floats, large = self.floats, self.floats(2.0**52)
        size = self.operate("abs", value)
        rounded = self.fsub(self.fadd(size, large), large)
        nearest = self.select(
            self.fcmp_ordered("<", value, floats(0.0)), self.fneg(rounded), rounded
        )
        below = self.fsub(nearest, self.operate("less", value, nearest))
        may_have_fraction = self.and_(
            self.fcmp_ordered(">", size, floats(0.0)), self.fcmp_ordered("<", size, large)
        )
        return self.select(may_have_fraction, below, value)

    def vector(self, elements: list[ir.Value]) -> ir.Value:
        vector = self.floats(ir.Undefined)
        for lane, element in enumerate(elements):
            vector = self.insert_element(vector, element, INT(lane))
        return vector

    def offset(self, *terms: Term, kind: ir.IntType = INT) -> ir.Value:
        """The sum of the terms."""

        def value(term: Whole | tuple[Whole, ...]) -> ir.Value:
            if isinstance(term, tuple):
                return self.mul(*map(value, term))
            return kind(term) if isinstance(term, int) else self.sext(term, kind)

        return reduce(self.add, map(value, terms))

    def is_outside(self, size: ir.Value, *terms: Term) -> ir.Value:
        """Whether the sum of the terms is negative, or at least `size`."""
        return self.icmp_unsigned(">=", self.offset(*terms, kind=_WIDE), self.sext(size, _WIDE))

    def read(self, array: ir.Value, place: ir.Value, kind: ir.Type) -> ir.Value:
        """Every array holds eight-byte numbers."""
        return self.load(self.gep(array, [place], source_etype=INT), typ=kind, align=8)

    def write(self, array: ir.Value, place: ir.Value, value: ir.Value) -> None:
        self.store(value, self.gep(array, [place], source_etype=INT), align=8)

    @contextmanager
    def loop(self, count: ir.Value) -> Iterator[ir.Value]:
        before = self.block
        test, body, after = (self.append_basic_block() for _ in range(3))
        self.branch(test)
        self.position_at_end(test)
        index = self.phi(INT)
        index.add_incoming(INT(0), before)
        self.cbranch(self.icmp_signed("<", index, count), body, after)
        self.position_at_end(body)
        yield index
        index.add_incoming(self.add(index, INT(1)), self.block)
        self.branch(test)
        self.position_at_end(after)
