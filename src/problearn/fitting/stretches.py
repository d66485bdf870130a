"""Sessions cut where their fold changes."""

import numpy as np

from problearn.compiler.program import MAX_SESSION_VALUES, Program
from problearn.data.dataset import Dataset, offsets_of, spans


class Stretches:
    """Runs of trials that share a session and a fold, leaving out sessions that are in no fold."""

    def __init__(self, dataset: Dataset, folds: np.ndarray) -> None:
        self.dataset, offsets = dataset, dataset.session_offsets
        edges = np.union1d(offsets, np.flatnonzero(np.diff(folds)) + 1)
        used = folds[edges[:-1]] > 0
        self.first, self.length = edges[:-1][used], np.diff(edges)[used]
        self.fold = folds[self.first].astype(np.int64)
        self.session = np.searchsorted(offsets, self.first, side="right") - 1
        self.subject = np.searchsorted(dataset.subject_offsets, self.session, side="right") - 1
        self.position = self.first - offsets[self.session]

    def outputs(
        self, program: Program, values: np.ndarray, valid: np.ndarray, latents: bool = False
    ) -> np.ndarray:
        """Outputs for all trials, each valid stretch's at its own column of `values`; else NaN."""
        trials, offsets = program.trials_of(self.dataset), self.dataset.session_offsets
        starts, lengths = offsets[self.session], np.diff(offsets)[self.session]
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
