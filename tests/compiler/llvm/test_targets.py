"""Machine code for other systems and processors, inspected here."""

import os
import re
import struct
import subprocess
import sys

import llvmlite.binding as llvm
import numpy as np
import pytest
from recurrences import many_sums, with_ballast

from problearn.compiler.graph.recurrence import Recurrence
from problearn.compiler.graph.symbols import Graph
from problearn.compiler.llvm.codegen import Layout, generate
from problearn.compiler.llvm.target import Target

AVX2 = "+sse4.1,+avx,+avx2,+fma"
TARGETS = {
    "Windows": Target("x86_64-pc-windows-msvc", "haswell", AVX2),
    "Windows, oldest": Target("x86_64-pc-windows-msvc", "x86-64"),
    "macOS arm64": Target("arm64-apple-darwin23.0.0", "apple-m1"),
    "macOS x86-64": Target("x86_64-apple-darwin23.0.0", "haswell", AVX2),
    "Linux arm64": Target("aarch64-unknown-linux-gnu"),
    "Linux, oldest": Target("x86_64-unknown-linux-gnu", "x86-64"),
}


def undefined_symbols(code):
    """What an ELF or Mach-O object file expects from elsewhere."""
    if code.startswith(b"\x7fELF"):
        sections = {each.name(): each.data() for each in sections_of(code)}
        names, table = sections[b".strtab"], struct.iter_unpack("<I2xH16x", sections[b".symtab"])
    else:
        assert code.startswith(b"\xcf\xfa\xed\xfe")
        at, symbol_table_command = 32, 2
        while struct.unpack_from("<I", code, at)[0] != symbol_table_command:
            at += struct.unpack_from("<I", code, at + 4)[0]
        first, count, first_name = struct.unpack_from("<3I", code, at + 8)
        names = code[first_name:]
        table = struct.iter_unpack("<IxB10x", code[first : first + 16 * count])
    return [names[at:].partition(b"\0")[0].decode() for at, section in table if at and not section]


def sections_of(code):
    file = llvm.ObjectFileRef.from_data(code)
    yield from file.sections()


def every_operation():
    graph = Graph()
    x, y, state = graph.add("parameter", 0), graph.add("input", 1), graph.add("state", 0)
    unary = "negate", "sqrt", "abs", "floor", "exponent", "low_bits_to_exponent"
    binary = "add", "subtract", "multiply", "divide", "less", "less_equal", "equal"
    outputs = [graph.apply(kind, y) for kind in unary]
    outputs += [graph.apply(kind, state, y) for kind in binary]
    outputs.append(graph.apply("select", graph.add("input", 0), x, y))
    return Recurrence.of(graph, [x], [state + y], outputs)


def constants():
    """Writing these is what an optimiser would like to leave to memset."""
    graph = Graph()
    return Recurrence.of(graph, [], [], [graph.symbol(0), graph.symbol(0.5)])


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
@pytest.mark.parametrize(
    ("recurrence", "layout"),
    [
        (every_operation(), Layout(1, shared=1, summed=False)),
        (every_operation(), Layout(1, shared=2, summed=True)),
        (constants(), Layout(1, shared=0, summed=False)),
        (many_sums(200), Layout(2, shared=1, summed=True)),
    ],
    ids=["written", "summed", "constant", "large frame"],
)
def test_a_kernel_needs_no_symbol_from_elsewhere(recurrence, layout, target):
    assert undefined_symbols(target.object_code(generate(recurrence, layout, target, "f"))) == []


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_a_frame_of_any_size_grows_the_stack_a_page_at_a_time_and_by_itself(target):
    """A gigabyte is put on a small kernel's frame, as no recurrence that large would compile."""
    assembly = generate(many_sums(1), Layout(1, shared=1, summed=True), target, "f")
    assembly = with_ballast(assembly, 2**30)
    assert undefined_symbols(target.object_code(assembly)) == []
    text = target.machine().emit_assembly(llvm.parse_assembly(assembly))
    x86, arm = r"subq\s+\$4096, %rsp\s+movq\s+\$0, \(%rsp\)", r"sub\s+sp, sp, #1, lsl #12"
    assert re.search(f"{x86}|{arm}", text)


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_a_call_to_a_library_would_be_seen(target):
    code = target.object_code("declare void @g()\ndefine void @f() { call void @g() ret void }")
    assert [name.lstrip("_") for name in undefined_symbols(code)] == ["g"]


FLOORS = """
import sys
import numpy as np
from problearn.compiler.graph.recurrence import Recurrence
from problearn.compiler.graph.symbols import Graph
from problearn.compiler.llvm.codegen import Layout, job_table
from problearn.compiler.llvm.kernel import Kernel

values, graph = np.frombuffer(sys.stdin.buffer.read()), Graph()
floor = graph.apply("floor", graph.add("input", 0))
kernel = Kernel(Recurrence.of(graph, [], [], [floor]), Layout(1, shared=0, summed=False))
offsets, results = np.zeros((2, kernel.width), np.int64), np.empty((1, len(values)))
kernel.bound(job_table(length=len(values)), None, values, offsets)(offsets * 1.0, results)
sys.stdout.buffer.write(results.tobytes())
"""


def test_floor_is_exact_on_a_processor_that_cannot_round():
    rng = np.random.default_rng(0)
    edges = np.array([0, 0.5, 1, 1.5, 2.5, 2.0**51, 2.0**52, 2.0**53, 1e300, np.inf])
    values = np.r_[edges, np.nextafter(edges, 0), np.nextafter(edges, np.inf)]
    values = np.r_[values, 2 ** rng.uniform(-5, 60, 2000)]
    values = np.r_[values, -values, np.nan]
    oldest = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    found = subprocess.check_output(
        [sys.executable, "-c", FLOORS], input=values.tobytes(), env=oldest
    )
    assert found == np.floor(values).tobytes()
