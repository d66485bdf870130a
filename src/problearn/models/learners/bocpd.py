from collections.abc import Mapping

import numpy as np
from numba import njit

from problearn.jit import cached_njit
from problearn.models.declaration import Parameter, SessionModel

# A run whose posterior falls this low is forgotten, oldest first, before it can underflow.
NEGLIGIBLE = 1e-100


class BOCPD(SessionModel):
    """Exact Bayesian inference over the time since the last change, with a uniform prior."""

    citation = "Adams & MacKay 2007"
    family = "bayesian"
    tracks_volatility = True
    vectorized = True
    after = ("run_length",)

    hazard = Parameter(1e-4, 0.9, log=True, meaning="chance of a change", plausible=(0.002, 0.2))

    def estimates(self, outcomes: np.ndarray) -> np.ndarray:
        return _filter(outcomes, self.hazard, False).T

    def latents(self, outcomes: np.ndarray) -> Mapping[str, np.ndarray]:
        return {"run_length": _filter(outcomes, self.hazard, True).T}


@cached_njit(nogil=True, error_model="numpy")
def _filter(outcomes: np.ndarray, hazards: np.ndarray, want_run_length: bool) -> np.ndarray:
    """The posterior mean of the probability, or of the run length, with shape (trials, sets)."""
    trials, sets = len(outcomes), len(hazards)
    result = np.empty((trials, sets))
    # Indexed by the trial on which a run began. A set's posterior is its mass over its total.
    mass, total = np.empty((sets, trials)), np.ones(sets)
    mean, length, likelihood = np.full(trials, 0.5), np.zeros(trials), np.empty(trials)
    quantity = length if want_run_length else mean
    oldest = np.zeros(sets, np.int64)
    for trial in range(trials):
        live = slice(oldest.min(), trial + 1)
        _observe(outcomes[trial], mean[live], length[live], likelihood[live])
        for index in range(sets):
            hazard, weights = hazards[index], mass[index]
            start, kept = oldest[index], (1 - hazard) / total[index]
            older = slice(start, trial)
            weight, moment = _reweigh(weights[older], kept, likelihood[older], quantity[older])
            weights[trial] = (hazard if trial else 1.0) * 0.5
            total[index] = weight + weights[trial]
            result[trial, index] = (moment + weights[trial] * quantity[trial]) / total[index]
            while oldest[index] < trial and weights[oldest[index]] < NEGLIGIBLE:
                oldest[index] += 1
    return result


@njit(inline="always")
def _observe(outcome: float, mean: np.ndarray, length: np.ndarray, likelihood: np.ndarray) -> None:
    for run in range(len(mean)):
        likelihood[run] = mean[run] if outcome else 1 - mean[run]
        length[run] += 1
        mean[run] += (outcome - mean[run]) / (length[run] + 2)


@njit(fastmath={"reassoc", "contract"})
def _reweigh(
    weights: np.ndarray, kept: float, likelihood: np.ndarray, quantity: np.ndarray
) -> tuple[float, float]:
    total = moment = 0.0
    for run in range(len(weights)):
        weight = weights[run] * kept * likelihood[run]
        weights[run] = weight
        total += weight
        moment += weight * quantity[run]
    return total, moment
