"""Small functions that the models' equations share."""

import math


def sigmoid(log_odds: float) -> float:
    """The probability with these log odds."""
    # math.exp raises an error beyond 709, where the answer is 0 anyway.
    return 1 / (1 + math.exp(min(-log_odds, 700.0)))


def logit(probability: float) -> float:
    """The log odds of a probability."""
    return math.log(probability / (1 - probability))


def clip(value: float, low: float, high: float) -> float:
    """The nearest number to `value` from `low` to `high`. NaN stays NaN."""
    return min(max(value, low), high)


def distorted(belief: float, gamma: float, delta: float) -> float:
    """The belief with its log odds multiplied by `gamma`, and then its odds by `delta`."""
    return sigmoid(gamma * finite_logit(belief) + math.log(delta))


def finite_logit(belief: float) -> float:
    """The log odds of a belief that is kept a millionth away from certainty."""
    return logit(clip(belief, 1e-6, 1 - 1e-6))


def observed_rate(log_odds: float, latent_rate: float, outcome: float, margin: float = 0) -> float:
    """The change in the estimate over its error, for a learner that steps in log odds.

    The step is `latent_rate` times an error whose size is kept `margin` away from 0 and 1.
    """
    towards = log_odds if outcome else -log_odds
    step = latent_rate * clip(sigmoid(-towards), margin, 1 - margin)
    # Equal to (s(m + step) - s(m)) / (1 - s(m)), without subtracting saturated estimates.
    return -math.expm1(-step) * sigmoid(towards + step)
