"""Recurrences written by hand, for the tests of machine code."""

import re

from problearn.compiler.graph.recurrence import Recurrence
from problearn.compiler.graph.symbols import Graph


def many_sums(count):
    """Sums that all outlive a trial, so that a kernel's frame grows in step with their count."""
    graph = Graph()
    gain = graph.apply("floor", graph.add("parameter", 0) * graph.add("input", 0))
    sums = [graph.add("state", index) + gain for index in range(count)]
    return Recurrence.of(graph, [graph.symbol(index) for index in range(count)], sums, sums)


def with_ballast(assembly, size):
    """A kernel's LLVM code, with this many more bytes in its frame."""
    # Unless its address is stored, the optimiser removes it.
    ballast = f"%ballast = alloca [{size} x i8]\nstore volatile ptr %ballast, ptr %ballast\n"
    assembly, found = re.subn(r"(?m)^(?=.* = alloca )", ballast, assembly, count=1)
    assert found
    return assembly
