"""The few LLVM instructions that kernels are made of."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce

import numpy as np
from llvmlite import ir

from problearn.compiler.graph.elementary import DOUBLE, Precision
from problearn.compiler.llvm.target import Target

FLOAT, INT = ir.DoubleType(), ir.IntType(64)
type Whole = int | ir.Value
#: A whole number, or a pair that stands for its product.
type Term = Whole | tuple[Whole, Whole]
#: Wide enough that no place in an array, however absurd, overflows into a valid one.
_WIDE = ir.IntType(128)
#: In single precision, a constant too small or too large to be held is brought within this range.
_SINGLE_SIZES = 1e-30, 1e30
#: The bits of x86's control register that make subnormal numbers count as zero.
_FLUSH_TO_ZERO = 0x8040

_ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_COMPARISONS = {"less": "<", "less_equal": "<=", "equal": "=="}
_INTRINSICS = {"sqrt": "llvm.sqrt", "abs": "llvm.fabs", "floor": "llvm.floor"}


class Instructions(ir.IRBuilder):
    """Writes operations on vectors that fill one register."""

    def __init__(self, block: ir.Block, target: Target, precision: Precision) -> None:
        super().__init__(block)
        self.target, self.precision, width = target, precision, target.register_width(precision)
        self.floats = ir.VectorType(FLOAT if precision == DOUBLE else ir.FloatType(), width)
        self.ints = ir.VectorType(ir.IntType(precision.bits), width)
        #: A register's lanes as they lie in memory.
        self.doubles = ir.VectorType(FLOAT, width)

    def constant(self, value: float) -> ir.Value:
        if self.precision != DOUBLE and 0 < abs(value) < np.inf:
            value = float(np.sign(value) * np.clip(abs(value), *_SINGLE_SIZES))
        return self.floats(value)

    def from_memory(self, doubles: ir.Value) -> ir.Value:
        return self.fptrunc(doubles, self.floats)

    def for_memory(self, floats: ir.Value) -> ir.Value:
        return self.fpext(floats, self.doubles)

    @contextmanager
    def without_subnormals(self) -> Iterator[None]:
        """Single precision soon reaches them, and each costs some x86 processors 100 operations."""
        if self.precision == DOUBLE or not self.target.is_x86:
            yield
            return
        word, signature = ir.IntType(32), ir.FunctionType(ir.VoidType(), [ir.PointerType()])
        save, restore = (
            ir.Function(self.module, signature, f"llvm.x86.sse.{name}")
            for name in ("stmxcsr", "ldmxcsr")
        )
        with self.goto_entry_block():
            usual, flushing = self.alloca(word), self.alloca(word)
        self.call(save, [usual])
        self.store(self.or_(self.load(usual), word(_FLUSH_TO_ZERO)), flushing)
        self.call(restore, [flushing])
        yield
        self.call(restore, [usual])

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
        if kind == "floor" and not self.target.can_round:
            return self._floor(*arguments)
        if kind in _INTRINSICS:
            name = f"{_INTRINSICS[kind]}.v{floats.count}f{self.precision.bits}"
            if name not in self.module.globals:
                ir.Function(self.module, ir.FunctionType(floats, [floats]), name)
            return self.call(self.module.globals[name], arguments)
        bits, fraction = self.bitcast(arguments[0], ints), self.precision.fraction_bits
        if kind == "low_bits_to_exponent":
            return self.bitcast(self.shl(bits, ints(fraction)), floats)
        assert kind == "exponent", kind
        # The exponent's bits become the last digits of a large number, which is then taken away.
        large = 2.0**fraction
        shifted = self.or_(self.lshr(bits, ints(fraction)), self.bitcast(floats(large), ints))
        return self.fsub(
            self.bitcast(shifted, floats), floats(large + self.precision.exponent_bias)
        )

    def _floor(self, value: ir.Value) -> ir.Value:
        """Every number from `large` on is whole, so adding that much and taking it away rounds."""
        floats, large = self.floats, self.floats(2.0**self.precision.fraction_bits)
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
        """A register of numbers that were read from memory."""
        vector = self.doubles(ir.Undefined)
        for lane, element in enumerate(elements):
            vector = self.insert_element(vector, element, INT(lane))
        return self.from_memory(vector)

    def broadcast(self, element: ir.Value) -> ir.Value:
        """One number from memory in every lane."""
        element = self.fptrunc(element, self.floats.element)
        vector = self.insert_element(self.floats(ir.Undefined), element, INT(0))
        return self.shuffle_vector(
            vector, vector, ir.VectorType(ir.IntType(32), self.floats.count)(None)
        )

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
