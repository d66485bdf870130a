from pathlib import Path

import numpy as np

from problearn.data.dataset import Task
from problearn.data.public.declaration import PublicDataset


def read(outcomes: Path, estimates: Path, probabilities: Path) -> dict[str, np.ndarray]:
    """Each file has a column a session, ten for each subject in turn."""
    subject, session = np.divmod(np.arange(110)[:, None], 10)
    return {
        "subject": subject,
        "session": session + 1,
        "outcome": np.loadtxt(outcomes).T,
        "estimate": np.loadtxt(estimates).T,
        "true_probability": np.loadtxt(probabilities).T,
    }


DATASET = PublicDataset(
    description="Ratings in long sessions with rare changes, some of them small",
    credit="Khaw, Stevens & Woodford (2017), Journal of Monetary Economics 91",
    address=(
        "https://raw.githubusercontent.com/TheComputationalBrain/adaptive_prob_learning/"
        "cc0dff6caca8364905d1676a2259c09061643ed1/"
    ),
    folder=".",
    files={
        "data/Khaw_2017_Data/obs.txt": (
            "5aab17b0f4d9a301bd971d6385a303fa3f6c26ecfbd91f606d30755ca82a68a7",
            219_780,
        ),
        "data/Khaw_2017_Data/phats.txt": (
            "d9b5064ff26c646bd60968718272ce6a8577592719fecd647fed0b56104419bf",
            636_197,
        ),
        "data/Khaw_2017_Data/probs.txt": (
            "2710bf2681c7a8f4fb027a2bbb1b1e47347e4e219ff1ade1ffa3a8f720a6fff2",
            656_282,
        ),
    },
    read=read,
    size=(11, 10, 999),
    timing="before",  # Inferred from the data, whose own notes do not say.
    task=Task(0.005),
)
