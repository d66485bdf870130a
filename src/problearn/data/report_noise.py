"""Noise in simulated reports."""

from itertools import pairwise

import numpy as np

from problearn.errors import InputError


def add_report_noise(
    values: np.ndarray,
    session_offsets: np.ndarray,
    sd: float,
    autocorrelation: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Add stationary AR(1) Gaussian noise that starts afresh in each session.

    Parameters
    ----------
    values : (trials,) float64
        Noise-free reports. NaN stays NaN.
    session_offsets : (sessions + 1,) int64
        Where each session starts among the trials.
    sd
        The noise's standard deviation on every trial, before clipping.
    autocorrelation
        The correlation between the noise on successive trials, from -1 to 1.
    rng
        Gives one normal draw a trial.

    Returns
    -------
    (trials,) float64
        A new array within [0, 1], whose expectation is `values`.
    """
    if not 0 <= sd < np.inf:
        raise InputError(f"The noise is {sd}. Give a standard deviation of 0 or more.")
    if not -1 <= autocorrelation <= 1:
        raise InputError(f"The autocorrelation is {autocorrelation}. Give a number from -1 to 1.")
    noise = sd * rng.standard_normal(len(values))
    if sd and autocorrelation:
        from scipy.signal import lfilter

        innovation_scale = np.sqrt(1 - autocorrelation**2)
        for start, stop in pairwise(session_offsets):
            noise[start + 1 : stop] *= innovation_scale
            noise[start:stop] = lfilter([1.0], [1.0, -autocorrelation], noise[start:stop])
    # Clipping on one side only would pull the mean report inward. Flexible models fit that pull,
    # and so beat the model that made the reports.
    room = np.maximum(np.minimum(values, 1 - values), 0)
    return np.clip(values + np.clip(noise, -room, room), 0, 1)
