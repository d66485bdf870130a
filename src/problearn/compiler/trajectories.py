"""Running a program through many sessions, and keeping what it gives on every trial."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from problearn.compiler.graph.assembly import Assembly
from problearn.compiler.graph.symbols import Symbol
from problearn.compiler.llvm.codegen import Layout, job_table
from problearn.compiler.llvm.kernel import Kernel, register_width
from problearn.data.offsets import by_sequence, offsets_of, spans
from problearn.data.scale import Scale

if TYPE_CHECKING:
    from problearn.compiler.program import Program

#: The most numbers that one call to a model of whole sessions is asked for.
MAX_SESSION_VALUES = 2**22


def trajectory_kernel(program: Program, latents: bool) -> Kernel:
    """The kernel for the estimate and, if they are wanted, the latent variables."""
    assembly = Assembly()
    outputs = _written_outputs(assembly, program, 1 + len(program.inputs), latents)
    unrolled = program.unroll(assembly, outputs[-1][0] if outputs else None)
    outputs += unrolled.outputs
    wanted = [unrolled.estimate]
    if latents:
        wanted += outputs[0][:1] if program.has_stages else []
        wanted += [symbol for own in outputs for symbol in own[1:]]
    # About a dozen lanes hide the wait between trials. More would often stand idle.
    registers = 1 if latents else 2 if register_width() == 8 else 3
    return Kernel(assembly.finish(wanted), Layout(registers, shared=0, summed=False))


def sampling_kernel(program: Program, scale: Scale) -> Kernel:
    """The kernel that draws responses. Its trials have one more column, of uniform numbers."""
    assembly, response = Assembly(), program.response
    assert response
    *_, uniform = columns = assembly.leaves("input", 2 + len(program.inputs))
    outputs = _written_outputs(assembly, program, len(columns), latents=False)
    unrolled = program.unroll(assembly, outputs[-1][0] if outputs else None)
    drawn = response.drawn(
        assembly, *unrolled.for_response(assembly, response.kind), uniform, scale
    )
    return Kernel(assembly.finish([drawn]), Layout(1, shared=0, summed=False))


def _written_outputs(
    assembly: Assembly, program: Program, first: int, latents: bool
) -> list[list[Symbol]]:
    """The inputs, from the `first` on, through which each written link's outputs arrive."""
    sizes = [1 + latents * len(link.latents) for link in program.written]
    arriving = iter(assembly.leaves("input", first + sum(sizes))[first:])
    return [[next(arriving) for _ in range(size)] for size in sizes]


def planned(
    program: Program,
    kernel: Kernel,
    trials: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    columns: np.ndarray,
    latents: bool = False,
) -> Callable[[np.ndarray], np.ndarray]:
    """The kernel's outputs as a function of the parameters' values. See `Program.planned`."""
    order = np.argsort(lengths, kind="stable")
    sessions, places = order[blocks(lengths[order], kernel.width)], offsets_of(lengths)
    lanes = np.arange(0, len(sessions), kernel.width)
    jobs = job_table(lane=lanes, length=lengths[sessions[lanes]], restart=1)
    size, lane_columns = int(places[-1]), columns[sessions]
    read_from = places if program.written else starts
    offsets = np.array([read_from[sessions], places[sessions]], np.int64)
    on_trials = None
    if not program.written:
        on_trials = kernel.bound(jobs, None, np.array(trials.T, order="C"), offsets, len(trials))

    def run(values: np.ndarray) -> np.ndarray:
        call = on_trials
        if call is None:
            streams = _with_written(program, trials, starts, lengths, values[:, columns], latents)
            call = kernel.bound(jobs, None, streams, offsets, size)
        results = np.empty((kernel.outputs, size))
        call(values.take(lane_columns, 1), results)
        return results

    return run


def _with_written(
    program: Program,
    trials: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    values: np.ndarray,
    latents: bool,
) -> np.ndarray:
    """The trials' columns, then the written links' outputs, laid out like the results."""
    count = sum(1 + latents * len(link.latents) for link in program.written)
    places, given = offsets_of(lengths), trials.shape[1]
    streams = np.empty((given + count, places[-1]))
    streams[:given] = trials[spans(starts, lengths)].T
    for sequence, sessions in by_sequence(trials[:, : 1 + len(program.inputs)], starts, lengths):
        size = max(1, MAX_SESSION_VALUES // len(sequence))
        for chunk in np.split(sessions, range(size, len(sessions), size)):
            outputs = program.interpreted(sequence, values[:, chunk], latents)
            rows = spans(places[chunk], lengths[chunk])
            for stream, output in zip(streams[given:], (each for own in outputs for each in own)):
                stream[rows] = output.ravel()
    return streams


def blocks(groups: np.ndarray, width: int) -> np.ndarray:
    """Indices that cut sorted labels into blocks of one label, filled up by repeating the last."""
    edges = np.r_[np.flatnonzero(np.diff(groups, prepend=-1)), len(groups)]
    padded = -(-np.diff(edges) // width) * width
    return np.minimum(spans(edges[:-1], padded), np.repeat(edges[1:] - 1, padded))
