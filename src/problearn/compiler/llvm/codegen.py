"""LLVM code that advances a recurrence for a block of lanes at once.

A lane is one trajectory. The function works through a table of jobs, each a stretch of trials
for one block, with the state in registers throughout. One trial's operations each wait on the
last, so a block spans several registers, whose operations are interleaved.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations

import numpy as np
from llvmlite import ir

from problearn.compiler.graph.elementary import DOUBLE, Precision
from problearn.compiler.graph.recurrence import Recurrence, needed
from problearn.compiler.llvm.instructions import FLOAT, INT, Instructions, Term
from problearn.compiler.llvm.target import Target

#: The columns of a job: its first lane; its first shared trial; its length; whether the state
#: starts afresh; the row of totals that it adds to; and its first trial within its lanes' streams.
JOB = ("lane", "trial", "length", "restart", "row", "position")
#: The function's arguments in order, and whether each is an array or a whole number.
#: The extent of the results is their rows if they are summed, and else their stride.
ARGUMENTS = {
    **dict.fromkeys(["jobs", "shared", "streams", "offsets"], True),
    **dict.fromkeys(["job_count", "trials", "stream_size", "stream_stride", "stream_step"], False),
    **dict.fromkeys(["parameters", "results"], True),
    **dict.fromkeys(["lanes", "result_extent"], False),
}

#: Each node's value, a vector for each register of the block.
_Values = dict[int, list[ir.Value]]


@dataclass(frozen=True)
class Layout:
    """How a kernel reads and writes.

    Parameters are read from ``parameters[index, lane]``. The first inputs are the same for every
    lane, ``shared[trial, index]``. The rest are each lane's own,
    ``streams[index * stream_stride + offsets[0, lane] + position * stream_step]``.

    Attributes
    ----------
    registers
        How many vector registers a block of lanes spans.
    shared
        How many inputs are shared. The first of them is the outcome.
    summed
        Whether outputs are added to ``results[row, index, lane]``, or else written to
        ``results[index, offsets[1, lane] + position]``.
    precision
        That of the arithmetic. The arrays always hold float64.
    """

    registers: int
    shared: int
    summed: bool
    precision: Precision = DOUBLE


def job_table(**columns: np.ndarray | int) -> np.ndarray:
    """Jobs with these columns, and 0 in the others."""
    return np.column_stack(np.broadcast_arrays(*(columns.get(name, 0) for name in JOB))).astype(
        np.int64
    )


def leaf_count(recurrence: Recurrence, kind: str) -> int:
    """How many parameters or inputs there must be, for the recurrence to find those it reads."""
    return max((node[1] + 1 for node in recurrence.nodes if node[0] == kind), default=0)


def generate(recurrence: Recurrence, layout: Layout, target: Target, name: str) -> str:
    """The text of an LLVM module with one function.

    It returns 0 once the jobs are done. If one would reach outside an array, it does none of them
    and returns that job's number, counting from 1.
    """
    arguments = [ir.PointerType() if is_array else INT for is_array in ARGUMENTS.values()]
    function = ir.Function(ir.Module(), ir.FunctionType(INT, arguments), name)
    function.calling_convention = target.calling_convention
    # No call to a library, whether to grow the stack or to fill memory. llvmlite has no names for
    # these attributes.
    set.update(function.attributes, ['"probe-stack"="inline-asm"', '"no-builtins"', "nounwind"])
    _Writer(function, recurrence, layout, target).write()
    return str(function.module)


class _Writer:
    def __init__(
        self, function: ir.Function, recurrence: Recurrence, layout: Layout, target: Target
    ) -> None:
        self.recurrence, self.layout = recurrence, layout
        self.code = Instructions(function.append_basic_block(), target, layout.precision)
        self.width = self.code.floats.count
        self.given = dict(zip(ARGUMENTS, function.args))
        self.given["results"].add_attribute("noalias")
        self.firsts = range(0, layout.registers * self.width, self.width)
        self.state = [self.variable() for _ in recurrence.initial]
        self.totals = [self.variable() for _ in recurrence.outputs if layout.summed]

    def write(self) -> None:
        self.for_each_job(self.check_job)
        with self.code.without_subnormals():
            self.for_each_job(self.run_job)
        self.code.ret(INT(0))

    def for_each_job(self, handle_job: Callable[[], None]) -> None:
        code = self.code
        with code.loop(self.given["job_count"]) as self.index:
            cells = (code.offset((self.index, len(JOB)), column) for column in range(len(JOB)))
            self.job = dict(zip(JOB, (code.read(self.given["jobs"], at, INT) for at in cells)))
            handle_job()

    def check_job(self) -> None:
        """A place is linear in the lane, the stream and the step, so the ends vouch for it all."""
        code, job, given, layout = self.code, self.job, self.given, self.layout
        lanes = layout.registers * self.width
        self.require_inside("lanes", [job["lane"]], [lanes - 1])
        if layout.summed:
            self.require_inside("result_extent", [job["row"]])
        streams = leaf_count(self.recurrence, "input") - layout.shared
        with code.if_then(code.icmp_signed(">", job["length"], INT(0))):
            last, step = code.sub(job["length"], INT(1)), given["stream_step"]
            if layout.shared:
                self.require_inside("trials", [job["trial"]], [last])
            with code.loop(INT(lanes)) as lane:
                if streams > 0:
                    self.require_inside(
                        "stream_size",
                        [self.lane_offset(0, lane), (job["position"], step)],
                        [(last, step), (streams - 1, given["stream_stride"])],
                    )
                if not layout.summed:
                    first = [self.lane_offset(1, lane), job["position"]]
                    self.require_inside("result_extent", first, [last])

    def require_inside(self, size: str, first: list[Term], spans: Sequence[Term] = ()) -> None:
        """Return unless the sum of `first`, with or without each span, is a place below `size`."""
        code = self.code
        corners = (each for count in range(len(spans) + 1) for each in combinations(spans, count))
        outside = (code.is_outside(self.given[size], *first, *corner) for corner in corners)
        with code.if_then(reduce(code.or_, outside), likely=False):
            code.ret(code.offset(self.index, 1))

    def run_job(self) -> None:
        code, job, recurrence = self.code, self.job, self.recurrence
        fixed, varying = self.fixed_values()
        with code.if_then(code.icmp_signed("!=", job["restart"], INT(0))):
            for variable, index in zip(self.state, recurrence.initial):
                self.assign(variable, fixed[index])
        for total in self.totals:
            self.assign(total, self.constant(0.0))

        with code.loop(job["length"]) as step:
            self.trial, self.position = (
                code.add(job["trial"], step),
                code.add(job["position"], step),
            )
            outcome = (
                recurrence.nodes.index(("input", 0)) if ("input", 0) in recurrence.nodes else None
            )
            choices = sum(node[:2] == ("select", outcome) for node in recurrence.nodes)
            if self.layout.shared and outcome is not None and choices:
                # One branch on the shared outcome costs less than choosing by it in every lane.
                is_one = code.fcmp_ordered("!=", self.shared(0), FLOAT(0.0))
                with code.if_else(is_one) as branches:
                    for branch, value in zip(branches, (1.0, 0.0)):
                        with branch:
                            self.run_trial(fixed | {outcome: self.constant(value)}, varying)
            else:
                self.run_trial(fixed, varying)

        for index, total in enumerate(self.totals):
            row = code.offset((job["row"], len(self.totals)), index)
            for place, variable in zip(self.places(row), total):
                before = code.read(self.given["results"], place, code.doubles)
                added = code.for_memory(code.load(variable))
                code.write(self.given["results"], place, code.fadd(before, added))

    def fixed_values(self) -> tuple[_Values, list[int]]:
        """The values that no trial changes, and the other nodes in the order to compute them."""
        recurrence, code = self.recurrence, self.code
        fixed: _Values = {}
        varying: set[int] = set()
        for index, (kind, *arguments) in enumerate(recurrence.nodes):
            if kind == "parameter":
                places = self.places(arguments[0])
                fixed[index] = [
                    code.from_memory(code.read(self.given["parameters"], at, code.doubles))
                    for at in places
                ]
            elif kind == "number":
                fixed[index] = self.constant(float(arguments[0]))
            elif kind in ("state", "input") or varying.intersection(arguments):
                varying.add(index)
            else:
                fixed[index] = self.operate(kind, *(fixed[each] for each in arguments))
        live = needed(recurrence.nodes, recurrence.outputs + recurrence.following)
        return fixed, sorted(varying & live)

    def run_trial(self, known: _Values, order: list[int]) -> None:
        code, recurrence, values = self.code, self.recurrence, dict(known)
        for index in order:
            kind, *arguments = recurrence.nodes[index]
            if kind == "state":
                values[index] = list(map(code.load, self.state[arguments[0]]))
            elif kind != "input":
                values[index] = self.operate(kind, *(values[each] for each in arguments))
            elif index not in values:
                values[index] = self.input(arguments[0])
        for variable, index in zip(self.state, recurrence.following):
            self.assign(variable, values[index])
        for number, index in enumerate(recurrence.outputs):
            if self.layout.summed:
                total = self.totals[number]
                self.assign(total, self.operate("add", list(map(code.load, total)), values[index]))
                continue
            start = code.offset((number, self.given["result_extent"]), self.position)
            for vector, offsets in zip(values[index], self.lane_offsets(1)):
                for lane, offset in enumerate(offsets):
                    value = code.extract_element(code.for_memory(vector), INT(lane))
                    code.write(self.given["results"], code.add(start, offset), value)

    def input(self, index: int) -> list[ir.Value]:
        code, given = self.code, self.given
        if index < self.layout.shared:
            return [code.broadcast(self.shared(index))] * self.layout.registers
        stream = index - self.layout.shared
        start = code.offset((stream, given["stream_stride"]), (self.position, given["stream_step"]))
        return [
            code.vector([code.read(given["streams"], code.add(start, at), FLOAT) for at in offsets])
            for offsets in self.lane_offsets(0)
        ]

    def shared(self, index: int) -> ir.Value:
        place = self.code.offset((self.trial, self.layout.shared), index)
        return self.code.read(self.given["shared"], place, FLOAT)

    def places(self, row: int | ir.Value) -> list[ir.Value]:
        """Where each register's lanes start in one row of an array with a column a lane."""
        start = self.code.offset((row, self.given["lanes"]), self.job["lane"])
        return [self.code.offset(start, first) for first in self.firsts]

    def lane_offset(self, row: int, lane: int | ir.Value) -> ir.Value:
        place = self.code.offset((row, self.given["lanes"]), self.job["lane"], lane)
        return self.code.read(self.given["offsets"], place, INT)

    def lane_offsets(self, row: int) -> list[list[ir.Value]]:
        return [
            [self.lane_offset(row, first + lane) for lane in range(self.width)]
            for first in self.firsts
        ]

    def operate(self, kind: str, *arguments: list[ir.Value]) -> list[ir.Value]:
        return [self.code.operate(kind, *vectors) for vectors in zip(*arguments)]

    def constant(self, value: float) -> list[ir.Value]:
        return [self.code.constant(value)] * self.layout.registers

    def variable(self) -> list[ir.Value]:
        variable = [self.code.alloca(self.code.floats) for _ in self.firsts]
        self.assign(variable, self.constant(0.0))
        return variable

    def assign(self, variable: list[ir.Value], vectors: list[ir.Value]) -> None:
        for slot, vector in zip(variable, vectors):
            self.code.store(vector, slot)
