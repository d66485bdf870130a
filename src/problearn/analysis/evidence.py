"""Held-out log-likelihoods, scaled down for the autocorrelation of the residuals."""

import numpy as np
import pandas as pd

from problearn.analysis.inputs import Batch, batches, ranked_errors, subject_index
from problearn.benchmark.ranking import TIE_ABSOLUTE, best_models
from problearn.benchmark.results import Run

# Keeps the closed form of the variance inflation away from 0/0.
_MAX_AUTOCORRELATION = 1 - 1e-5


def _sample_sizes(batch: Batch, residuals: np.ndarray) -> np.ndarray:
    """Each subject's scored trials, lag-1 autocorrelation and effective number of trials."""
    scored = ~np.isnan(residuals)
    residual, session = residuals[scored], batch.session[scored]
    follows = session[1:] == session[:-1]
    earlier, later = residual[:-1][follows], residual[1:][follows]
    subject = batch.subject_of_session[session[1:][follows]]
    # Not centred: the likelihood assumes a mean of 0, so a lasting bias is dependence too.
    cross = np.bincount(subject, earlier * later, batch.size)
    power = np.bincount(subject, (earlier**2 + later**2) / 2, batch.size)
    correlation = np.divide(cross, power, out=np.zeros(batch.size), where=power > 0)

    # The variance of a sum of n unit AR(1) terms; sessions are independent.
    r = np.clip(correlation, 0, _MAX_AUTOCORRELATION)[batch.subject_of_session]
    n = np.bincount(session, minlength=len(r))
    variance = n * (1 + r) / (1 - r) - 2 * r * (1 - r**n) / (1 - r) ** 2
    trials = np.bincount(batch.subject_of_session, n, batch.size)
    with np.errstate(invalid="ignore"):
        effective = trials**2 / np.bincount(batch.subject_of_session, variance, batch.size)
    return np.column_stack([trials, correlation, effective])


def effective_trials(run: Run, dataset: str) -> pd.DataFrame:
    """How many independent trials each ranked subject's reports are worth.

    The autocorrelation is that of successive held-out residuals within sessions, under the
    subject's best model, whose residuals are the nearest thing to the subject's own noise.

    Returns
    -------
    DataFrame
        A row a subject: ``trials, autocorrelation, effective_trials``.
    """
    best = best_models(ranked_errors(run, dataset), run.free_parameters)
    data = run.datasets[dataset]
    chosen = best.reindex(subject_index(data))
    trials = np.diff(data.subject_trial_offsets)
    predictions = np.full(len(data.estimate), np.nan, np.float32)
    for model in best.unique():
        rows = np.repeat((chosen == model).to_numpy(), trials)
        np.copyto(predictions, run.predictions(dataset, model), where=rows)
    sizes = np.vstack([_sample_sizes(b, b.residuals(predictions)) for b in batches(data)])
    columns = ["trials", "autocorrelation", "effective_trials"]
    return pd.DataFrame(sizes, chosen.index, columns).loc[best.index]


def log_evidence(run: Run, dataset: str, sizes: pd.DataFrame | None = None) -> pd.DataFrame:
    """Held-out Gaussian log-likelihoods, with a row a subject and a column a model.

    Each fold's variance is its training MSE. A subject's log-likelihoods are all multiplied by
    the same factor, effective trials over scored trials.

    Parameters
    ----------
    sizes
        The result of `effective_trials`, if it is at hand.
    """
    errors = ranked_errors(run, dataset)
    if sizes is None:
        sizes = effective_trials(run, dataset)
    scores = run.scores[run.scores["dataset"] == dataset]
    variance = scores["train_mse"].clip(lower=TIE_ABSOLUTE)  # noise-free data fit exactly
    folds = -scores["n_test"] / 2 * (np.log(2 * np.pi * variance) + scores["test_mse"] / variance)
    totals = folds.groupby([scores["subject"], scores["model"]]).sum(skipna=False).unstack()
    return totals.reindex_like(errors).mul(sizes["effective_trials"] / sizes["trials"], axis=0)
