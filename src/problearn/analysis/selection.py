"""Random-effects Bayesian model selection (Stephan et al. 2009; Rigoux et al. 2014)."""

import numpy as np
import pandas as pd
from scipy import special, stats

from problearn.analysis.inputs import Unavailable

_MAX_ITERATIONS = 1000


def _dirichlet_counts(likelihood: np.ndarray) -> np.ndarray:
    """The variational posterior over the models' frequencies, from a flat Dirichlet prior.

    The published update moves about one subject a step between models that are nearly equal, so
    Newton's method finds its fixed point instead.
    """
    subjects, models = likelihood.shape
    counts = np.full(models, 1 + subjects / models)
    for _ in range(_MAX_ITERATIONS):
        posterior = likelihood * np.exp(special.digamma(counts))
        posterior /= posterior.sum(axis=1, keepdims=True)
        change = 1 + posterior.sum(axis=0) - counts
        if np.abs(change / counts).max() < 1e-12:
            break
        # This is the Jacobian at the fixed point. Elsewhere, unlike the Jacobian, it is invertible.
        trigamma = special.polygamma(1, counts)
        slopes = np.diag(1 - (counts - 1) * trigamma) + posterior.T @ posterior * trigamma
        step = np.linalg.solve(slopes, change)
        counts += step / max(1, 2 * np.abs(step / counts).max())
    return counts


def _exceedance(counts: np.ndarray) -> np.ndarray:
    """The chance that each frequency is the largest.

    Dirichlet frequencies are normalised gamma variables, so this is an integral in one dimension.
    """
    ends = stats.gamma.ppf([1e-14, 1 - 1e-14], counts.max())
    x = np.geomspace(ends[0], ends[1], 1000)[:, None]
    below = np.maximum(special.gammainc(counts, x), np.finfo(float).tiny)
    density = x * stats.gamma.pdf(x, counts) * (below.prod(axis=1, keepdims=True) / below)
    return density.sum(axis=0) / density.sum()


def _omnibus_risk(likelihood: np.ndarray, counts: np.ndarray) -> float:
    """The posterior probability that all the models are equally frequent."""
    log_frequency = special.digamma(counts) - special.digamma(counts.sum())
    free_energy = (
        np.log(likelihood @ np.exp(log_frequency)).sum()
        + special.gammaln(len(counts))
        + stats.dirichlet.entropy(counts)
    )
    return float(special.expit(np.log(likelihood.mean(axis=1)).sum() - free_energy))


def model_selection(evidence: pd.DataFrame) -> pd.DataFrame:
    """Estimate how frequent each model is in the population, by variational Bayes.

    Parameters
    ----------
    evidence
        Log evidence with a row a subject and a column a model, as from `log_evidence`.
        Subjects with a missing entry are left out.

    Returns
    -------
    DataFrame
        A row a model: ``model, expected_frequency, exceedance, protected_exceedance``, and
        ``omnibus_risk``, which is the same on every row.

    Examples
    --------
    >>> equal = pd.DataFrame(0.0, range(3), ["a", "b", "c", "d"])
    >>> model_selection(equal)["protected_exceedance"].round(6).tolist()
    [0.25, 0.25, 0.25, 0.25]
    """
    table = evidence.dropna().to_numpy(float)
    if min(table.shape) < 2:
        raise Unavailable("Model selection needs at least two subjects and two models.")
    likelihood = special.softmax(table, axis=1)
    counts = _dirichlet_counts(likelihood)
    exceedance, risk = _exceedance(counts), _omnibus_risk(likelihood, counts)
    return pd.DataFrame(
        {
            "model": evidence.columns,
            "expected_frequency": counts / counts.sum(),
            "exceedance": exceedance,
            "protected_exceedance": (1 - risk) * exceedance + risk / len(counts),
            "omnibus_risk": risk,
        }
    )
