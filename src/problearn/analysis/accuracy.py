"""Reports against the ideal observer: correlation, calibration and distortion."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import optimize, special

from problearn.analysis.inference import over_subjects
from problearn.analysis.inputs import Unavailable, batches, mean_by, ratings_of, subject_index
from problearn.data.dataset import Dataset
from problearn.errors import InputError

CALIBRATION_BINS = 8
_MIN_REPORTS = 3
_MIN_VARIANCE = 1e-14
# A curve that moves less than this with its parameters has run off to a step or to 0 or 1.
_MIN_SENSITIVITY = 1e-6


def _reported(
    dataset: Dataset, ideal_observer: np.ndarray | None
) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
    """For each batch: its size, and the subject, ideal estimate and report of reported trials."""
    ratings_of(dataset)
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


def _fit_curve(ideal: np.ndarray, report: np.ndarray) -> np.ndarray:
    """One subject's (ln delta, gamma)."""
    odds = special.logit(np.clip(ideal, 1e-9, 1 - 1e-9))
    if len(odds) < _MIN_REPORTS or odds.var() <= _MIN_VARIANCE:
        return np.full(2, np.nan)
    terms = np.column_stack([np.ones_like(odds), odds])

    def slopes(weights: np.ndarray) -> np.ndarray:
        curve = special.expit(terms @ weights)
        return terms * (curve * (1 - curve))[:, None]

    fit = optimize.least_squares(
        lambda weights: special.expit(terms @ weights) - report,
        [0.0, 1.0],
        slopes,
        method="lm",
        ftol=1e-14,
    )
    determined = fit.success and np.linalg.matrix_rank(fit.jac, _MIN_SENSITIVITY) == 2
    return fit.x if determined else np.full(2, np.nan)


def distortion(dataset: Dataset, ideal_observer: np.ndarray | None) -> pd.DataFrame:
    """Fit each subject's reports as a distortion of the ideal observer, linear in log odds.

    The squared error is minimised in probability space, without bounds.

    Returns
    -------
    DataFrame
        A row a subject: the elevation ``delta`` and the slope ``gamma``, both 1 for no
        distortion. NaN where the reports do not determine a curve.
    """
    curves: list[np.ndarray] = []
    for size, subject, ideal, report in _reported(dataset, ideal_observer):
        firsts = np.searchsorted(subject, np.arange(1, size))
        curves += map(_fit_curve, np.split(ideal, firsts), np.split(report, firsts))
    fits = np.array(curves)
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
