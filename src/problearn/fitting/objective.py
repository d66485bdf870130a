"""A model's loss, part by part, for a batch of subjects.

One pass at a parameter set gives the loss of every part, and so of every training set. Parts are
kept apart until a caller adds up the ones that it trains on, so none can leak into another.
"""

from collections.abc import Sequence
from copy import copy
from functools import cached_property

import numpy as np

from problearn.compiler.llvm.codegen import JOB, job_table
from problearn.compiler.llvm.kernel import Kernel
from problearn.compiler.program import Program
from problearn.compiler.trajectories import MAX_SESSION_VALUES, blocks
from problearn.data.dataset import Dataset, by_sequence, spans
from problearn.fitting.losses import loss_kernel, loss_of
from problearn.fitting.parts import Parts
from problearn.fitting.stretches import Stretches


class Objective:
    """A program's loss on some subjects' responses.

    Parameters
    ----------
    folds : (trials,)
        The fold of each trial, from 1. A whole session may be in none, marked 0.

    Attributes
    ----------
    counts : (parts + 1, subjects)
        How many responses each part holds. Row 0 is empty here and in every result.
    """

    def __init__(self, program: Program, dataset: Dataset, folds: np.ndarray) -> None:
        streams, order = dataset.streams
        self.program, self.loss = program, loss_of(program)
        self.parts = Parts(program, streams, folds[order])
        self._trials = program.trials_of(streams)
        self._shared = np.column_stack([self._trials, *self.loss.observed(streams)])
        self._reported = np.r_[0, np.cumsum(~np.isnan(streams.responses))]
        self._cover(Stretches(streams, self.parts.of_trial), len(dataset.subjects))

    def _cover(self, stretches: Stretches, subjects: int) -> None:
        self.stretches = stretches
        self.counts = np.zeros((len(self.parts.fold), subjects), np.int64)
        ends = self._reported[[stretches.first, stretches.first + stretches.length]]
        np.add.at(self.counts, (stretches.label, stretches.subject), ends[1] - ends[0])
        self._jobs = job_table(
            trial=stretches.first,
            length=stretches.length,
            restart=stretches.position == 0,
            row=stretches.label,
            position=stretches.position,
        )
        vars(self).pop("_sequences", None)

    def restricted(self, subjects: np.ndarray, parts: np.ndarray) -> "Objective":
        """Subject i of the result is ``subjects[i]``, run only as far as ``parts[i]`` need."""
        narrower = copy(self)
        narrower._cover(self.stretches.copies(subjects, parts), len(subjects))
        return narrower

    def losses(self, subjects: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Sums of the loss, with shape (parts + 1, lanes).

        Parameters
        ----------
        subjects : (lanes,)
            Each lane's subject, in increasing order.
        values : (parameters, lanes)
        """
        kernel, _ = loss_kernel(self.program, ())
        return self._sums(kernel, subjects, values, [values])[:, 0]

    def quadratic_terms(
        self, subjects: np.ndarray, values: np.ndarray, moving: Sequence[int], moved: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A `LossKernel`'s sums, (parts + 1, terms, lanes), and its axes for each part.

        A written link has no derivative. Its slope is the change that comes from giving its
        parameter ``moving[k]`` the value ``moved[k]``.
        """
        kernel, axes = loss_kernel(self.program, tuple(moving))
        variants = [values]
        for index, row in zip(moving, moved):
            if index < self.program.written_parameters:
                variants.append(values.copy())
                variants[-1][index] = row
        return self._sums(kernel, subjects, values, variants), axes[self.parts.condition]

    def _sums(
        self, kernel: Kernel, subjects: np.ndarray, values: np.ndarray, variants: list[np.ndarray]
    ) -> np.ndarray:
        lanes = blocks(subjects, kernel.width)
        # Where each subject's lanes start.
        edges = np.searchsorted(subjects[lanes], np.arange(self.counts.shape[1] + 1))
        parameters = values.take(lanes, axis=1)
        totals = np.zeros((len(self.counts), kernel.outputs, len(lanes)))
        if self.program.written:
            written = np.array(variants)[:, : self.program.written_parameters]
            distinct, point = distinct_columns(written[0])
            self._run_written(
                kernel, edges, point[lanes], written[..., distinct], parameters, totals
            )
        else:
            jobs = self._job_table(np.arange(len(self._jobs)), edges, kernel.width)
            kernel.bound(jobs, self._shared)(parameters, totals)
        if len(lanes) == len(subjects):
            return totals
        return totals.take(np.searchsorted(lanes, np.arange(len(subjects))), axis=2)

    def _job_table(self, stretches: np.ndarray, edges: np.ndarray, width: int) -> np.ndarray:
        """Each of these stretches for each block of its subject's lanes, a block at a time."""
        subject = self.stretches.subject[stretches]
        count = (edges[subject + 1] - edges[subject]) // width
        block = spans(edges[subject] // width, count)
        order = np.argsort(block, kind="stable")
        jobs = self._jobs[np.repeat(stretches, count)[order]]
        jobs[:, JOB.index("lane")] = block[order] * width
        return jobs

    @cached_property
    def _sequences(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Each distinct sequence of trials, with the stretches and the subjects that saw it."""
        offsets, streams = self.stretches.streams.session_offsets, self.stretches.stream
        groups = by_sequence(self._trials, offsets[streams], np.diff(offsets)[streams])
        return [(trials, same, np.unique(self.stretches.subject[same])) for trials, same in groups]

    def _run_written(
        self,
        kernel: Kernel,
        edges: np.ndarray,
        point: np.ndarray,
        variants: np.ndarray,
        parameters: np.ndarray,
        totals: np.ndarray,
    ) -> None:
        """Run the written links once for each sequence and point, and score what they return.

        `variants` has shape (1 + their moving parameters, their parameters, points).
        """
        offsets = np.zeros((2, len(point)), np.int64)
        for trials, stretches, subjects in self._sequences:
            jobs = self._job_table(stretches, edges, kernel.width)
            lanes = spans(edges[subjects], edges[subjects + 1] - edges[subjects])
            # Lanes are halved until their estimates fit in memory.
            size = max(MAX_SESSION_VALUES // (len(trials) * len(variants)), 1)
            parts = [(jobs, lanes)] if len(jobs) else []
            while parts:
                jobs, lanes = parts.pop()
                used = np.zeros(variants.shape[2], bool)
                used[point[lanes]] = True
                sets = int(used.sum())
                if sets > size and len(lanes) > kernel.width:
                    middle = lanes[len(lanes) // kernel.width // 2 * kernel.width]
                    early = jobs[:, JOB.index("lane")] < middle
                    parts += [
                        (jobs[early], lanes[lanes < middle]),
                        (jobs[~early], lanes[lanes >= middle]),
                    ]
                    continue
                beliefs = self.program.beliefs(trials, np.hstack(list(variants[:, :, used])))
                if not (beliefs.flags.forc and beliefs.flags.writeable):
                    beliefs = beliefs.copy()
                set_step, trial_step = (stride // beliefs.itemsize for stride in beliefs.strides)
                offsets[0, lanes] = (np.cumsum(used) - 1)[point[lanes]] * set_step
                streams = beliefs.ravel("K"), offsets, sets * set_step, trial_step
                kernel.bound(jobs, self._shared, *streams)(parameters, totals)


def distinct_columns(array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each distinct column first occurs, in order, and each column's place among those."""
    mixed = (array * np.sqrt(np.arange(2, 2 + len(array)))[:, None]).sum(axis=0)
    _, first, kind = np.unique(mixed, return_index=True, return_inverse=True)
    # Different columns that mix to the same number stand for themselves.
    source = np.where(
        (array == array[:, first[kind]]).all(axis=0), first[kind], np.arange(len(mixed))
    )
    is_source = source == np.arange(len(source))
    return np.flatnonzero(is_source), (np.cumsum(is_source) - 1)[source]
