"""LLVM code that advances a recurrence for a block of lanes at once.

A lane is one trajectory. The function works through a table of jobs, each a stretch of trials
for one block, with the state in registers throughout.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce

from llvmlite import ir

from problearn.engine.recurrence import Recurrence, needed

#: The columns of a job: its first lane; its first shared trial; its length; whether the state
#: starts afresh; the row of totals that it adds to; and its first trial within its lanes' streams.
JOB = ("lane", "trial", "length", "restart", "row", "position")
#: The function's arguments, in order.
ARRAYS = ("jobs", "parameters", "shared", "streams", "offsets", "results")
COUNTS = ("job_count", "lanes", "stream_stride", "stream_step", "result_stride")

_FLOAT, _INT = ir.DoubleType(), ir.IntType(64)
_ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_COMPARISONS = {"less": "<", "less_equal": "<=", "equal": "=="}
_INTRINSICS = {"sqrt": "llvm.sqrt", "abs": "llvm.fabs", "floor": "llvm.floor"}


@dataclass(frozen=True)
class Layout:
    """How a kernel reads and writes.

    Parameters are read from ``parameters[index, lane]``. The first inputs are the same for every
    lane, ``shared[trial, index]``. The rest are each lane's own,
    ``streams[index * stream_stride + offsets[0, lane] + position * stream_step]``.

    Attributes
    ----------
    width
        Lanes in a block.
    shared
        How many inputs are shared.
    summed
        Whether outputs are added to ``results[row, index, lane]``, or else written to
        ``results[index * result_stride + offsets[1, lane] + position]``.
    """

    width: int
    shared: int
    summed: bool


def generate(recurrence: Recurrence, layout: Layout, name: str) -> str:
    """The text of an LLVM module with one function."""
    return str(_Writer(recurrence, layout, name).module)


class _Writer:
    def __init__(self, recurrence: Recurrence, layout: Layout, name: str) -> None:
        self.recurrence, self.layout = recurrence, layout
        self.floats, self.ints = (ir.VectorType(kind, layout.width) for kind in (_FLOAT, _INT))
        self.module = ir.Module()
        arguments = [ir.PointerType()] * len(ARRAYS) + [_INT] * len(COUNTS)
        function = ir.Function(self.module, ir.FunctionType(ir.VoidType(), arguments), name)
        # Windows would otherwise guard large frames with a call that the JIT cannot link.
        set.update(
            function.attributes, ['"probe-stack"="inline-asm"', '"prefer-vector-width"="512"']
        )
        self.arguments = dict(zip(ARRAYS + COUNTS, function.args))
        self.code = ir.IRBuilder(function.append_basic_block())
        self.state = [self.variable() for _ in recurrence.initial]
        self.totals = [self.variable() for _ in recurrence.outputs]
        with self.loop(self.arguments["job_count"]) as index:
            cells = (self.offset((index, len(JOB)), column) for column in range(len(JOB)))
            self.job = dict(zip(JOB, (self.load("jobs", cell, _INT) for cell in cells)))
            self.run_job()
        self.code.ret_void()

    def run_job(self) -> None:
        code, job, recurrence = self.code, self.job, self.recurrence
        lanes = self.arguments["lanes"]
        values: dict[int, ir.Value] = {}
        varying: set[int] = set()
        for index, (kind, *arguments) in enumerate(recurrence.nodes):
            if kind == "parameter":
                place = self.offset((arguments[0], lanes), job["lane"])
                values[index] = self.load("parameters", place, self.floats)
            elif kind == "number":
                values[index] = self.floats(float(arguments[0]))
            elif kind in ("state", "input") or varying.intersection(arguments):
                varying.add(index)
            else:
                values[index] = self.operate(kind, *(values[each] for each in arguments))
        with code.if_then(code.icmp_signed("!=", job["restart"], _INT(0))):
            for variable, index in zip(self.state, recurrence.initial):
                code.store(values[index], variable)
        for total in self.totals:
            code.store(self.floats(0.0), total)

        live = needed(recurrence.nodes, recurrence.outputs + recurrence.following)
        self.run_trials(values, sorted(varying & live))

        for index, total in enumerate(self.totals if self.layout.summed else []):
            row = self.offset((job["row"], len(self.totals)), index)
            place = self.offset((row, lanes), job["lane"])
            added = code.fadd(self.load("results", place, self.floats), code.load(total))
            code.store(added, self.address("results", place), align=8)

    def run_trials(self, values: dict[int, ir.Value], order: Sequence[int]) -> None:
        code, job, recurrence = self.code, self.job, self.recurrence
        reads, writes = (self.lane_offsets(row) for row in range(2))
        with self.loop(job["length"]) as step:
            trial, position = code.add(job["trial"], step), code.add(job["position"], step)
            for index in order:
                kind, *arguments = recurrence.nodes[index]
                if kind == "state":
                    values[index] = code.load(self.state[arguments[0]])
                elif kind == "input":
                    values[index] = self.read(arguments[0], trial, position, reads)
                else:
                    values[index] = self.operate(kind, *(values[each] for each in arguments))
            for variable, index in zip(self.state, recurrence.following):
                code.store(values[index], variable)
            for number, (total, index) in enumerate(zip(self.totals, recurrence.outputs)):
                if self.layout.summed:
                    code.store(self.operate("add", code.load(total), values[index]), total)
                    continue
                start = self.offset((number, self.arguments["result_stride"]), position)
                for lane, offset in enumerate(writes()):
                    value = code.extract_element(values[index], _INT(lane))
                    code.store(value, self.address("results", code.add(start, offset)))

    def lane_offsets(self, row: int) -> Callable[[], list[ir.Value]]:
        first = self.offset((row, self.arguments["lanes"]), self.job["lane"])
        return lambda: [
            self.load("offsets", self.offset(first, lane), _INT)
            for lane in range(self.layout.width)
        ]

    def read(
        self, index: int, trial: ir.Value, position: ir.Value, offsets: Callable[[], list[ir.Value]]
    ) -> ir.Value:
        if index < self.layout.shared:
            value = self.load("shared", self.offset((trial, self.layout.shared), index), _FLOAT)
            elements = [value] * self.layout.width
        else:
            start = self.offset(
                (index - self.layout.shared, self.arguments["stream_stride"]),
                (position, self.arguments["stream_step"]),
            )
            elements = [
                self.load("streams", self.offset(start, each), _FLOAT) for each in offsets()
            ]
        vector = self.floats(ir.Undefined)
        for lane, element in enumerate(elements):
            vector = self.code.insert_element(vector, element, _INT(lane))
        return vector

    def operate(self, kind: str, *arguments: ir.Value) -> ir.Value:
        code, floats, ints = self.code, self.floats, self.ints
        if kind in _ARITHMETIC:
            # Fused multiply-add is the only liberty, so NaN and infinity keep their meaning.
            return getattr(code, _ARITHMETIC[kind])(*arguments, flags=["contract"])
        if kind in _COMPARISONS:
            holds = code.fcmp_ordered(_COMPARISONS[kind], *arguments)
            return code.select(holds, floats(1.0), floats(0.0))
        if kind == "select":
            return code.select(code.fcmp_unordered("!=", arguments[0], floats(0.0)), *arguments[1:])
        if kind == "negate":
            return code.fneg(*arguments)
        if kind in _INTRINSICS:
            name = f"{_INTRINSICS[kind]}.v{self.layout.width}f64"
            if name not in self.module.globals:
                ir.Function(self.module, ir.FunctionType(floats, [floats]), name)
            return code.call(self.module.globals[name], arguments)
        bits = code.bitcast(arguments[0], ints)
        if kind == "low_bits_to_exponent":
            return code.bitcast(code.shl(bits, ints(52)), floats)
        assert kind == "exponent", kind
        # The exponent's bits become the last digits of 2^52, which is then taken away.
        shifted = code.or_(code.lshr(bits, ints(52)), code.bitcast(floats(2.0**52), ints))
        return code.fsub(code.bitcast(shifted, floats), floats(2.0**52 + 1023))

    def variable(self) -> ir.Value:
        variable = self.code.alloca(self.floats)
        self.code.store(self.floats(0.0), variable)
        return variable

    def offset(self, *terms: int | ir.Value | tuple[int | ir.Value, int | ir.Value]) -> ir.Value:
        """The sum of whole numbers, where a pair stands for its product."""

        def value(term: int | ir.Value | tuple[int | ir.Value, ...]) -> ir.Value:
            if isinstance(term, tuple):
                return self.code.mul(*map(value, term))
            return _INT(term) if isinstance(term, int) else term

        return reduce(self.code.add, map(value, terms))

    def address(self, array: str, place: ir.Value) -> ir.Value:
        # Every array holds eight-byte numbers.
        return self.code.gep(self.arguments[array], [place], source_etype=_INT)

    def load(self, array: str, place: ir.Value, kind: ir.Type) -> ir.Value:
        return self.code.load(self.address(array, place), typ=kind, align=8)

    @contextmanager
    def loop(self, count: ir.Value) -> Iterator[ir.Value]:
        code, before = self.code, self.code.block
        test, body, after = (code.append_basic_block() for _ in range(3))
        code.branch(test)
        code.position_at_end(test)
        index = code.phi(_INT)
        index.add_incoming(_INT(0), before)
        code.cbranch(code.icmp_signed("<", index, count), body, after)
        code.position_at_end(body)
        yield index
        index.add_incoming(code.add(index, _INT(1)), code.block)
        code.branch(test)
        code.position_at_end(after)
