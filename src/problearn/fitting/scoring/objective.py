"""A model's loss, part by part, for a batch of subjects.

One pass at a parameter set gives the loss of every part, and so of every training set. Parts are
kept apart until a caller adds up the ones that it trains on, so none can leak into another.
"""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from problearn.compiler.graph.elementary import DOUBLE, SINGLE
from problearn.compiler.program import Program
from problearn.compiler.trajectories import blocks
from problearn.data.dataset import Dataset
from problearn.fitting.scoring.losses import loss_kernel, loss_of
from problearn.fitting.scoring.parts import Parts
from problearn.fitting.scoring.passes import Pass
from problearn.fitting.scoring.stretches import Stretches
from problearn.fitting.scoring.written import Written


class Sums(NamedTuple):
    """What a `LossKernel` adds up.

    Attributes
    ----------
    totals : (parts + 1, terms, columns)
    column : (lanes,)
        Each lane's column. The others only fill out a block.
    axes : (parts + 1, slopes)
    """

    totals: np.ndarray
    column: np.ndarray
    axes: np.ndarray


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
        self.program, self.loss, self.precision = program, loss_of(program), DOUBLE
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
        self._written = (
            Written(self.program, stretches, self._trials) if self.program.written else None
        )

    def restricted(self, subjects: np.ndarray, parts: np.ndarray) -> Objective:
        """Subject i of the result is ``subjects[i]``, run only as far as ``parts[i]`` need."""
        narrower = copy(self)
        narrower._cover(self.stretches.copies(subjects, parts), len(subjects))
        return narrower

    def rough(self) -> Objective:
        """The same in single precision, which is over twice as fast."""
        rough = copy(self)
        rough.precision = SINGLE
        return rough

    def losses(self, subjects: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Sums of the loss, with shape (parts + 1, lanes).

        Parameters
        ----------
        subjects : (lanes,)
            Each lane's subject, in increasing order.
        values : (parameters, lanes)
        """
        sums = self.sums(subjects, values, (), np.empty((0, 0)))
        return sums.totals[:, 0, sums.column]

    def sums(
        self, subjects: np.ndarray, values: np.ndarray, moving: Sequence[int], moved: np.ndarray
    ) -> Sums:
        """The loss, its slopes in the moving parameters, and their products.

        A written link has no derivative. Its parameters come first, and the slope of
        ``moving[k]`` is the change that comes from giving it the value ``moved[k]``.
        """
        variants = [values]
        for index, row in zip(moving, moved):
            variants.append(values.copy())
            variants[-1][index] = row
        # Such a small change is lost in single precision.
        precision = DOUBLE if len(moved) else self.precision
        kernel, axes = self.program.kernel(loss_kernel, (tuple(moving), precision))
        lanes = blocks(subjects, kernel.width)
        totals = np.zeros((len(self.counts), kernel.outputs, len(lanes)))
        work = Pass(
            kernel, self.stretches, subjects[lanes], self._shared, values.take(lanes, 1), totals
        )
        if self._written:
            written = np.array(variants)[:, : self.program.written_parameters]
            self._written.feed(work, written.take(lanes, 2))
        else:
            work.run(work.jobs())
        column = np.searchsorted(lanes, np.arange(len(subjects)))
        return Sums(totals, column, axes[self.parts.condition])
