"""Held-out log-likelihoods, scaled down for the autocorrelation of the residuals."""

import numpy as np
import pandas as pd

from problearn.analysis.inputs import ranked_errors, subject_index
from problearn.fitting.residuals import residual_noise
from problearn.runs.ranking import TIE_ABSOLUTE, best_models
from problearn.runs.results import Run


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
    return pd.DataFrame(residual_noise(data, predictions)._asdict(), chosen.index).loc[best.index]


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
