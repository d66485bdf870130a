from pathlib import Path

import numpy as np

from problearn.data.dataset import Task
from problearn.data.public.declaration import PublicDataset
from problearn.data.scale import Scale

# The slider's ends, in pixels. It rates the chance that the last stimulus is repeated.
CERTAIN, IMPOSSIBLE = 660, 960


def read(path: Path) -> dict[str, np.ndarray]:
    """The outcome is 1 for high pain, which the file calls 2."""
    from pyarrow import csv

    table = csv.read_csv(path, csv.ReadOptions(use_threads=False))
    file = {name: table[name].to_numpy() for name in table.column_names}
    high = file["seq"] == 2
    repeat = (IMPOSSIBLE - file["prob_pxl"]) / (IMPOSSIBLE - CERTAIN)
    return {
        "subject": file["subject"],
        "session": file["session"],
        "outcome": high,
        "estimate": np.where(high, repeat, 1 - repeat),
        "true_probability": np.where(high, 1 - file["gen_p1g2"], file["gen_p2g1"]),
    }


DATASET = PublicDataset(
    description="Occasional ratings of the chance of high pain, in a Markov sequence",
    credit="Mancini, Zhang & Seymour (2022), Nature Communications 13:6613",
    licence="MIT",
    address=(
        "https://raw.githubusercontent.com/nox-lab/painTSL_NatComms_2022/"
        "c5c44ddb3524e23d818fe8464ec0b286dae8fb72/"
    ),
    folder="nox-lab/painTSL_NatComms_2022",
    files={
        "data/fmri_behavioural_new.csv": (
            "12284270e7dd14dc6d78ba7ccecf510cb2ea1555b11ded8858a59b64f7200b8f",
            1_753_420,
        ),
    },
    read=read,
    size=(35, 5, 260),
    timing="after",
    # Its transition probabilities change at 0.014, but analyses that take a hazard, such as the
    # ideal observer, assume that the outcomes are independent.
    task=Task(),
    scale=Scale(step=1 / 60),
    notes=(
        "The slider is read as the chance that the last stimulus is repeated. This is inferred "
        "from the task's code, and differs from the file's own columns of probabilities.",
        "The true probability is that of high pain on the next trial, given this trial's, so it "
        "also moves when the transition probabilities have not changed.",
    ),
)
