"""Machine code for a recurrence, called without the GIL on arrays that it checks."""

import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from problearn.compiler.graph.recurrence import Recurrence
from problearn.compiler.llvm.codegen import JOB, Layout, leaf_count
from problearn.compiler.llvm.loading import load
from problearn.compiler.llvm.target import this_machine

#: How many bytes of stack any of Python's threads can spare.
SPARE_STACK = 2**19
_FLOAT, _INT = np.dtype(np.float64), np.dtype(np.int64)
_STACK_SIZE_LOCK = threading.Lock()


def register_width() -> int:
    """How many float64 fit in a vector register."""
    return this_machine().register_width()


class Kernel:
    """A compiled recurrence. `Layout` says how it reads its arguments."""

    def __init__(self, recurrence: Recurrence, layout: Layout) -> None:
        self.width = layout.registers * this_machine().register_width(layout.precision)
        self.outputs = len(recurrence.outputs)
        self._layout, self._parameters = layout, leaf_count(recurrence, "parameter")
        self._reads_streams = leaf_count(recurrence, "input") > layout.shared
        self._function = load(recurrence, layout)
        # At worst, every value waits on the stack.
        frame = (len(recurrence.nodes) + len(recurrence.initial) + self.outputs) * self.width * 8
        if frame > SPARE_STACK:
            self._function = partial(_call_with_stack, 2 * frame, self._function)

    def bound(
        self,
        jobs: np.ndarray,
        shared: np.ndarray | None = None,
        streams: np.ndarray | None = None,
        offsets: np.ndarray | None = None,
        stream_stride: int = 0,
        stream_step: int = 1,
    ) -> Callable[[np.ndarray, np.ndarray], None]:
        """A function of the parameters and the results, which runs these jobs.

        Arrays are C-contiguous; the jobs and offsets are int64, and the rest float64. A wrong type
        or shape, or a job that reaches outside an array, is a ValueError, and nothing is written.
        """
        layout, needs_offsets = self._layout, self._reads_streams or not self._layout.summed
        fixed = (
            _address("jobs", jobs, _INT, (None, len(JOB))),
            _address("shared", shared, _FLOAT, (None, layout.shared)) if layout.shared else None,
            _address("streams", streams, _FLOAT) if self._reads_streams else None,
            _address("offsets", offsets, _INT, (2, None)) if needs_offsets else None,
            len(jobs),
            0 if shared is None else len(shared),
            0 if streams is None else streams.size,
            stream_stride,
            stream_step,
        )
        lanes_given = offsets.shape[1] if needs_offsets and offsets is not None else None

        def run(parameters: np.ndarray, results: np.ndarray) -> None:
            source = _address("parameters", parameters, _FLOAT, (None, lanes_given))
            count, lanes = parameters.shape
            if count < self._parameters:
                raise ValueError(f"The kernel reads {self._parameters} parameters, not {count}.")
            shape = (None, self.outputs, lanes) if layout.summed else (self.outputs, None)
            target = _address("results", results, _FLOAT, shape)
            if not results.flags.writeable:
                raise ValueError("The kernel's results must be writable.")
            extent = results.shape[0 if layout.summed else 1]
            # Naming the bound arrays here also keeps them alive.
            if stray := self._function(*fixed, source, target, lanes, extent):
                raise _outside(jobs, stray - 1, shared, streams, offsets, parameters, results)

        return run


def _address(
    name: str,
    array: np.ndarray | None,
    dtype: np.dtype,
    shape: tuple[int | None, ...] | None = None,
) -> int:
    """Where an array starts, once it is seen to be as expected. None stands for any size."""
    if not isinstance(array, np.ndarray) or array.dtype != dtype or not array.flags.c_contiguous:
        raise ValueError(f"The kernel's {name} must be a C-contiguous array of {dtype}.")
    if shape is not None and not _fits(array.shape, shape):
        wanted = str(shape).replace("None", "any")
        raise ValueError(f"The kernel's {name} must have shape {wanted}, not {array.shape}.")
    if array.size and array.flags.writeable:
        # Several times quicker than ndarray.ctypes.
        return ctypes.addressof(ctypes.c_char.from_buffer(array.data))
    return array.ctypes.data


def _fits(shape: tuple[int, ...], wanted: tuple[int | None, ...]) -> bool:
    for size, wanted_size in zip(shape, wanted):
        if wanted_size is not None and size != wanted_size:
            return False
    return len(shape) == len(wanted)


def _outside(jobs: np.ndarray, index: int, *arrays: np.ndarray | None) -> ValueError:
    names = "shared", "streams", "offsets", "parameters", "results"
    shapes = {name: array.shape for name, array in zip(names, arrays) if array is not None}
    job = dict(zip(JOB, jobs[index].tolist()))
    return ValueError(f"Job {index}, {job}, reaches outside the kernel's arrays, {shapes}.")


def _call_with_stack(size: int, function: Callable[..., int], *arguments: int | None) -> int:
    """Call the function on a thread that has this many bytes of stack to spare."""
    with ThreadPoolExecutor(1) as pool:
        with _STACK_SIZE_LOCK:
            # The setting is the whole process's, so a thread started meanwhile must not go short.
            usual = threading.stack_size((size // 2**20 + 16) * 2**20)
            try:
                call = pool.submit(function, *arguments)
            finally:
                threading.stack_size(usual)
        return call.result()
