"""Tests of whether some other model is better than each one. Subjects are the observations."""

from collections.abc import Iterator

import numpy as np
from scipy import special

_FLIPS_AT_ONCE, _SUBJECTS_FLIPPED_IN_FULL = 256, 13
FLIPS = 2**_SUBJECTS_FLIPPED_IN_FULL


def _flipped(subjects: int) -> Iterator[np.ndarray]:
    """Rows that mark the subjects whose signs flip: every choice, or a fixed random sample."""
    if subjects <= _SUBJECTS_FLIPPED_IN_FULL:
        choices = np.arange(2**subjects)[:, None] >> np.arange(subjects) & 1
        yield from np.split(choices, max(1, len(choices) // _FLIPS_AT_ONCE))
        return
    generator = np.random.default_rng(0)
    for first in range(0, FLIPS, _FLIPS_AT_ONCE):
        drawn = generator.integers(2, size=(_FLIPS_AT_ONCE, subjects), dtype=bool)
        if not first:
            drawn[0] = False  # the data as they are
        yield drawn


def p_by_flips(losses: np.ndarray) -> np.ndarray:
    """For each column, test its largest paired t against another by flipping subjects' signs."""
    losses = losses - losses.min(axis=1, keepdims=True)
    # A flip leaves a sum of squares as it is, so t rises with the sum over its root.
    roots = np.array([np.linalg.norm(losses - own[:, None], axis=0) for own in losses.T])
    roots[roots == 0] = np.inf

    def largest(flipped: np.ndarray) -> np.ndarray:
        sums = (1.0 - 2.0 * flipped) @ losses
        return ((sums[:, :, None] - sums[:, None, :]) / roots).max(axis=2)

    statistics = np.vstack([largest(flipped) for flipped in _flipped(len(losses))])
    return (statistics >= statistics[0] - 1e-9).mean(axis=0)


def p_allowing_for_skew(gaps: np.ndarray, unseen_skew: float = 0.0) -> np.ndarray:
    """One-sided t-tests of whether each column's mean is above 0.

    By the Edgeworth expansion, t has the quantile q - shift (2 q^2 + 1) where Student's has q.
    The population is taken to lean further toward low values than the sample, by `unseen_skew`.
    """
    count, centred = len(gaps), gaps - gaps.mean(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        sd = np.sqrt((centred**2).sum(axis=0) / (count - 1))
        skewness = count * ((centred / sd) ** 3).sum(axis=0) / ((count - 1) * (count - 2))
        shift = (skewness - unseen_skew) / (6 * np.sqrt(count))
        t = gaps.mean(axis=0) / sd * np.sqrt(count) + shift
        discriminant = 1 - 8 * shift * t
        q = np.where(discriminant < 0, t * np.inf, 2 * t / (1 + np.sqrt(discriminant)))
    return np.where(sd == 0, gaps[0] <= 0, special.stdtr(count - 1, -q))


def p_none_better(losses: np.ndarray, unseen_skew: float = 0.0) -> np.ndarray:
    """For each column of subjects' losses, the p-value of the hypothesis that no other is lower.

    Flipping signs assumes that differences are symmetric, and rejects too often a model that is a
    little worse for most subjects and much better for a few. So some one rival must also beat it
    by a test that allows for skew.
    """
    rivals = np.array([p_allowing_for_skew(own[:, None] - losses, unseen_skew) for own in losses.T])
    return np.fmax(p_by_flips(losses), rivals.min(axis=1))
