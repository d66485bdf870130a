"""What a model exports on each trial."""

from dataclasses import replace

import numpy as np

from problearn.compiler.program import Program
from problearn.compiler.responses.probabilities import Choosing
from problearn.data.dataset import Dataset
from problearn.fitting.scoring.stretches import outputs_by_label
from problearn.models.declaration import EVEN_ODDS, FIRST_BELIEF
from problearn.models.regressors import REGRESSORS, with_outcome_regressors

ESTIMATE, ESTIMATE_BEFORE = "model_estimate", "model_estimate_before"


class Variables:
    """A program's estimate and latent variables and, for choices, what each is made from."""

    def __init__(self, program: Program, choices: bool) -> None:
        self.model, self._program = program.name, program
        self._choosing = Choosing.of(program) if choices else None
        chosen = [ESTIMATE_BEFORE, *self._choosing.latents] if self._choosing else []
        self.names = list(dict.fromkeys([ESTIMATE, *program.latents, *REGRESSORS, *chosen]))
        written, compiled = program.written[:1], () if program.written else program.compiled[:1]
        self._learner_before = Choosing.of(
            replace(program, written=written, compiled=compiled, response=None)
        )

    def of(
        self, data: Dataset, values: np.ndarray, folds: np.ndarray | None = None
    ) -> dict[str, np.ndarray]:
        """Each variable, at ``values[subject, fold]``. Without `folds`, that is fold 0."""
        if folds is None:
            # Labels count from 1, so the fit to all trials is given that place.
            folds, values = np.ones(len(data.outcome), np.int16), values[:, [0, 0]]
        streams, order = data.streams
        folds = folds[order]

        def outputs(program: Program, first: str) -> dict[str, np.ndarray]:
            rows = outputs_by_label(program, streams, folds, values, latents=True)
            return dict(zip([first, *program.latents], rows))

        found = outputs(self._program, ESTIMATE)
        # A block starts from the belief that its own fold's fit had, not the row above's.
        blocks, starting = _cut(streams, folds), np.array(EVEN_ODDS)
        if blocks is not streams or FIRST_BELIEF in self._program.declared_parameters:
            starting = outputs(self._learner_before, ESTIMATE)[ESTIMATE]
        beliefs = found[self._program.latents[0] if self._program.has_stages else ESTIMATE]
        found = with_outcome_regressors(blocks, beliefs, found, starting)
        if self._choosing:
            found |= outputs(self._choosing, ESTIMATE_BEFORE)
        as_given = order if isinstance(order, slice) else np.argsort(order)
        return {name: found[name][as_given] for name in self.names}


def _cut(streams: Dataset, folds: np.ndarray) -> Dataset:
    """The streams, with a new one wherever the fold changes."""
    offsets = np.union1d(streams.session_offsets, np.flatnonzero(np.diff(folds)) + 1)
    if len(offsets) == len(streams.session_offsets):
        return streams
    return replace(
        streams,
        sessions=("",) * (len(offsets) - 1),
        subject_offsets=np.searchsorted(offsets, streams.subject_trial_offsets),
        session_offsets=offsets,
    )
