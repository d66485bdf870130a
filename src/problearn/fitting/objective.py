"""Squared errors, fold by fold, for a batch of subjects.

One pass at a parameter set gives the error of every fold, and so of every training set. Folds
are kept apart until a caller adds up the ones that it trains on, so none can leak into another.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from problearn.compiler.graph.recurrence import Assembly
from problearn.compiler.graph.symbols import where
from problearn.compiler.llvm.codegen import JOB, Layout, job_table
from problearn.compiler.llvm.kernel import Kernel
from problearn.compiler.program import MAX_SESSION_VALUES, Program, Step, blocks, unroll
from problearn.data.dataset import Dataset, by_sequence, spans
from problearn.fitting.stretches import Stretches


class Objective:
    """A program's errors on some subjects' reports.

    Parameters
    ----------
    folds : (trials,)
        The fold of each trial, from 1. A whole session may be in none, marked 0.

    Attributes
    ----------
    counts : (folds + 1, subjects)
        How many reports each fold holds. Row 0 is empty here and in every result.
    """

    def __init__(self, program: Program, dataset: Dataset, folds: np.ndarray) -> None:
        self.program, self.dataset = program, dataset
        self.stretches = stretches = Stretches(dataset, folds)
        self._shared = np.column_stack([dataset.outcome, dataset.estimate])
        reported = np.r_[0, np.cumsum(~np.isnan(dataset.estimate))]
        self.counts = np.zeros((folds.max() + 1, len(dataset.subjects)), np.int64)
        reports = reported[stretches.first + stretches.length] - reported[stretches.first]
        np.add.at(self.counts, (stretches.fold, stretches.subject), reports)
        self._jobs = job_table(
            trial=stretches.first,
            length=stretches.length,
            restart=stretches.position == 0,
            row=stretches.fold,
            position=stretches.position,
        )

    def errors(
        self, subjects: np.ndarray, values: np.ndarray, points: np.ndarray | None = None
    ) -> np.ndarray:
        """Sums of squared errors, with shape (folds + 1, lanes).

        Parameters
        ----------
        subjects : (lanes,)
            Each lane's subject, in increasing order.
        values : (parameters, points)
        points : (lanes,)
            Each lane's column of `values`. By default, lane i takes column i.
        """
        return self._sums(subjects, values, points, ())[:, 0]

    def normal_equations(
        self, subjects: np.ndarray, values: np.ndarray, moving: Sequence[int], moved: np.ndarray
    ) -> np.ndarray:
        """Sums of products of the residual and its changes, with shape (folds + 1, pairs, lanes).

        Change k comes from giving parameter ``moving[k]`` the value ``moved[k]``. The pairs are
        the lower triangle, row by row, with the residual first.
        """
        return self._sums(subjects, np.vstack([values, moved]), None, tuple(moving))

    def _sums(
        self,
        subjects: np.ndarray,
        values: np.ndarray,
        points: np.ndarray | None,
        moving: tuple[int, ...],
    ) -> np.ndarray:
        program = self.program
        kernel = _kernel(
            program.compiled, program.written_parameters, moving, bool(program.written)
        )
        lanes = blocks(subjects, kernel.width)
        point = lanes if points is None else points[lanes]
        # Where each subject's lanes start.
        edges = np.searchsorted(subjects[lanes], np.arange(len(self.dataset.subjects) + 1))
        parameters = values.take(point, axis=1)
        totals = np.zeros((len(self.counts), kernel.outputs, len(lanes)))
        if program.written:
            self._run_written(kernel, edges, point, values, parameters, moving, totals)
        else:
            every = np.arange(len(self._jobs))
            kernel.bound(self._job_table(every, edges, kernel.width), self._shared)(
                parameters, totals
            )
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
        """Each distinct sequence of outcomes, with the stretches and the subjects that saw it."""
        offsets, sessions = self.dataset.session_offsets, self.stretches.session
        groups = by_sequence(
            self.dataset.outcome[:, None], offsets[sessions], np.diff(offsets)[sessions]
        )
        return [
            (outcomes, same, np.unique(self.stretches.subject[same])) for outcomes, same in groups
        ]

    def _run_written(
        self,
        kernel: Kernel,
        edges: np.ndarray,
        point: np.ndarray,
        values: np.ndarray,
        parameters: np.ndarray,
        moving: tuple[int, ...],
        totals: np.ndarray,
    ) -> None:
        """Run the written links once for each sequence and point, and score what they return."""
        count, written = len(self.program.parameters), self.program.written_parameters
        variants = np.repeat(values[None, :written], 1 + sum(i < written for i in moving), axis=0)
        for order, variant in enumerate(variants[1:]):
            variant[moving[order]] = values[count + order]
        offsets = np.zeros((2, len(point)), np.int64)
        for outcomes, stretches, subjects in self._sequences:
            jobs = self._job_table(stretches, edges, kernel.width)
            lanes = spans(edges[subjects], edges[subjects + 1] - edges[subjects])
            # Lanes are halved until their estimates fit in memory.
            size = max(MAX_SESSION_VALUES // (len(outcomes) * len(variants)), 1)
            parts = [(jobs, lanes)] if len(jobs) else []
            while parts:
                jobs, lanes = parts.pop()
                used = np.zeros(values.shape[1], bool)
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
                beliefs = self.program.beliefs(outcomes, np.hstack(list(variants[:, :, used])))
                if not (beliefs.flags.forc and beliefs.flags.writeable):
                    beliefs = beliefs.copy()
                set_step, trial_step = (stride // beliefs.itemsize for stride in beliefs.strides)
                offsets[0, lanes] = (np.cumsum(used) - 1)[point[lanes]] * set_step
                streams = beliefs.ravel("K"), offsets, sets * set_step, trial_step
                kernel.bound(jobs, self._shared, *streams)(parameters, totals)


@lru_cache(maxsize=256)
def _kernel(steps: tuple[Step, ...], written: int, moving: tuple[int, ...], fed: bool) -> Kernel:
    """The kernel for the residual, and for its change as each moving parameter is moved."""
    assembly = Assembly()
    leaf = assembly.graph.add
    count = written + sum(step.parameters for step in steps)
    outcome, report = leaf("input", 0), leaf("input", 1)

    estimates = []
    for order, changed in enumerate([None, *moving]):
        parameters = [
            leaf("parameter", count + order - 1 if index == changed else index)
            for index in range(written, count)
        ]
        own_stream = changed is not None and changed < written
        belief = leaf("input", 2 + order * own_stream) if fed else outcome
        outputs = unroll(assembly, steps, parameters, belief, outcome, ())
        estimates.append(outputs[-1][0] if outputs else belief)
    terms = [estimates[0] - report, *(other - estimates[0] for other in estimates[1:])]
    terms = [where(report == report, term, 0.0) for term in terms]
    recurrence = assembly.finish(
        [term * other for row, term in enumerate(terms) for other in terms[: row + 1]]
    )
    # Each moved parameter adds a copy of the recurrence, which fills the wait as a register would.
    # Four copies of a large state would spill out of the registers.
    alone = 4 if len(recurrence.initial) <= 4 else 3
    registers = 1 if len(moving) > 2 else 2 if moving else alone
    return Kernel(recurrence, Layout(registers, shared=2, summed=True))
