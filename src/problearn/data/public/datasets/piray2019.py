from pathlib import Path

import numpy as np

from problearn.data.public.declaration import PublicDataset
from problearn.data.public.download import PinnedFile

CUES = np.array(["happy-reward", "angry-reward", "happy-punish", "angry-punish"])
GOOD_FEEDBACK = np.array([1, 1, 0, 0])  # for each cue: a win, or no loss


def read(responses: Path, sequences: Path) -> dict[str, np.ndarray]:
    """The choice is 1 for go. The outcome is 1 if go was right: it paid off, or no-go did not."""
    from scipy.io import loadmat

    subjects = loadmat(responses, simplify_cells=True)["data"]
    designs = [each["q2x2data"] for each in loadmat(sequences, simplify_cells=True)["xseqdata"]]
    # The files have a column a cue, and the trial on which each cell was shown.
    order = np.array([each["trials"].argsort(axis=None) for each in designs])

    def as_run(records: list[dict[str, np.ndarray]], name: str) -> np.ndarray:
        return np.array([each[name].ravel()[cells] for each, cells in zip(records, order)])

    cue, go = order % len(CUES), as_run(subjects, "choice") == 1
    return {
        "subject": np.arange(len(subjects))[:, None],
        "session": np.array(1),
        "outcome": go == (as_run(subjects, "outcome") == GOOD_FEEDBACK[cue]),
        "choice": go,
        "cue": CUES[cue],
        "true_probability": as_run(designs, "pseq") / 100,
    }


DATASET = PublicDataset(
    description="Choices to go or not for four interleaved cues, with reward and punishment",
    credit="Piray et al. (2019), Journal of Neuroscience",
    address=(
        "https://raw.githubusercontent.com/payampiray/piray_etal_2019_JNeurosci/"
        "ec0c25167106f554f8c8adcff5a91eafcd242a6d/"
    ),
    folder="payampiray/piray_etal_2019_JNeurosci",
    files={
        "data/data.mat": (
            "4ce4c8be9ae3481450bf40e3764c96570cf9e5a6d55d21aa99b84a9f8de9dd07",
            10_244,
        ),
        "data/xseqdata.mat": (
            "300a0d534b1c0c1a17f0ca3ff726b0806a8d4ba8f11821806ef571524a194cb3",
            241_083,
        ),
    },
    read=read,
    size=(44, 1, 480),
    timing="before",
)

#: Piray & Daw's (2020) fits of the VKF to these subjects, in the same order.
VKF_FITS = PinnedFile(
    address=(
        "https://raw.githubusercontent.com/payampiray/piray_daw_2020_ploscb/"
        "5db8eb76c8f2a119e3eb70b93f468ac32752fbdf/"
    ),
    folder="payampiray/piray_daw_2020_ploscb",
    path="pipe/fit_A1/lap_vkf.mat",
    sha256="7df36f11e7b96227c9dd78d4d680d44e0b1ad235209b62aa02531cebf18cedd3",
    size=20_743,
)
