"""Streams cut where a label, such as the fold, changes."""

from copy import copy

import numpy as np

from problearn.compiler.program import Program
from problearn.compiler.trajectories import MAX_SESSION_VALUES
from problearn.data.dataset import Dataset
from problearn.data.offsets import offsets_of, spans

_ARRAYS = ("first", "length", "label", "stream", "subject", "position")


class Stretches:
    """Runs of trials that share a stream and a label, leaving out streams that are labelled 0.

    `streams` is the first of `Dataset.streams`, and the labels are in its order.
    """

    def __init__(self, streams: Dataset, labels: np.ndarray) -> None:
        self.streams, offsets = streams, streams.session_offsets
        edges = np.union1d(offsets, np.flatnonzero(np.diff(labels)) + 1)
        used = labels[edges[:-1]] > 0
        self.first, self.length = edges[:-1][used], np.diff(edges)[used]
        self.label = labels[self.first].astype(np.int64)
        self.stream = np.searchsorted(offsets, self.first, side="right") - 1
        self.subject = np.searchsorted(streams.subject_offsets, self.stream, side="right") - 1
        self.position = self.first - offsets[self.stream]

    def copies(self, subjects: np.ndarray, labels: np.ndarray) -> Stretches:
        """Copy i of a subject is a new subject, with the streams that hold any of ``labels[i]``."""
        edges = np.searchsorted(self.subject, np.arange(subjects.max() + 2))
        counts = np.diff(edges)[subjects]
        rows, owner = spans(edges[subjects], counts), np.repeat(np.arange(len(subjects)), counts)
        stream = np.cumsum(self.position[rows] == 0)
        kept = np.bincount(stream, labels[owner, self.label[rows]])[stream] > 0
        chosen = copy(self)
        vars(chosen).update({name: getattr(self, name)[rows[kept]] for name in _ARRAYS})
        chosen.subject = owner[kept]
        return chosen

    def outputs(
        self, program: Program, values: np.ndarray, valid: np.ndarray, latents: bool = False
    ) -> np.ndarray:
        """Outputs for all trials, each valid stretch's at its own column of `values`; else NaN."""
        trials, offsets = program.trials_of(self.streams), self.streams.session_offsets
        starts, lengths = offsets[self.stream], np.diff(offsets)[self.stream]
        outputs = np.full((1 + latents * len(program.latents), len(trials)), np.nan)
        chosen = np.flatnonzero(valid)
        size = max(1, MAX_SESSION_VALUES // lengths.max(initial=1) // len(outputs))
        for first in range(0, len(chosen), size):
            part = chosen[first : first + size]
            whole = program.trajectories(
                trials, starts[part], lengths[part], values[:, part], latents
            )
            inside = spans(offsets_of(lengths[part])[:-1] + self.position[part], self.length[part])
            outputs[:, spans(self.first[part], self.length[part])] = whole[:, inside]
        return outputs


def outputs_by_label(
    program: Program,
    dataset: Dataset,
    labels: np.ndarray,
    values: np.ndarray,
    latents: bool = False,
) -> np.ndarray:
    """Each trial's outputs at ``values[its subject, its label]``; NaN where those hold NaN.

    Labels count from 1, and ``values[:, 0]`` is not read.
    """
    streams, order = dataset.streams
    stretches = Stretches(streams, labels[order])
    chosen = values[stretches.subject, stretches.label].T
    outputs = stretches.outputs(program, chosen, ~np.isnan(chosen).any(axis=0), latents)
    outputs[:, order] = outputs.copy()
    return outputs
