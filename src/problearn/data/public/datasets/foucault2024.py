from pathlib import Path

import numpy as np

from problearn.data.dataset import Task
from problearn.data.public.declaration import PublicDataset
from problearn.data.scale import Scale


def read(path: Path) -> dict[str, np.ndarray]:
    """A subject is one run of the experiment, so the platform's identifiers are never read."""
    from pyarrow import csv

    table = csv.read_csv(
        path,
        csv.ReadOptions(use_threads=False),
        convert_options=csv.ConvertOptions(
            include_columns=["task", "session_idx", "outcome", "estimate", "hidden_parameter"],
            auto_dict_encode=True,
        ),
    )
    task = table["task"].combine_chunks()
    rows = task.indices.to_numpy() == task.dictionary.to_pylist().index("ada-prob")
    session, outcome, estimate, hidden = (each.to_numpy()[rows] for each in table.columns[1:])
    return {
        "subject": np.cumsum(np.diff(session, prepend=0) < 0),
        "session": session + 1,
        "outcome": outcome,
        "estimate": estimate,
        "true_probability": hidden,
    }


DATASET = PublicDataset(
    description="Ratings in short sessions with frequent changes",
    credit="Foucault & Meyniel (2024), Open Mind 8",
    licence="CC BY 4.0",
    address=(
        "https://raw.githubusercontent.com/TheComputationalBrain/adaptive_prob_learning/"
        "cc0dff6caca8364905d1676a2259c09061643ed1/"
    ),
    folder=".",
    files={
        "data/Foucault_Meyniel_2024/structured-dataset/ada-learn_study/data_outcome-level.csv": (
            "5f8ffe71ba73888edc0970d290997ab5ce45d46fe473d677ee29e33e83e65aee",
            15_136_102,
        ),
    },
    read=read,
    size=(96, 15, 75),
    timing="after",
    task=Task(0.05, 0.1, 0.9),
    scale=Scale(0.1, 0.9, 0.01),
)
