from pathlib import Path

import numpy as np

from problearn.data.public.declaration import PublicDataset
from problearn.data.scale import Scale

CUES = np.array(["stable-high", "stable-low", "reversal"])
VISITS = np.array(["visit1", "visit2", "visit3"])
GROUPS = np.array(["placebo", "losartan"])


def read(*paths: Path) -> dict[str, np.ndarray]:
    """Each file is a cue's, with arrays by visit, subject and trial that are padded at the end."""
    import rdata

    parts = []
    for cue, path in zip(CUES, paths, strict=True):
        file = rdata.read_rda(path)
        observed = np.arange(file["O"].shape[2]) < file["nObserved"][..., None]
        visit, subject, _ = np.nonzero(observed)
        parts.append(
            {
                "subject": subject,
                "session": visit + 1,
                "outcome": file["O"][observed],
                "estimate": file["V"][observed],
                "cue": np.full(len(visit), cue),
                "condition": VISITS[visit],
                "group": GROUPS[file["gid"].astype(int) - 1][subject],
            }
        )
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


DATASET = PublicDataset(
    description="Ratings of the chance of a shock after three cues, under losartan or placebo",
    credit=(
        "Zika, Appel, Klinge, Shkreli, Browning, Wiech & Reinecke (2024), Biological Psychiatry, "
        "doi:10.1016/j.biopsych.2024.01.020"
    ),
    licence="CC BY-NC 4.0 (non-commercial use only)",
    address=(
        "https://raw.githubusercontent.com/ozika/aversive-learning-losartan-zika2023/"
        "8a847c6135f874d6ee2e8bcc41dea13dece261ad/"
    ),
    folder="ozika/aversive-learning-losartan-zika2023",
    files={
        "data/p3_full_data_for_stanfit_cue1.RData": (
            "3573ed3fdd87df984a9a7ffed16617b2fe2c40e4f7bd21c7829940c0bc27947a",
            10_536,
        ),
        "data/p3_full_data_for_stanfit_cue2.RData": (
            "ab28206a0bd3ea6e24c8915f763ca45374e9c5ce81fd39a085ec5348b05a6b7b",
            10_562,
        ),
        "data/p3_full_data_for_stanfit_cue3.RData": (
            "b53592cb616cb37e476baed5195568c570ba13a1566e0ef6538ca7aab5d127f4",
            34_340,
        ),
    },
    read=read,
    size=(40, 3, 171),
    timing="before",
    # Most ratings are whole hundredths, but some lie between, and so do the two ends.
    scale=Scale(0.005, 0.995, 0.005),
    notes=(
        "The order in which the cues were interleaved is not known. Each cue's trials are in the "
        "order run, and a session lists one cue after another, so trial numbers are not times.",
    ),
)
