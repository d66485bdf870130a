"""What any learner's estimates say of each outcome, whether or not the learner exports it."""

from collections.abc import Mapping

import numpy as np

from problearn.data.dataset import Dataset
from problearn.models.declaration import EVEN_ODDS

REGRESSORS = ("prediction_error_after", "surprise_after")
#: The least chance that an outcome is taken to have had, so that surprise is finite.
LEAST_CHANCE = 1e-6


def with_outcome_regressors(
    dataset: Dataset,
    beliefs: np.ndarray,
    latents: Mapping[str, np.ndarray],
    first_belief: np.ndarray | float = EVEN_ODDS,
) -> dict[str, np.ndarray]:
    """The latent variables, and `REGRESSORS` wherever the learner gives none of its own.

    They compare each outcome with the learner's previous belief in its stream. Surprise is in nats.

    Parameters
    ----------
    beliefs, latents
        The learner's estimate before any stage, and the model's variables, on each trial.
    first_belief
        The belief before a stream's first outcome: one number, or one for each trial.
    """
    streams, order = dataset.streams
    starts = streams.session_offsets[:-1]
    shifted, expected = np.roll(beliefs[order], 1), np.empty(len(beliefs))
    shifted[starts] = np.broadcast_to(first_belief, len(beliefs))[order][starts]
    expected[order] = shifted
    expected[np.isnan(beliefs)] = np.nan

    chance = np.where(dataset.outcome, expected, 1 - expected)
    general = dataset.outcome - expected, -np.log(np.clip(chance, LEAST_CHANCE, 1))
    found = dict(latents)
    for name, values in zip(REGRESSORS, general):
        own = found.get(name, values)
        found[name] = np.where(np.isnan(own), values, own)
    return found
