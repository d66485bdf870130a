"""Tests and intervals in which the subject is the unit of observation."""

import numpy as np
import pandas as pd
from scipy import special

from problearn.runs.effects.trimmed import ALPHA as ALPHA
from problearn.runs.effects.trimmed import holm as holm


def _critical_t(count: pd.Series) -> pd.Series:
    return special.stdtrit(count - 1.0, 1 - ALPHA / 2)


def over_subjects(values: pd.DataFrame) -> pd.DataFrame:
    """Summarise each column of a frame that has a row a subject, skipping NaN.

    Returns
    -------
    DataFrame
        A row for each column: ``subjects, mean, sem``, the 95% t interval ``low, high``, and the
        two-sided ``t, p`` against 0. A column of zeros has t = 0 and p = 1.
    """
    count, mean, sem = values.count(), values.mean(), values.sem()
    margin = sem * _critical_t(count)
    t = (mean / sem).mask((mean == 0) & (sem == 0), 0.0)
    return pd.DataFrame(
        {
            "subjects": count,
            "mean": mean,
            "sem": sem,
            "low": mean - margin,
            "high": mean + margin,
            "t": t,
            "p": 2 * special.stdtr(count - 1.0, -t.abs()),
        }
    )


def mean_intervals(values: pd.DataFrame, *, positive: bool = False) -> pd.DataFrame:
    """Each column's ``mean`` over subjects, with a 95% interval ``low, high`` that allows for skew.

    It is the t interval, widened on both sides by twice the skewness term of the t statistic's
    Edgeworth expansion. A few subjects understate a long tail, and may not show its side.

    Parameters
    ----------
    positive
        Form the interval for the logarithm of the mean, as suits squared errors.
    """
    count, mean = values.count(), values.mean()
    t = _critical_t(count)
    widening = values.skew().abs().fillna(0) * (2 * t**2 + 1) / (3 * np.sqrt(count))
    margin = values.sem() * (t + widening)
    if positive:
        factor = np.exp(margin / mean.mask(mean == 0, 1))
        return pd.DataFrame({"mean": mean, "low": mean / factor, "high": mean * factor})
    return pd.DataFrame({"mean": mean, "low": mean - margin, "high": mean + margin})


def ratio_intervals(parts: pd.DataFrame, whole: pd.Series) -> pd.DataFrame:
    """Each column's mean over that of `whole`, ``share``, with a paired interval ``low, high``."""
    share = parts.apply(pd.Series.mean) / whole.mean()
    # The delta method: to first order, the ratio's error is the mean of these.
    influence = (parts - np.outer(whole, share)) / whole.mean()
    ends = mean_intervals(influence)[["low", "high"]].add(share, axis=0)
    return pd.DataFrame({"share": share, **ends})
