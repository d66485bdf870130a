"""One pass of a loss kernel over subjects' trials, for many parameter sets."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from problearn.compiler.llvm.codegen import job_table
from problearn.compiler.llvm.kernel import Kernel
from problearn.data.offsets import spans
from problearn.fitting.scoring.stretches import Stretches


@dataclass(frozen=True)
class Pass:
    """Lanes that come in whole blocks of one subject, and the totals that they add to.

    Attributes
    ----------
    subjects : (lanes,)
        In increasing order.
    shared : (trials, columns)
    parameters : (parameters, lanes)
    totals : (parts + 1, the kernel's outputs, lanes)
    """

    kernel: Kernel
    stretches: Stretches
    subjects: np.ndarray
    shared: np.ndarray
    parameters: np.ndarray
    totals: np.ndarray

    def lanes_of(self, subjects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each of these subjects' lanes start, and how many there are."""
        first = np.searchsorted(self.subjects, subjects)
        return first, np.searchsorted(self.subjects, subjects, side="right") - first

    def jobs(
        self, chosen: np.ndarray | None = None, positions: np.ndarray | None = None
    ) -> np.ndarray:
        """The stretches, or some, for each block of their subject's lanes, a block at a time.

        `positions` says where each stretch starts in a lane's stream, if not where it starts in
        its session.
        """
        stretches, width = self.stretches, self.kernel.width
        chosen = np.arange(len(stretches.first)) if chosen is None else chosen
        first, count = self.lanes_of(stretches.subject[chosen])
        block = spans(first // width, count // width)
        order = np.argsort(block, kind="stable")
        rows = np.repeat(chosen, count // width)[order]
        return job_table(
            lane=block[order] * width,
            trial=stretches.first[rows],
            length=stretches.length[rows],
            restart=stretches.position[rows] == 0,
            row=stretches.label[rows],
            position=(stretches.position if positions is None else positions)[rows],
        )

    def run(self, jobs: np.ndarray, *streams: Any) -> None:
        """Add these jobs to the totals. `streams` are the further arguments of `Kernel.bound`."""
        self.kernel.bound(jobs, self.shared, *streams)(self.parameters, self.totals)


def distinct_columns(array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each distinct column first occurs, in order, and each column's place among those."""
    mixed = (array * np.sqrt(np.arange(2, 2 + len(array)))[:, None]).sum(axis=0)
    _, first, kind = np.unique(mixed, return_index=True, return_inverse=True)
    # Different columns that mix to the same number stand for themselves.
    own, alike = np.arange(len(mixed)), first[kind]
    source = np.where((array == array[:, alike]).all(axis=0), alike, own)
    return np.flatnonzero(source == own), (np.cumsum(source == own) - 1)[source]
