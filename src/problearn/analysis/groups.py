"""Comparing groups of subjects within a dataset."""

import numpy as np
import pandas as pd
from scipy import stats

from problearn.analysis.inference import RESAMPLES, holm
from problearn.analysis.inputs import Unavailable, dataset_of, ranked_errors, subject_index
from problearn.analysis.parameters import fitted_parameters
from problearn.runs.ranking import best_models
from problearn.runs.results import Run

_MAX_GROUPS = 50


def _groups(run: Run, dataset: str) -> pd.Series:
    data = dataset_of(run, dataset)
    if data.groups is None:
        raise Unavailable("The data have no group column.")
    groups = pd.Series(data.groups, subject_index(data), name="group")
    if (groups.value_counts() >= 2).sum() < 2:
        raise Unavailable("Comparing groups needs two groups of at least two subjects.")
    if groups.nunique() > _MAX_GROUPS:
        raise Unavailable(f"There are more than {_MAX_GROUPS} groups, too many to compare.")
    return groups


def group_parameters(run: Run, dataset: str) -> pd.DataFrame:
    """Test each free parameter for a difference between groups, by Kruskal-Wallis.

    Returns
    -------
    DataFrame
        A row for each ``model, parameter, group``, with its ``subjects`` and ``median``. The
        parameter's ``h, p, p_holm`` repeat on its rows; the correction covers all parameters.
    """
    groups = _groups(run, dataset)
    fits = fitted_parameters(run, dataset).join(groups, on="subject")
    # Fits at one bound differ only by where the search stopped, which must not be ranked.
    fits["level"] = fits["position"].where(fits["bound"] == "", fits["position"].round())
    keys, rows = ["model", "parameter"], []
    for (model, parameter), part in fits.groupby(keys, sort=False):
        samples = [levels.to_numpy() for _, levels in part.groupby("group")["level"]]
        testable = len(samples) > 1 and part["level"].nunique() > 1
        h, p = stats.kruskal(*samples) if testable else (np.nan, np.nan)
        rows.append({"model": model, "parameter": parameter, "h": h, "p": p})
    tests = pd.DataFrame(rows).assign(p_holm=lambda table: holm(table["p"]))
    medians = fits.groupby([*keys, "group"], sort=False)["value"].agg(
        subjects="count", median="median"
    )
    return medians.reset_index().merge(tests, on=keys)


def group_winners(run: Run, dataset: str) -> pd.DataFrame:
    """Count the subjects that each model fits best in each group, and test for a difference.

    The test permutes the groups and uses Pearson's chi-squared, as counts are often small.

    Returns
    -------
    DataFrame
        ``group, model, subjects_best, share``, for the models that are best for anyone, and the
        test's ``p``, which is the same on every row.
    """
    groups, errors = _groups(run, dataset), ranked_errors(run, dataset)
    best = best_models(errors, run.free_parameters).rename("model")
    counts = pd.crosstab(groups[best.index], best)
    if errors.shape[1] < 2 or len(counts) < 2:
        raise Unavailable("Comparing winners needs two models ranked in at least two groups.")
    observed = counts.to_numpy()
    p = 1.0
    if counts.shape[1] > 1:
        expected = stats.contingency.expected_freq(observed)
        permuted = stats.random_table(observed.sum(axis=1), observed.sum(axis=0)).rvs(
            RESAMPLES, method="boyett", random_state=np.random.default_rng(run.settings.seed)
        )
        chi2 = ((np.concatenate([[observed], permuted]) - expected) ** 2 / expected).sum((1, 2))
        p = float(np.mean(chi2 >= chi2[0] - 1e-9))
    table = counts.stack().rename("subjects_best").reset_index()
    sizes = table["group"].map(counts.sum(axis=1))
    return table.assign(share=table["subjects_best"] / sizes, p=p)
