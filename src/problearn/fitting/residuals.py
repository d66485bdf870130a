"""How large and how persistent each subject's residuals are."""

from typing import NamedTuple

import numpy as np

from problearn.data.dataset import Dataset

# Keeps the closed form of the variance inflation away from 0/0.
_MAX_AUTOCORRELATION = 1 - 1e-5
_BATCH_TRIALS = 1_000_000


class Noise(NamedTuple):
    """An entry for each subject.

    Attributes
    ----------
    trials
        How many reports were scored.
    autocorrelation
        Between successive scored residuals within streams.
    effective_trials
        How many independent reports they are worth, if the residuals are AR(1).
    """

    trials: np.ndarray
    autocorrelation: np.ndarray
    effective_trials: np.ndarray


def residual_noise(dataset: Dataset, predictions: np.ndarray) -> Noise:
    """Describe the reports' departures from a prediction for each trial."""
    batches = dataset.batches(_BATCH_TRIALS)
    parts = [_noise(dataset.select(subjects), predictions[trials]) for subjects, trials in batches]
    return Noise(*np.hstack(parts))


def _noise(dataset: Dataset, predictions: np.ndarray) -> np.ndarray:
    dataset, order = dataset.streams
    size, predictions = len(dataset.subjects), predictions[order]
    subject_of_session = np.repeat(np.arange(size), np.diff(dataset.subject_offsets))
    residuals = dataset.estimate - predictions
    scored = ~np.isnan(residuals)
    residual, session = residuals[scored], dataset.session_of_trial()[scored]
    follows = session[1:] == session[:-1]
    earlier, later = residual[:-1][follows], residual[1:][follows]
    subject = subject_of_session[session[1:][follows]]
    # Not centred: the models' errors are taken about 0, so a lasting bias is dependence too.
    cross = np.bincount(subject, earlier * later, size)
    power = np.bincount(subject, (earlier**2 + later**2) / 2, size)
    correlation = np.divide(cross, power, out=np.zeros(size), where=power > 0)

    # The variance of a sum of n unit AR(1) terms; sessions are independent.
    r = np.clip(correlation, 0, _MAX_AUTOCORRELATION)[subject_of_session]
    n = np.bincount(session, minlength=len(r))
    variance = n * (1 + r) / (1 - r) - 2 * r * (1 - r**n) / (1 - r) ** 2
    trials = np.bincount(subject_of_session, n, size)
    with np.errstate(invalid="ignore"):
        effective = trials**2 / np.bincount(subject_of_session, variance, size)
    return np.array([trials, correlation, effective])
