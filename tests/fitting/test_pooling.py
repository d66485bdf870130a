"""Pooling a model that reports one level, where the penalised fit is a weighted mean."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.stats import norm, t
from support import run

import problearn

SESSIONS, TRIALS, NOISE = 2, 400, 0.04
#: Forty subjects spread as a normal distribution, and one far from them.
LEVELS = np.r_[0.4 + 0.06 * norm.ppf((np.arange(40) + 0.5) / 40), 0.8]


class Level(problearn.Model):
    level = problearn.Parameter(0, 1)

    def update(self, outcome):
        return self.level


def noisy_reports(autocorrelation, rng):
    shocks = rng.normal(0, NOISE * np.sqrt(1 - autocorrelation**2), (len(LEVELS), SESSIONS, TRIALS))
    return (LEVELS[:, None, None] + lfilter([1], [1, -autocorrelation], shocks)).clip(0, 1)


def pooled_levels(reports, rng):
    subject, session, _ = np.indices(reports.shape).reshape(3, -1)
    frame = pd.DataFrame({"subject": subject + 1, "session": session + 1})
    frame = frame.assign(outcome=rng.integers(2, size=len(frame)), estimate=reports.ravel())
    (model,) = (result := run(frame, [Level], pooling="group", jobs=1)).models
    return result.fitted_values("data", model)[:, 0, 0]


@pytest.mark.parametrize("autocorrelation", [0, 0.7])
def test_a_subject_moves_by_their_squared_standard_error_times_the_slope_of_a_t_prior(
    autocorrelation,
):
    """So it is for any prior that is wide beside the standard error (Tweedie's formula)."""
    rng = np.random.default_rng(0)
    reports = noisy_reports(autocorrelation, rng)
    means = reports.mean(axis=(1, 2))
    inflation = (1 + autocorrelation) / (1 - autocorrelation)
    squared_errors = reports.var(axis=(1, 2)) * inflation / (SESSIONS * TRIALS)

    others = np.array([np.delete(means, subject) for subject in range(len(means))])
    group = t(3, others.mean(axis=1), others.std(axis=1, ddof=1))
    slopes = (group.logpdf(means + 1e-6) - group.logpdf(means - 1e-6)) / 2e-6
    moves = pooled_levels(reports, rng) - means
    np.testing.assert_allclose(moves, squared_errors * slopes, rtol=0.1, atol=1e-6)
