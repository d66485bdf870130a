"""Fitted parameters: where they lie, and how well the data pin them down."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from problearn.analysis.inputs import Unavailable, fits_of
from problearn.models.parameter import Parameter
from problearn.runs.results import Run
from problearn.workflows.check_model import rank_correlation

# A fit within this share of the search range from a bound counts as at the bound.
AT_BOUND = 1e-3
#: What sets one fitted quantity apart. The condition is empty unless the parameter is varied.
KEYS = ["model", "parameter", "condition"]
_MIN_SUBJECTS = 4


def _free_parameters(
    run: Run, dataset: str, score: str, values: pd.DataFrame
) -> Iterator[tuple[tuple[str, str, str], Parameter, pd.DataFrame]]:
    """Each free parameter's `KEYS`, best model first, with its rows of `values` that are known."""
    models = fits_of(run, dataset, score).models
    values = values[(values["dataset"] == dataset) & values["value"].notna()]
    if "condition" not in values:
        values = values.assign(condition="")
    for model in run.board(dataset, score)["model"]:
        own = values[values["model"] == model]
        for name, parameter in models[model].parameters.items():
            if parameter.free:
                for condition, rows in own[own["parameter"] == name].groupby("condition"):
                    yield (model, name, condition), parameter, rows


def fitted_parameters(
    run: Run, dataset: str, score: str = "mse", *, unpooled: bool = False
) -> pd.DataFrame:
    """Each subject's free parameters, from the fit to all of the subject's trials.

    Parameters
    ----------
    unpooled
        Give the likelihood's fits as they are before any pooling.

    Returns
    -------
    DataFrame
        ``model, parameter, condition, subject, value``; the ``position`` on the search scale, from
        0 at the lower bound to 1 at the upper; ``bound``, which is "lower", "upper" or ""; and
        ``part``, which is "learner" or "response".
    """
    fits, tables = fits_of(run, dataset, score), []
    if unpooled and score != "likelihood":
        raise Unavailable('Unpooled fits are kept only for score="likelihood".')
    values = run.unpooled_likelihood_parameters if unpooled else fits.parameters
    whole = values[values["fold"] == 0]
    for (model, name, _), parameter, rows in _free_parameters(run, dataset, score, whole):
        position = parameter.to_unit(rows["value"].to_numpy())
        bound = np.select([position <= AT_BOUND, position >= 1 - AT_BOUND], ["lower", "upper"], "")
        part = "response" if name in fits.models[model].response_parameters else "learner"
        rows = rows[[*KEYS, "subject", "value"]]
        tables.append(rows.assign(position=position, bound=bound, part=part))
    if not tables:
        raise Unavailable("No model has a fitted parameter.")
    return pd.concat(tables, ignore_index=True)


def _split_half(rows: pd.DataFrame) -> float:
    halves = rows.pivot(index="subject", columns="half", values="value").dropna()
    if halves.shape[1] < 2 or len(halves) < _MIN_SUBJECTS:
        return np.nan
    return rank_correlation(*halves.to_numpy().T)


def parameter_summary(run: Run, dataset: str, score: str = "mse") -> pd.DataFrame:
    """Each free parameter's distribution over subjects, spread over folds and reliability.

    Returns
    -------
    DataFrame
        ``model, parameter, condition, subjects``; the quartiles ``q1, median, q3``; the numbers of
        subjects ``at_lower`` and ``at_upper``; ``fold_sd``, the median over subjects of the
        standard deviation over folds; ``split_half_r``, Spearman's correlation over subjects
        between fits to the odd and to the even folds; and ``reliability``, that correlation
        stepped up by the Spearman-Brown formula, or 0 if it is negative.
    """
    fits, stored = fitted_parameters(run, dataset, score), run.fits(score)
    fits = fits.assign(at_lower=fits["bound"] == "lower", at_upper=fits["bound"] == "upper")
    grouped = fits.groupby(KEYS, sort=False)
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
        key: rows[rows["fold"] > 0].groupby("subject")["value"].std().median()
        for key, _, rows in _free_parameters(run, dataset, score, stored.parameters)
    }
    agreement = {
        key: _split_half(rows)
        for key, _, rows in _free_parameters(run, dataset, score, stored.halves)
    }
    table = table.assign(fold_sd=pd.Series(spread), split_half_r=pd.Series(agreement, dtype=float))
    r = table["split_half_r"].clip(lower=0)
    return table.assign(reliability=2 * r / (1 + r)).reset_index()
