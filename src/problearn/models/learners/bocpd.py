from collections.abc import Mapping

import numpy as np
from numba import njit

from problearn.jit import cached_njit
from problearn.models.declaration import Parameter, SessionModel

# A run whose posterior falls this low is forgotten, oldest first, before it can underflow.
NEGLIGIBLE = 1e-100
ESTIMATE, RUN_LENGTH, EXPECTED_LOG, EVIDENCE = range(4)


class BOCPD(SessionModel):
    """Exact Bayesian inference over the time since the last change, with a uniform prior."""

    citation = "Adams & MacKay 2007"
    family = "bayesian"
    tracks_volatility = True
    vectorized = True
    after = ("run_length", "update_size")

    hazard = Parameter(1e-4, 0.9, log=True, meaning="chance of a change", plausible=(0.002, 0.2))

    def estimates(self, outcomes: np.ndarray) -> np.ndarray:
        return self.follow(outcomes, ESTIMATE)

    def latents(self, outcomes: np.ndarray) -> Mapping[str, np.ndarray]:
        size = self.follow(outcomes, EXPECTED_LOG) - np.log(self.follow(outcomes, EVIDENCE))
        return {"run_length": self.follow(outcomes, RUN_LENGTH), "update_size": size}

    def follow(self, outcomes: np.ndarray, wanted: int) -> np.ndarray:
        """The first run has the prior Beta(2 b, 2 (1 - b)), for a first belief b."""
        ones = np.cumsum(outcomes) + 2 * np.reshape(self.first_belief, (-1, 1))
        length = np.arange(1.0, len(outcomes) + 1)
        seen = np.where(outcomes, ones, length + 2 - ones)
        if wanted == EXPECTED_LOG:
            from scipy.special import digamma

            first_quantity = digamma(seen) - digamma(length + 2)
        else:
            first_quantity = ones / (length + 2) if wanted == ESTIMATE else length[None]
        return _filter(outcomes, self.hazard, wanted, (seen - 1) / (length + 1), first_quantity)


@cached_njit(nogil=True, error_model="numpy")
def _filter(
    outcomes: np.ndarray,
    hazards: np.ndarray,
    wanted: int,
    first_likelihood: np.ndarray,
    first_quantity: np.ndarray,
) -> np.ndarray:
    """The outcome's chance; or the posterior mean of the probability, of the run length, or of the
    log of the outcome's probability. It has shape (sets, trials).

    The first run's terms have a row for each set, or one for all.
    """
    trials, sets = len(outcomes), len(hazards)
    result = np.empty((sets, trials))
    # Indexed by the trial on which a run began. A set's posterior is its mass over its total.
    mass, total = np.ones((sets, trials)), np.ones(sets)
    mean, length, likelihood = np.full(trials, 0.5), np.zeros(trials), np.empty(trials)
    quantity = mean if wanted == ESTIMATE else length if wanted == RUN_LENGTH else np.empty(trials)
    harmonic = np.cumsum(1 / np.arange(1, trials + 2))
    oldest = np.zeros(sets, np.int64)
    for trial in range(trials):
        live = slice(oldest.min(), trial + 1)
        _observe(outcomes[trial], mean[live], length[live], likelihood[live])
        if wanted >= EXPECTED_LOG:
            for run in range(live.start, live.stop):
                alike = round(likelihood[run] * (length[run] + 1))
                quantity[run] = harmonic[alike - 1] - harmonic[int(length[run])]
        for index in range(sets):
            hazard, weights = hazards[index], mass[index]
            kept = (1 - hazard) / total[index] if trial else 1.0
            older = slice(max(oldest[index], 1), trial)
            weight, moment = _reweigh(weights[older], kept, likelihood[older], quantity[older])
            if not oldest[index]:
                weights[0] *= kept * first_likelihood[index % len(first_likelihood), trial]
                weight += weights[0]
                moment += weights[0] * first_quantity[index % len(first_quantity), trial]
            if trial:
                weights[trial] = hazard * 0.5
                weight += weights[trial]
                moment += weights[trial] * quantity[trial]
            total[index] = weight
            result[index, trial] = weight if wanted == EVIDENCE else moment / weight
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
