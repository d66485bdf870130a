"""A run's effects on parameters, and what it gains by letting a parameter vary."""

from pathlib import Path

import numpy as np
import pandas as pd

from problearn.data.dataset import Dataset
from problearn.runs.effects.contrasts import COLUMNS, DETAILS, parameter_effects
from problearn.runs.effects.trimmed import Estimate, TrimmedFit
from problearn.runs.loading import as_run
from problearn.runs.ranking import levelled, subject_errors
from problearn.runs.results import Run

EFFECT_COLUMNS = ["dataset", "model", *COLUMNS]
GAIN_COLUMNS = [
    *("dataset", "model", "subjects", "cv_loss", "shared_cv_loss"),
    *("gain", "low", "high", "p", "subjects_better"),
]


def groups_of(data: Dataset) -> pd.Series | None:
    """Each subject's group, if there are groups."""
    return None if data.groups is None else pd.Series(data.groups, data.subjects)


def covariates_of(data: Dataset) -> pd.DataFrame:
    """A row a subject and a column a covariate."""
    first = data.subject_trial_offsets[:-1]
    columns = {name: data.columns[name][first] for name in data.covariates}
    return pd.DataFrame(columns, data.subjects)


def conditions_of(data: Dataset) -> tuple[str, ...]:
    """The conditions, in the order of their first trials."""
    labels = data.labels("condition")
    return labels.compacted().names if labels else ()


def can_show_effects(run: Run, dataset: str) -> bool:
    """Whether the dataset has likelihood fits, and groups, covariates or a varied parameter."""
    data, models = run.datasets[dataset], run.fits("likelihood", dataset).models.values()
    return any(data.groups is not None or data.covariates or model.varied for model in models)


def dataset_effects(run: Run, dataset: str) -> pd.DataFrame:
    """One dataset's rows of `effects`, with their `DETAILS`."""
    data, fits, tables = run.datasets[dataset], run.unpooled_likelihood_parameters, []
    if can_show_effects(run, dataset):
        design = groups_of(data), covariates_of(data), conditions_of(data)
        for model, values in fits[fits["dataset"] == dataset].groupby("model", sort=False):
            inert = run.inert.get(("likelihood", dataset, model), ())
            declared = run.fits("likelihood", dataset).models[model].parameters
            acting = {name: each for name, each in declared.items() if name not in inert}
            table = parameter_effects(values, acting, *design)
            tables.append(table.assign(dataset=dataset, model=model))
    columns = [*EFFECT_COLUMNS, *DETAILS]
    return _stacked(tables, columns)


def _stacked(tables: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    tables = [table[columns] for table in tables if len(table)]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=columns)


def effects(run: Run | str | Path) -> pd.DataFrame:
    """How groups, conditions and covariates bear on each parameter. This is ``effects.csv``.

    Subjects' unpooled likelihood fits are compared by 20% trimmed means, without assuming equal
    variances, and conditions within subjects. Covariates are adjusted for.

    Returns
    -------
    DataFrame
        ``dataset, model, parameter``; the ``effect``, which is "group", "condition",
        "group:condition" or a covariate's name; the ``contrast``; its ``estimate``, with the 95%
        interval ``low, high``; ``p``; and ``p_holm``, corrected over one model's rows. A contrast
        that begins with "log" is of natural logarithms, so that its exponential is a ratio. An
        interaction, "b - a : y - x", is y - x in group b, less y - x in group a. If the fits do not
        differ between subjects there is no interval and no p.
    """
    run = as_run(run)
    return _stacked([dataset_effects(run, name) for name in run.datasets], EFFECT_COLUMNS)


def varying_gain(run: Run | str | Path) -> pd.DataFrame:
    """Whether a value for each condition predicts held-out responses better: ``varying_gain.csv``.

    The comparison is with a fit whose conditions share the parameters that ``vary`` named. The
    rest of the response may differ between conditions in both.

    Returns
    -------
    DataFrame
        ``dataset, model``; the ``subjects`` with both fits; ``cv_loss`` and ``shared_cv_loss``;
        their difference, the ``gain`` in nats a response, with the 95% interval ``low, high`` and
        two-sided ``p`` of a paired t-test; and the number of ``subjects_better``.
    """
    run, rows = as_run(run), []
    for dataset, folds in run.shared_likelihood.groupby("dataset", sort=False):
        varied = run.subject_errors(dataset, "likelihood")
        for model, shared in subject_errors(folds, "likelihood").items():
            both = levelled(pd.DataFrame({"varied": varied[model], "shared": shared}).dropna())
            gains, result = (both["shared"] - both["varied"]).to_numpy(), Estimate(*[np.nan] * 4)
            if (count := len(gains)) > 1:
                fit = TrimmedFit(gains, np.zeros(count, np.int64), np.empty((count, 0)), trim=0)
                result = fit.contrast(np.ones(1))
            means = *both.mean(), both["shared"].mean() - both["varied"].mean()
            rows.append((dataset, model, count, *means, *result[1:], int((gains > 0).sum())))
    return pd.DataFrame(rows, columns=GAIN_COLUMNS)
