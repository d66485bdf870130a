from pathlib import Path

import numpy as np

from problearn.data.public.declaration import PublicDataset

MISSED = -1


def read(trials: Path, states: Path) -> dict[str, np.ndarray]:
    """Each subject's arrays have a row a trial and a column a condition."""
    from scipy.io import loadmat

    file = loadmat(trials, simplify_cells=True)
    choice, outcome = (
        np.array([each[name].T for each in file["trials_data"]]) for name in ("choice", "outcome")
    )
    hazard, noise = (file["meta_data"][name][:, None] for name in ("true_vol", "true_sto"))
    state = loadmat(states, simplify_cells=True)["timeseries"]["hidden_state"].T
    return {
        "subject": np.arange(len(choice))[:, None, None],
        "session": np.arange(1, len(state) + 1)[:, None],
        "outcome": outcome,
        "choice": np.where(choice == MISSED, np.nan, choice),
        "condition": np.strings.add(
            np.where(hazard == hazard.min(), "stable-", "volatile-"),
            np.where(noise == noise.min(), "reliable", "noisy"),
        ),
        "true_probability": np.where(state == 1, 1 - noise, noise),
    }


DATASET = PublicDataset(
    description="Choices of the rewarded side, under low and high volatility and noise",
    credit='Piray Lab, "Inferring the causes of noise from binary outcomes", OSF preprint vuc5g',
    licence="MIT",
    address=(
        "https://raw.githubusercontent.com/piraylab/PF-HMM/"
        "e11238db9dd3602727b08fe30ccd8c2561f3de33/"
    ),
    folder="piraylab/PF-HMM",
    files={
        "mat_data/data_sealion.mat": (
            "cb65a9aaec5ea0d6bba5d7b07d1e4ea811fdd963bea4aed516b4c4a735ef3f94",
            50_844,
        ),
        "mat_data/hidden_state.mat": (
            "526d1897242afb4ef8544a6fecee53171e67895f16521998f80c946b38a49c31",
            490,
        ),
    },
    read=read,
    size=(73, 4, 40),
    timing="before",
    notes=(
        "Sessions are numbered by condition, not in the order run. Every subject saw the same "
        "four sequences, so a difference between conditions is one between single sequences.",
    ),
)
