"""Recurrences written by hand, for the tests of machine code."""

from problearn.compiler.graph.recurrence import Recurrence
from problearn.compiler.graph.symbols import Graph


def many_sums(count):
    """Sums that all outlive a trial, so that a kernel's frame grows in step with their count."""
    graph = Graph()
    gain = graph.apply("floor", graph.add("parameter", 0) * graph.add("input", 0))
    sums = [graph.add("state", index) + gain for index in range(count)]
    return Recurrence.of(graph, [graph.symbol(index) for index in range(count)], sums, sums)
