"""Fitted parameters: where they lie, and how well the data pin them down."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from problearn.analysis.inputs import Unavailable, dataset_of
from problearn.models.parameter import Parameter
from problearn.runs.results import Run
from problearn.workflows.check_model import rank_correlation

# A fit within this share of the search range from a bound counts as at the bound.
AT_BOUND = 1e-3
_MIN_SUBJECTS = 4


def _free_parameters(
    run: Run, dataset: str, fits: pd.DataFrame
) -> Iterator[tuple[str, str, Parameter, pd.DataFrame]]:
    """Each model and free parameter, best model first, with its rows of `fits` that have values."""
    dataset_of(run, dataset)
    wanted = (fits["dataset"] == dataset) & fits["value"].notna()
    for model in run.leaderboard["model"][run.leaderboard["dataset"] == dataset]:
        rows = fits[wanted & (fits["model"] == model)]
        for name, parameter in run.models[model].parameters.items():
            if parameter.free:
                yield model, name, parameter, rows[rows["parameter"] == name]


def fitted_parameters(run: Run, dataset: str) -> pd.DataFrame:
    """Each subject's free parameters, from the fit to all of the subject's trials.

    Returns
    -------
    DataFrame
        ``model, parameter, subject, value``; the ``position`` on the search scale, from 0 at the
        lower bound to 1 at the upper; and ``bound``, which is "lower", "upper" or "".
    """
    tables = []
    whole = run.parameters[run.parameters["fold"] == 0]
    for _, _, parameter, rows in _free_parameters(run, dataset, whole):
        if len(rows):
            position = parameter.to_unit(rows["value"].to_numpy())
            bound = np.select(
                [position <= AT_BOUND, position >= 1 - AT_BOUND], ["lower", "upper"], ""
            )
            rows = rows[["model", "parameter", "subject", "value"]]
            tables.append(rows.assign(position=position, bound=bound))
    if not tables:
        raise Unavailable("No model has a fitted parameter.")
    return pd.concat(tables, ignore_index=True)


def _split_half(rows: pd.DataFrame) -> float:
    halves = rows.pivot(index="subject", columns="half", values="value").dropna()
    if halves.shape[1] < 2 or len(halves) < _MIN_SUBJECTS:
        return np.nan
    return rank_correlation(*halves.to_numpy().T)


def parameter_summary(run: Run, dataset: str) -> pd.DataFrame:
    """Each free parameter's distribution over subjects, spread over folds and reliability.

    Returns
    -------
    DataFrame
        ``model, parameter, subjects``; the quartiles ``q1, median, q3``; the numbers of subjects
        ``at_lower`` and ``at_upper``; ``fold_sd``, the median over subjects of the standard
        deviation over folds; ``split_half_r``, Spearman's correlation over subjects between fits
        to the odd and to the even folds; and ``reliability``, that correlation stepped up by the
        Spearman-Brown formula, or 0 if it is negative.
    """
    fits = fitted_parameters(run, dataset)
    keys = ["model", "parameter"]
    fits = fits.assign(at_lower=fits["bound"] == "lower", at_upper=fits["bound"] == "upper")
    grouped = fits.groupby(keys, sort=False)
    values = grouped["value"]
    table = pd.DataFrame(
        {
            "subjects": values.count(),
            "q1": values.quantile(0.25),
            "median": values.median(),
            "q3": values.quantile(0.75),
        }
    ).join(grouped[["at_lower", "at_upper"]].sum())
    spread = {
        (model, name): rows[rows["fold"] > 0].groupby("subject")["value"].std().median()
        for model, name, _, rows in _free_parameters(run, dataset, run.parameters)
    }
    agreement = {
        (model, name): _split_half(rows)
        for model, name, _, rows in _free_parameters(run, dataset, run.halves)
    }
    table = table.assign(fold_sd=pd.Series(spread), split_half_r=pd.Series(agreement))
    r = table["split_half_r"].clip(lower=0)
    return table.assign(reliability=2 * r / (1 + r)).reset_index()
