"""Reports against the ideal observer: correlation, calibration and distortion."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special

from problearn.analysis.inference import over_subjects
from problearn.analysis.inputs import Unavailable, batches, mean_by, subject_index
from problearn.data.dataset import Dataset
from problearn.errors import InputError

CALIBRATION_BINS = 8
_MIN_REPORTS = 3
_MIN_VARIANCE = 1e-14
_MAX_ITERATIONS = 200


def _reported(
    dataset: Dataset, ideal_observer: np.ndarray | None
) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
    """For each batch: its size, and the subject, ideal estimate and report of reported trials."""
    if ideal_observer is None:
        raise Unavailable("The ideal observer needs the task's hazard, which is not known.")
    if len(ideal_observer) != len(dataset.estimate):
        raise InputError(
            f"The ideal observer has {len(ideal_observer)} estimates. "
            f"Give one for each of the dataset's {len(dataset.estimate)} trials."
        )
    for batch in batches(dataset):
        ideal, report = ideal_observer[batch.rows].astype(float), dataset.estimate[batch.rows]
        known = ~np.isnan(ideal + report)
        yield batch.size, batch.subject[known], ideal[known], report[known]


def _standardised(size: int, subject: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Values as z-scores within subjects; NaN for a subject whose values are few or constant."""
    centred = values - mean_by(subject, values, size)[subject]
    variance = mean_by(subject, centred**2, size)
    usable = (variance > _MIN_VARIANCE) & (np.bincount(subject, minlength=size) >= _MIN_REPORTS)
    return centred / np.sqrt(np.where(usable, variance, np.nan))[subject]


def accuracy(dataset: Dataset, ideal_observer: np.ndarray | None) -> pd.DataFrame:
    """Pearson's correlation between each subject's reports and the ideal observer.

    Parameters
    ----------
    ideal_observer : (trials,) array
        The ideal observer's estimates, as from `Run.ideal_observer`.

    Returns
    -------
    DataFrame
        A row a subject, with the column ``r``; NaN if the reports do not vary.
    """
    r = [
        mean_by(who, _standardised(size, who, ideal) * _standardised(size, who, report), size)
        for size, who, ideal, report in _reported(dataset, ideal_observer)
    ]
    return pd.DataFrame({"r": np.concatenate(r)}, subject_index(dataset))


def distorted(probability: np.ndarray, delta: float, gamma: float) -> np.ndarray:
    """The curve whose log odds are ``ln(delta) + gamma * logit(probability)``."""
    return special.expit(np.log(delta) + gamma * special.logit(probability))


def _fit_curves(
    size: int, subject: np.ndarray, ideal: np.ndarray, report: np.ndarray
) -> np.ndarray:
    """Each subject's (ln delta, gamma), by Gauss-Newton steps taken for all subjects at once."""
    odds = special.logit(np.clip(ideal, 1e-9, 1 - 1e-9))
    active = ~np.isnan(mean_by(subject, _standardised(size, subject, odds), size))
    best, step = np.tile([0.0, 1.0], (size, 1)), np.zeros((size, 2))
    lowest, converged = np.full(size, np.inf), np.zeros(size, bool)
    for _ in range(_MAX_ITERATIONS):
        if not (keep := active[subject]).all():
            subject, odds, report = subject[keep], odds[keep], report[keep]
        if not len(subject):
            break
        trial = best + step
        curve = special.expit(trial[subject, 0] + trial[subject, 1] * odds)
        miss, slope = report - curve, curve * (1 - curve)
        tilt = slope * odds
        loss, a, b, c, u, v = (
            np.bincount(subject, term, size)
            for term in (miss**2, slope**2, slope * tilt, tilt**2, slope * miss, tilt * miss)
        )
        better = active & (loss < lowest)
        best[better], lowest[better] = trial[better], loss[better]
        with np.errstate(all="ignore"):
            newton = np.column_stack([c * u - b * v, a * v - b * u]) / (a * c - b * b)[:, None]
        step = np.where(better[:, None], np.clip(newton, -1, 1), step / 2)
        converged |= active & (np.abs(step).max(axis=1) < 1e-7)
        active &= ~converged & ~np.isnan(step).any(axis=1)
    return np.where(converged[:, None], best, np.nan)


def distortion(dataset: Dataset, ideal_observer: np.ndarray | None) -> pd.DataFrame:
    """Fit each subject's reports as a distortion of the ideal observer, linear in log odds.

    The squared error is minimised in probability space, without bounds.

    Returns
    -------
    DataFrame
        A row a subject: the elevation ``delta`` and the slope ``gamma``, both 1 for no
        distortion. NaN where the reports do not determine a curve.
    """
    fits = np.vstack([_fit_curves(*part) for part in _reported(dataset, ideal_observer)])
    return pd.DataFrame({"delta": np.exp(fits[:, 0]), "gamma": fits[:, 1]}, subject_index(dataset))


def calibration(dataset: Dataset, ideal_observer: np.ndarray | None) -> pd.DataFrame:
    """The mean report in eight quantile bins of the ideal observer's estimate.

    Returns
    -------
    DataFrame
        A row for each bin that has reports: ``ideal`` and ``report``, both averaged within and
        then over ``subjects``; the report's ``sem``; and ``curve``, the distortion at the
        subjects' median ``delta`` and ``gamma``, which are the same on every row.
    """
    pooled = np.concatenate([ideal for _, _, ideal, _ in _reported(dataset, ideal_observer)])
    if not len(pooled):
        raise Unavailable("No trial has both a report and an ideal estimate.")
    bins = CALIBRATION_BINS
    edges = np.quantile(pooled, np.arange(1, bins) / bins, overwrite_input=True)
    ideals, reports = [], []
    for size, subject, ideal, report in _reported(dataset, ideal_observer):
        cell = subject * bins + np.searchsorted(edges, ideal)
        ideals.append(mean_by(cell, ideal, size * bins).reshape(size, bins))
        reports.append(mean_by(cell, report, size * bins).reshape(size, bins))
    table = over_subjects(pd.DataFrame(np.vstack(reports))).rename(columns={"mean": "report"})
    table["ideal"] = pd.DataFrame(np.vstack(ideals)).mean()
    table = table.loc[table["subjects"] > 0, ["ideal", "report", "sem", "subjects"]]
    delta, gamma = distortion(dataset, ideal_observer).median()
    curve = distorted(table["ideal"], delta, gamma)
    return table.assign(curve=curve, delta=delta, gamma=gamma).reset_index(drop=True)
