"""A kernel computes what its layout says, and touches nothing outside its arrays."""

import threading
from dataclasses import replace

import numpy as np
import pytest
from recurrences import many_sums, with_ballast

from problearn.compiler.graph.recurrence import Recurrence
from problearn.compiler.graph.symbols import Graph
from problearn.compiler.llvm import loading
from problearn.compiler.llvm.codegen import JOB, Layout, generate, job_table
from problearn.compiler.llvm.kernel import Kernel, register_width

TRIALS, ROWS, SHARED, STREAMS = 12, 3, 3, 2


def accumulator(summed):
    """Adds a parameter times every input to its state. The outputs are that, and its double."""
    graph = Graph()
    inputs = sum(graph.add("input", index) for index in range(SHARED + STREAMS))
    total = graph.add("state", 0) + graph.add("parameter", 1) * inputs
    recurrence = Recurrence.of(graph, [graph.symbol(0)], [total], [total, 2 * total])
    return Kernel(recurrence, Layout(2, SHARED, summed))


def arguments(kernel, summed):
    rng, lanes = np.random.default_rng(0), 2 * kernel.width
    return {
        "jobs": job_table(lane=np.array([0, kernel.width]), length=TRIALS, restart=1),
        "shared": rng.integers(9, size=(TRIALS, SHARED)).astype(float),
        "streams": rng.integers(9, size=STREAMS * 2 * TRIALS).astype(float),
        "offsets": rng.integers(TRIALS + 1, size=(2, lanes)),
        "stream_stride": 2 * TRIALS,
        "stream_step": 1,
        "parameters": rng.integers(9, size=(2, lanes)).astype(float),
        "results": np.zeros((ROWS, 2, lanes) if summed else (2, 2 * TRIALS)),
    }


def call(kernel, parameters, results, **bound):
    kernel.bound(**bound)(parameters, results)


def by_hand(width, jobs, shared, streams, offsets, stream_stride, stream_step, parameters, results):
    """The layout's description in Python. An index outside its array is an IndexError."""

    def inside(*index):
        if min(index) < 0:
            raise IndexError
        return index

    results, state = results.copy(), np.zeros(width)
    for first, trial, length, restart, row, position in jobs.tolist():
        state *= not restart
        lanes = range(first, first + width)
        rates = [parameters[inside(1, lane)] for lane in lanes]
        totals = results[inside(row)] if results.ndim == 3 else None
        for step in range(length):
            for slot, lane in enumerate(lanes):
                start = int(offsets[0, lane]) + (position + step) * stream_step
                own = sum(streams[inside(start + each * stream_stride)] for each in range(STREAMS))
                state[slot] += rates[slot] * (shared[inside(trial + step)].sum() + own)
                for output, value in enumerate([state[slot], 2 * state[slot]]):
                    if totals is None:
                        results[inside(output, int(offsets[1, lane]) + position + step)] = value
                    else:
                        totals[output, lane] += value
    return results


@pytest.mark.parametrize("summed", [True, False])
def test_a_job_is_refused_exactly_when_python_would_leave_an_array(summed):
    kernel, rng, refused = accumulator(summed), np.random.default_rng(1), 0
    for _ in range(600):
        given = arguments(kernel, summed)
        jobs = given["jobs"]
        jobs[:, JOB.index("length")] -= rng.integers(3)
        jobs[1, JOB.index("restart")] = rng.integers(2)
        shift = int(rng.choice([-2, -1, 1, 2, 3, 2**62, -(2**62)], p=[0.18] * 5 + [0.05] * 2))
        changed = rng.choice(["jobs", "jobs", "offsets", "stream_stride", "stream_step"])
        if changed.startswith("stream"):
            given[changed] += shift
        else:
            given[changed].flat[rng.integers(given[changed].size)] += shift
        try:
            expected = by_hand(kernel.width, **given)
        except IndexError:
            refused += 1
            with pytest.raises(ValueError, match="reaches outside"):
                call(kernel, **given)
            assert not given["results"].any()
        else:
            call(kernel, **given)
            np.testing.assert_array_equal(given["results"], expected)
    assert 100 < refused < 500


def test_a_place_that_overflows_back_into_its_array_is_refused():
    kernel = accumulator(True)
    given = arguments(kernel, True) | {"stream_step": 2**62}
    given["jobs"][:, JOB.index("length")] = 5
    with pytest.raises(ValueError, match="reaches outside"):
        call(kernel, **given)


SPOILERS = {
    "missing": lambda array: None,
    "narrower numbers": lambda array: array.astype(f"{array.dtype.kind}4"),
    "other numbers": lambda array: array.astype(np.int64 if array.dtype == float else float),
    "gaps": lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    "too few columns": lambda array: array[..., : array.shape[-1] // 2].copy(),
    "too few dimensions": lambda array: array[0].copy(),
}


@pytest.mark.parametrize("summed", [True, False])
@pytest.mark.parametrize("spoiler", SPOILERS)
@pytest.mark.parametrize("name", ["jobs", "shared", "streams", "offsets", "parameters", "results"])
def test_a_wrong_array_is_refused_by_name(name, spoiler, summed):
    kernel = accumulator(summed)
    given = arguments(kernel, summed)
    given[name] = SPOILERS[spoiler](given[name])
    with pytest.raises(ValueError, match=name if name != "offsets" else "offsets|parameters"):
        call(kernel, **given)


def test_every_parameter_and_output_needs_its_row():
    kernel = accumulator(False)
    for name in ("parameters", "results"):
        given = arguments(kernel, False)
        with pytest.raises(ValueError, match=name):
            call(kernel, **given | {name: given[name][:1]})


def test_only_the_results_need_be_writable():
    kernel = accumulator(True)
    given = arguments(kernel, True)
    expected = by_hand(kernel.width, **given)
    for name in ("jobs", "shared", "streams", "offsets", "parameters"):
        given[name].flags.writeable = False
    call(kernel, **given)
    np.testing.assert_array_equal(given["results"], expected)
    given["results"].flags.writeable = False
    with pytest.raises(ValueError, match="writable"):
        call(kernel, **given)


def assert_sums_are_right(recurrence):
    kernel, count = Kernel(recurrence, Layout(2, shared=1, summed=True)), len(recurrence.outputs)
    parameters, results = np.arange(kernel.width)[None] + 0.5, np.zeros((1, count, kernel.width))
    kernel.bound(job_table(length=3, restart=1), np.ones((3, 1)))(parameters, results)
    # Sum i starts at i and gains the floor of the parameter three times.
    expected = 3 * np.arange(count)[:, None] + 6 * np.floor(parameters)
    np.testing.assert_array_equal(results[0], expected)


@pytest.mark.parametrize("count", [1, 150])
def test_frames_of_less_than_a_page_and_of_several_work(count):
    assert_sums_are_right(many_sums(count))


def test_a_frame_may_be_larger_than_any_usual_stack(monkeypatch, tmp_path):
    """Idle nodes and ballast stand in for a recurrence that would take hours to compile."""
    size, small = 40 * 2**20, many_sums(2)
    idle = (("state", 0),) * (size // (2 * register_width() * 8))
    monkeypatch.setenv("PROBLEARN_CACHE", str(tmp_path))
    monkeypatch.setattr(loading, "generate", lambda *given: with_ballast(generate(*given), size))
    usual = threading.stack_size()
    assert_sums_are_right(replace(small, nodes=small.nodes + idle))
    assert threading.stack_size() == usual
