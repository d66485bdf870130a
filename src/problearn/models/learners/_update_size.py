"""The size of a Bayesian update: the KL divergence of the posterior from the prior, in nats."""

import math
from collections.abc import Sequence

# An export must never be what makes a trajectory invalid.
_SMALLEST = 1e-300


def _log(value: float) -> float:
    return math.log(max(value, _SMALLEST))


def _digamma(value: float) -> float:
    """Good to 1e-10 from 1 upwards, in arithmetic that compiles."""
    far = value + 8
    square = 1 / (far * far)
    tail = square * (1 / 12 - square * (1 / 120 - square * (1 / 252 - square / 240)))
    return math.log(far) - 0.5 / far - tail - sum(1 / (value + step) for step in range(8))


def kl_on_points(prior: Sequence[float], likelihoods: Sequence[float]) -> float:
    """For Bayes' rule on a few hypotheses."""
    joint = [weight * likelihood for weight, likelihood in zip(prior, likelihoods)]
    evidence = max(sum(joint), _SMALLEST)
    expected_log = sum(mass * _log(each) for mass, each in zip(joint, likelihoods)) / evidence
    return expected_log - _log(evidence)


def kl_of_normal(variance_ratio: float, squared_shift: float) -> float:
    """Given the posterior variance, and the squared move of the mean, over the prior variance."""
    return (variance_ratio - 1 - _log(variance_ratio) + squared_shift) / 2


def kl_of_beta(expected: float, count: float) -> float:
    """For a Beta worth `count` trials, which gave the outcome that came the chance `expected`."""
    return _digamma(expected * count + 1) - _digamma(count + 1) - _log(expected)


def kl_of_mixture(
    prior: Sequence[float], posterior: Sequence[float], sizes: Sequence[float]
) -> float:
    """Given the components' weights before and after, and the size of each one's own update."""
    return sum(
        after * (_log(after) - _log(before) + size)
        for before, after, size in zip(prior, posterior, sizes)
    )
