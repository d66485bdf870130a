"""Each subject's evidence for each model, from the held-out scores."""

import numpy as np
import pandas as pd

from problearn.analysis.inputs import leading_score, ranked_errors, subject_index
from problearn.fitting.residuals import residual_noise
from problearn.runs.ranking import best_models, on_test_scale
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
    streams, order = data.streams
    noise = residual_noise(streams, predictions[order])
    return pd.DataFrame(noise._asdict(), chosen.index).loc[best.index]


def log_evidence(
    run: Run, dataset: str, sizes: pd.DataFrame | None = None, *, score: str | None = None
) -> pd.DataFrame:
    """Held-out log-likelihoods, with a row a subject and a column a model.

    Within a subject they are in the order of the score itself. For least squares they are
    Gaussian, with the held-out MSE as the variance, over the subject's `effective_trials`.

    Parameters
    ----------
    sizes
        The result of `effective_trials`, if it is at hand.
    score
        By default "likelihood", or "mse" if the dataset has no likelihood fits.
    """
    score = score or leading_score(run, dataset)
    errors = ranked_errors(run, dataset, score)
    if score == "mse":
        trials = (effective_trials(run, dataset) if sizes is None else sizes)["effective_trials"]
        losses = (on_test_scale(errors, score) + np.log(2 * np.pi) + 1) / 2
    else:
        folds = run.likelihood
        own = folds[(folds["dataset"] == dataset) & (folds["model"] == errors.columns[0])]
        trials, losses = own.groupby("subject")["n_test"].sum(), errors
    return -losses.mul(trials[errors.index], axis=0)
