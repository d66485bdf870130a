from pathlib import Path

import numpy as np

from problearn.data.dataset import Task
from problearn.data.public.declaration import PublicDataset


def read(path: Path) -> dict[str, np.ndarray]:
    from scipy.io import loadmat

    matrix = loadmat(path)["Data1"]
    return {
        "subject": matrix[:, 1],
        "session": matrix[:, 2].astype(int),
        "outcome": matrix[:, 3],
        "estimate": matrix[:, 4],
        "true_probability": matrix[:, 8],
    }


DATASET = PublicDataset(
    description="Ratings in long sessions with rare changes",
    credit="Gallistel, Krishan, Liu, Miller & Latham (2014), Psychological Review 121",
    address=(
        "https://raw.githubusercontent.com/TheComputationalBrain/adaptive_prob_learning/"
        "cc0dff6caca8364905d1676a2259c09061643ed1/"
    ),
    folder=".",
    files={
        "data/GallistelPsychSci2014/Data.mat": (
            "4e2271ffeaf96d112966b36210f4d6582b95b6501d14868bd59366fa0388815e",
            941_107,
        ),
    },
    read=read,
    size=(10, 10, 1000),
    timing="after",
    task=Task(0.005),
)
