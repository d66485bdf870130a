from dataclasses import replace

from problearn.data.public.datasets import foucault2024

DATASET = replace(
    foucault2024.DATASET,
    description="The pilot of foucault2024; not used in the paper",
    files={
        "data/Foucault_Meyniel_2024/structured-dataset/ada-prob_study/data_outcome-level.csv": (
            "f6a0d39694fcc366f65ff4d9601a40ea6309069681445090db6e544cb1b52f8f",
            3_162_778,
        ),
    },
    size=(20, 22, 75),
)
