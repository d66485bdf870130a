"""Comparing groups of subjects within a dataset."""

import numpy as np
import pandas as pd
from scipy import stats

from problearn.analysis.inference import holm
from problearn.analysis.inputs import (
    Unavailable,
    dataset_of,
    leading_score,
    ranked_errors,
    subject_index,
)
from problearn.analysis.parameters import KEYS, fitted_parameters
from problearn.runs.ranking import best_models
from problearn.runs.results import Run

PERMUTATIONS = 5000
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


def grouped_fits(run: Run, dataset: str) -> pd.DataFrame:
    """The fits that groups are compared on: `fitted_parameters`, with each subject's ``group``.

    They are by likelihood, because least squares credits a slow hand to the learner, and
    unpooled, because pooling spreads a difference in one parameter to the others.
    """
    groups = _groups(run, dataset)
    return fitted_parameters(run, dataset, "likelihood", unpooled=True).join(groups, on="subject")


def group_medians(fits: pd.DataFrame) -> pd.DataFrame:
    """Each group's ``subjects`` and ``median``, for a frame like that of `grouped_fits`."""
    values = fits.groupby([*KEYS, "group"], sort=False)["value"]
    return values.agg(subjects="count", median="median").reset_index()


def group_tests(fits: pd.DataFrame) -> pd.DataFrame:
    """`group_parameters` of a frame like that of `grouped_fits`."""
    # Fits at one bound differ only by where the search stopped, which must not be ranked.
    fits = fits.assign(level=fits["position"].where(fits["bound"] == "", fits["position"].round()))
    rows = []
    for key, part in fits.groupby(KEYS, sort=False):
        samples = [levels.to_numpy() for _, levels in part.groupby("group")["level"]]
        testable = len(samples) > 1 and part["level"].nunique() > 1
        rows.append((*key, *(stats.kruskal(*samples) if testable else (np.nan, np.nan))))
    tests = pd.DataFrame(rows, columns=[*KEYS, "h", "p"])
    tests["p_holm"] = tests.groupby("model")["p"].transform(holm)
    return group_medians(fits).merge(tests, on=KEYS)


def group_parameters(run: Run, dataset: str) -> pd.DataFrame:
    """Test each parameter of the unpooled likelihood fits for a difference between groups.

    Returns
    -------
    DataFrame
        A row for each ``model, parameter, condition, group``, with its ``subjects`` and
        ``median``. The Kruskal-Wallis test's ``h, p, p_holm`` repeat on a parameter's rows. The
        correction covers one model's parameters, its response's included.
    """
    return group_tests(grouped_fits(run, dataset))


def group_winners(run: Run, dataset: str, score: str | None = None) -> pd.DataFrame:
    """Count the subjects that each model fits best in each group, and test for a difference.

    The test permutes the groups and uses Pearson's chi-squared, as counts are often small.

    Parameters
    ----------
    score
        By default "likelihood", or "mse" if the dataset has no likelihood fits.

    Returns
    -------
    DataFrame
        ``group, model, subjects_best, share``, for the models that are best for anyone, and the
        test's ``p``, which is the same on every row.
    """
    score = score or leading_score(run, dataset)
    groups, errors = _groups(run, dataset), ranked_errors(run, dataset, score)
    best = best_models(errors, run.fits(score, dataset).free_parameters).rename("model")
    counts = pd.crosstab(groups[best.index], best)
    if errors.shape[1] < 2 or len(counts) < 2:
        raise Unavailable("Comparing winners needs two models ranked in at least two groups.")
    observed = counts.to_numpy()
    p = 1.0
    if counts.shape[1] > 1:
        expected = stats.contingency.expected_freq(observed)
        permuted = stats.random_table(observed.sum(axis=1), observed.sum(axis=0)).rvs(
            PERMUTATIONS, method="boyett", random_state=np.random.default_rng(run.settings.seed)
        )
        chi2 = ((np.concatenate([[observed], permuted]) - expected) ** 2 / expected).sum((1, 2))
        p = float(np.mean(chi2 >= chi2[0] - 1e-9))
    table = counts.stack().rename("subjects_best").reset_index()
    sizes = table["group"].map(counts.sum(axis=1))
    return table.assign(share=table["subjects_best"] / sizes, p=p)
