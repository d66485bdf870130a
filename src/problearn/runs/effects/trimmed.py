"""Trimmed means of groups of subjects, adjusted for covariates, and tests of their contrasts.

A fit that the data hardly constrain can land on a bound, far from all the others, and would
decide a plain mean. Without covariates this is Yuen's test, and without trimming Welch's.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

ALPHA = 0.05
#: The share of each group that is set aside at either end.
TRIM = 0.2
# With fewer left than this, the test finds too much.
_FEWEST_KEPT = 4
_ROUNDS, _ROUNDING = 50, 1e-9


class Estimate(NamedTuple):
    """With a 95% interval and a two-sided p, which are NaN if the subjects show no spread."""

    estimate: float
    low: float
    high: float
    p: float


def _cut(sizes: ArrayLike, trim: float) -> np.ndarray:
    """How many are set aside at either end of groups of these sizes."""
    spare = np.maximum(np.subtract(sizes, _FEWEST_KEPT), 0)
    return np.minimum(np.multiply(trim, sizes), spare / 2).astype(int)


def trimmed_mean(values: np.ndarray) -> float:
    """Of the values that are not NaN, as `TrimmedFit` has it without covariates."""
    known = np.sort(values[~np.isnan(values)])
    cut = _cut(len(known), TRIM)
    return known[cut : len(known) - cut].mean() if len(known) else np.nan


class TrimmedFit:
    """A level for each group, and then a slope for each covariate.

    Parameters
    ----------
    values : (subjects,)
    group : (subjects,)
        From 0, with at least two subjects in each.
    covariates : (subjects, covariates)
        Centred, and independent of each other and of the groups.
    """

    def __init__(
        self, values: np.ndarray, group: np.ndarray, covariates: np.ndarray, trim: float = TRIM
    ) -> None:
        self._group, self._sizes = group, np.bincount(group)
        self._cut = _cut(self._sizes, trim)
        self._kept = self._sizes - 2 * self._cut
        design = np.column_stack([np.eye(len(self._sizes))[group], covariates])
        self._solver = np.linalg.pinv(design)
        self._negligible = _ROUNDING * np.abs(values).max()
        self.coefficients = self._solver @ values
        for _ in range(_ROUNDS):
            centres, influence = self._trimmed(values - design @ self.coefficients)
            step = self._solver @ (centres + influence)
            self.coefficients += step
            if np.abs(design @ step).max() <= self._negligible:
                break
        # A subject draws the fit toward itself, so its residual understates its variance.
        unexplained = np.maximum(1 - (design * self._solver.T).sum(axis=1), _ROUNDING)
        self._freedom = self._kept - 1.0
        yuen = (self._kept / self._freedom * (1 - 1 / self._sizes))[group]
        self._variances = influence**2 * yuen / unexplained

    def _trimmed(self, residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each subject, its group's trimmed mean and its own influence on that."""
        centres, influence = np.empty((2, len(residuals)))
        for index, (cut, kept) in enumerate(zip(self._cut, self._kept)):
            own = self._group == index
            middle = np.sort(residuals[own])[cut : cut + kept]
            winsorised = np.clip(residuals[own], middle[0], middle[-1])
            centres[own] = middle.mean()
            influence[own] = (winsorised - winsorised.mean()) * len(winsorised) / kept
        return centres, influence

    def contrast(self, weights: np.ndarray) -> Estimate:
        """A weighted sum of the coefficients, with Satterthwaite's degrees of freedom."""
        estimate, shares = float(weights @ self.coefficients), (weights @ self._solver) ** 2
        parts = np.bincount(self._group, shares * self._variances)
        if (error := np.sqrt(parts.sum())) <= self._negligible * np.sqrt(shares.sum()):
            return Estimate(estimate, np.nan, np.nan, np.nan)
        # A skewed covariate leaves its slope to a few subjects.
        totals, squares = (np.bincount(self._group, shares**power) for power in (1, 2))
        used = squares > 0
        freedom = totals[used] ** 2 / squares[used] * (self._freedom / self._sizes)[used]
        freedom = parts.sum() ** 2 / (parts[used] ** 2 / freedom).sum()
        margin = error * special.stdtrit(freedom, 1 - ALPHA / 2)
        p = 2 * special.stdtr(freedom, -abs(estimate) / error)
        return Estimate(estimate, estimate - margin, estimate + margin, p)


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's step-down correction. A NaN is a test that was not made, and does not count."""
    p = np.asarray(p_values, dtype=float)
    made = np.count_nonzero(~np.isnan(p))
    order = np.argsort(p)[:made]
    corrected = np.full_like(p, np.nan)
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(made, 0, -1))
    return np.minimum(corrected, 1)
