"""Piray & Daw's argument: a learning rate read from the estimates is not the learner's own."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit

from problearn.compiler.preparation import prepare
from problearn.data.outcomes import simulate_task
from problearn.data.tasks import TASKS
from problearn.models import functions
from problearn.models.catalog import resolve_one
from problearn.models.overrides import Overrides

_VKF = {"volatility_rate": 0.99865, "noise": 0.22694, "initial_volatility": 1.83503}
_HGF = {"nu": 0.60019, "kappa": 0.16208, "omega": -2.25009}
# Piray & Daw do not say how they fixed the VKF's volatility; these values are this project's.
_FIXED_VKF = _VKF | {"volatility_rate": 0.0, "initial_volatility": 0.1}
_LEARNERS = {
    ("vkf", "free"): Overrides(fix=_VKF),
    ("vkf", "fixed"): Overrides(fix=_FIXED_VKF),
    ("hgf", "free"): Overrides(fix=_HGF, settings={"equations": "classic"}),
    ("hgf", "fixed"): Overrides(
        fix=_HGF, settings={"equations": "classic", "fixed_volatility": True}
    ),
}
BLOCKS = {"volatile": (41, 140), "stable": (141, 200)}
QUANTITIES = ("volatility", "latent_rate", "observed_rate", "first_order", "second_order")


def observed_rate(log_odds: ArrayLike, latent_rate: ArrayLike, outcome: ArrayLike) -> np.ndarray:
    """The learning rate that an observer of the estimates would infer.

    For a learner whose log odds m move by a (x - s(m)), this is the change in s(m) over the error
    x - s(m). It keeps its precision where s(m) rounds to 0 or 1.

    Examples
    --------
    >>> float(observed_rate(-1.5, 0.5, 1).round(5))
    0.08435
    """
    return np.vectorize(functions.observed_rate, otypes=[float])(log_odds, latent_rate, outcome)


def observed_rate_terms(
    log_odds: ArrayLike, latent_rate: ArrayLike, outcome: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    """The first two terms of `observed_rate` in powers of the step: a s' and a² d s''/2.

    Examples
    --------
    >>> float(sum(observed_rate_terms(-1.5, 0.5, 1)).round(5))
    0.08425
    """
    odds, rate = np.asarray(log_odds, float), np.asarray(latent_rate, float)
    one, zero = expit(odds), expit(-odds)
    error = np.where(outcome, zero, -one)
    return rate * one * zero, rate**2 * error * one * zero * (zero - one) / 2


class LearningRates(NamedTuple):
    """Means over sequences.

    Attributes
    ----------
    trials
        A row for each model, volatility ("free" or "fixed") and trial.
    blocks
        A row for each model, volatility and block, with standard errors in ``*_sem``.
    """

    trials: pd.DataFrame
    blocks: pd.DataFrame
    sequences: int
    seed: int


def learning_rates(sequences: int = 500, seed: int = 0) -> LearningRates:
    """Run the VKF and the HGF on the reversal task, with their volatility free and fixed.

    Sequences on which a trajectory is invalid are left out of its means; ``sequences`` in the
    table of blocks says how many are left.

    Examples
    --------
    >>> learning_rates(20).blocks.shape
    (8, 14)
    """
    data = simulate_task(TASKS["reversal"], sequences, seed)
    by_trial, by_block = [], []
    for (model, tracking), overrides in _LEARNERS.items():
        chain = resolve_one(model, overrides=overrides)
        values = np.repeat(chain.values({}), sequences, axis=1)
        estimates, *latents = prepare(chain, data.task).over(data, values, latents=True)
        named = dict(zip(chain.latents, latents))
        rate = named["latent_rate_before"]
        terms = observed_rate_terms(named["log_odds_before"], rate, data.outcome)
        found = np.array([named["volatility_after"], rate, named["observed_rate_after"], *terms])
        valid = np.isfinite(estimates).reshape(sequences, -1).all(axis=1)
        found = found.reshape(len(QUANTITIES), sequences, -1)[:, valid]

        label = {"model": model, "tracking": tracking}
        trials = {"trial": data.trial[: found.shape[2]]}
        assert data.true_probability is not None
        trials["true_probability"] = data.true_probability[: found.shape[2]]
        by_trial.append(pd.DataFrame(label | trials | dict(zip(QUANTITIES, found.mean(axis=1)))))
        for block, (first, last) in BLOCKS.items():
            means = pd.DataFrame(found[:, :, first - 1 : last].mean(axis=2).T, columns=QUANTITIES)
            summary = {**means.mean(), **means.sem().add_suffix("_sem")}
            by_block.append(label | {"block": block, "sequences": len(means)} | summary)
    return LearningRates(
        pd.concat(by_trial, ignore_index=True), pd.DataFrame(by_block), sequences, seed
    )
