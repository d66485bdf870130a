"""Tests and intervals in which the subject is the unit of observation."""

import numpy as np
import pandas as pd
from scipy import stats

ALPHA = 0.05
RESAMPLES = 5000


def over_subjects(values: pd.DataFrame) -> pd.DataFrame:
    """Summarise each column of a frame that has a row a subject, skipping NaN.

    Returns
    -------
    DataFrame
        A row for each column: ``subjects, mean, sem``, the 95% t interval ``low, high``, and the
        two-sided ``t, p`` against 0. A column of zeros has t = 0 and p = 1.
    """
    count, mean, sem = values.count(), values.mean(), values.sem()
    margin = sem * stats.t.isf(ALPHA / 2, count - 1)
    t = (mean / sem).mask((mean == 0) & (sem == 0), 0.0)
    return pd.DataFrame(
        {
            "subjects": count,
            "mean": mean,
            "sem": sem,
            "low": mean - margin,
            "high": mean + margin,
            "t": t,
            "p": 2 * stats.t.sf(t.abs(), count - 1),
        }
    )


def holm(p_values: np.ndarray | pd.Series) -> np.ndarray:
    """Holm's step-down correction. A NaN is a test that was not made, and does not count."""
    p = np.asarray(p_values, dtype=float)
    made = np.count_nonzero(~np.isnan(p))
    order = np.argsort(p)[:made]
    corrected = np.full_like(p, np.nan)
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(made, 0, -1))
    return np.minimum(corrected, 1)


def bootstrap_intervals(values: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """95% percentile intervals, ``low, high``, for each column's mean over resampled subjects."""
    count, table = len(values), values.to_numpy()
    if count < 2:
        return pd.DataFrame(np.nan, values.columns, ["low", "high"])
    generator = np.random.default_rng(seed)
    # Weighting by how often a subject is drawn avoids a copy of the table for each resample.
    means = [
        np.bincount(generator.integers(count, size=count), minlength=count) @ table / count
        for _ in range(RESAMPLES)
    ]
    ends = np.quantile(means, [ALPHA / 2, 1 - ALPHA / 2], axis=0)
    return pd.DataFrame(ends.T, values.columns, ["low", "high"])
