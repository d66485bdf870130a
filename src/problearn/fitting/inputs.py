"""Making sure that the data hold what a model reads."""

import numpy as np

from problearn.compiler.program import Program
from problearn.data.dataset import Dataset
from problearn.errors import InputError


def check_inputs(program: Program, dataset: Dataset) -> None:
    """Refuse an input that is empty where it is needed, or that gives the response away."""
    answered = ~np.isnan(dataset.responses)
    learners = sum(len(link.inputs) for link in program.written)
    learners += sum(step.inputs for step in program.compiled)
    of_response = range(learners, learners + (program.response.inputs if program.response else 0))
    for index, each in enumerate(program.inputs):
        values = each.read(dataset)
        if (empty := np.isnan(values) & (answered | (index not in of_response))).any():
            row = int(empty.argmax())
            raise InputError(
                f"{program.name} reads the column {each.column!r}, which is empty in "
                f"{dataset.name} for subject {dataset.subjects[dataset.subject_of_trial()[row]]}, "
                f"session {dataset.sessions[dataset.session_of_trial()[row]]}, trial "
                f"{dataset.trial[row]}. Fill it in."
            )
        if _is_a_copy(values[answered], dataset.responses[answered]):
            raise InputError(
                f"{program.name} reads the column {each.column!r}, which in {dataset.name} holds "
                "the very responses that it has to predict. Use another column."
            )


def _is_a_copy(values: np.ndarray, responses: np.ndarray) -> bool:
    """On any scale, and in either direction."""
    enough = len(values) >= 20 and np.ptp(values) > 0 and np.ptp(responses) > 0
    return bool(enough and abs(np.corrcoef(values, responses)[0, 1]) > 0.9999)
