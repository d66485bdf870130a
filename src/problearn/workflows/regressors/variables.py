"""What a model exports on each trial."""

import numpy as np

from problearn.compiler.probabilities import Choosing
from problearn.compiler.program import Program
from problearn.data.dataset import Dataset
from problearn.fitting.stretches import outputs_by_label

ESTIMATE, ESTIMATE_BEFORE = "model_estimate", "model_estimate_before"


class Variables:
    """A program's estimate and latent variables and, for choices, what each is made from."""

    def __init__(self, program: Program, choices: bool) -> None:
        self.model, self.names, self._programs = (
            program.name,
            [ESTIMATE, *program.latents],
            [program],
        )
        if choices:
            self._programs.append(choosing := Choosing.of(program))
            self.names += [ESTIMATE_BEFORE, *choosing.latents]

    def of(self, data: Dataset, values: np.ndarray, folds: np.ndarray | None = None) -> np.ndarray:
        """(variables, trials), at ``values[subject, fold]``. Without `folds`, that is fold 0."""
        if folds is None:
            # Labels count from 1, so the fit to all trials is given that place.
            folds, values = np.ones(len(data.outcome), np.int16), values[:, [0, 0]]
        return np.vstack(
            [outputs_by_label(each, data, folds, values, latents=True) for each in self._programs]
        )
