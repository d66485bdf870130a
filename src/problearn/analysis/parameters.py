"""Fitted parameters: where they lie, and how well the data pin them down."""

import numpy as np
import pandas as pd

from problearn.analysis.inputs import Unavailable, fits_of
from problearn.fitting.subject_fit import HALVES
from problearn.runs.results import Run
from problearn.workflows.check_model import rank_correlation

# A fit within this share of the search range from a bound counts as at the bound.
AT_BOUND = 1e-3
#: What sets one fitted quantity apart. The condition is empty unless the parameter is varied.
KEYS = ["model", "parameter", "condition"]
_MIN_SUBJECTS = 4


def _known(values: pd.DataFrame, dataset: str) -> pd.DataFrame:
    """One dataset's rows that have values, with all of the `KEYS`."""
    values = values[(values["dataset"] == dataset) & values["value"].notna()]
    return values if "condition" in values else values.assign(condition="")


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
    fits = fits_of(run, dataset, score)
    if unpooled and score != "likelihood":
        raise Unavailable('Unpooled fits are kept only for score="likelihood".')
    values = run.unpooled_likelihood_parameters if unpooled else fits.parameters
    whole = _known(values[values["fold"] == 0], dataset)
    places = whole.groupby(["model", "parameter"]).indices
    free = [
        (places[model, name], parameter, name in fits.models[model].response_parameters)
        for model in run.board(dataset, score)["model"]
        for name, parameter in fits.models[model].parameters.items()
        if parameter.free and (model, name) in places
    ]
    if not free:
        raise Unavailable("No model has a fitted parameter.")
    value = whole["value"].to_numpy()
    position = np.concatenate([parameter.to_unit(value[rows]) for rows, parameter, _ in free])
    of_response = np.concatenate([np.full(len(rows), response) for rows, _, response in free])
    table = whole[[*KEYS, "subject", "value"]].iloc[np.concatenate([each[0] for each in free])]
    return table.reset_index(drop=True).assign(
        position=position,
        bound=np.select([position <= AT_BOUND, position >= 1 - AT_BOUND], ["lower", "upper"], ""),
        part=np.where(of_response, "response", "learner"),
    )


def _split_half(halves: pd.DataFrame) -> pd.Series:
    """Each fitted quantity's rank correlation between the two halves."""
    pairs = halves.pivot(index=[*KEYS, "subject"], columns="half", values="value")
    pairs = pairs.reindex(columns=HALVES).dropna()
    correlations = {
        key: rank_correlation(*rows.to_numpy().T)
        for key, rows in pairs.groupby(KEYS)
        if len(rows) >= _MIN_SUBJECTS
    }
    return pd.Series(correlations, dtype=float)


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
    folds = _known(stored.parameters[stored.parameters["fold"] > 0], dataset)
    table = table.assign(
        fold_sd=folds.groupby([*KEYS, "subject"])["value"].std().groupby(KEYS).median(),
        split_half_r=_split_half(_known(stored.halves, dataset)),
    )
    r = table["split_half_r"].clip(lower=0)
    return table.assign(reliability=2 * r / (1 + r)).reset_index()
