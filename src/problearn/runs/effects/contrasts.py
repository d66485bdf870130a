"""The effects on one model's parameters, from a frame of subjects' values.

Each effect is one number a subject, compared between groups and regressed on the covariates:
either the subject's level over all conditions, or its difference between two of them.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from problearn.models.parameter import Parameter
from problearn.runs.effects.trimmed import Estimate, TrimmedFit, holm

GROUP, CONDITION, INTERACTION = "group", "condition", "group:condition"
#: With more levels than this, each is compared with the first only.
MOST_LEVELS_IN_PAIRS = 4
# Fits this near a bound, as a share of the search range, differ only by where the search stopped.
_NEAR_BOUND = 1e-3
COLUMNS = ["parameter", "effect", "contrast", *Estimate._fields, "p_holm"]
#: What a sentence or a figure needs besides: the two pairs of levels, each of which may be None.
DETAILS = ["subjects", "groups", "conditions", "covariate"]

_Pair = tuple[str, str]


class _Term(NamedTuple):
    """What is estimated of a number that each subject has: by default, its typical value."""

    result: Estimate
    subjects: int
    groups: _Pair | None = None
    covariate: str = ""


def parameter_effects(
    values: pd.DataFrame,
    parameters: Mapping[str, Parameter],
    groups: pd.Series | None = None,
    covariates: pd.DataFrame | None = None,
    conditions: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Every effect that the values can show, on the free ones of these parameters.

    Parameters
    ----------
    values
        ``subject, condition, parameter, value``. The condition is empty unless the parameter is
        varied, and the value is NaN where the fit failed.
    groups, covariates
        Indexed by subject. A subject who lacks one is left out.
    conditions
        Their order. By default, like the groups', it is that of their first appearance.

    Returns
    -------
    DataFrame
        `COLUMNS` and `DETAILS`.
    """
    rows = []
    for name, parameter in parameters.items():
        own = values[values["parameter"] == name]
        if not parameter.free or own.empty:
            continue
        wide = own.pivot(index="subject", columns="condition", values="value")
        order = own["condition"].unique() if conditions is None else ["", *conditions]
        wide = wide[[each for each in order if each in wide]].dropna(how="all")
        design = _Design(wide.index, groups, covariates)
        scaled = on_effect_scale(wide.to_numpy(float), parameter)
        for pair, term in _terms(scaled, list(wide.columns), design):
            named = _named(pair, term, parameter.log)
            rows.append(
                (
                    name,
                    *named,
                    *term.result,
                    np.nan,
                    term.subjects,
                    term.groups,
                    pair,
                    term.covariate,
                )
            )
    table = pd.DataFrame(rows, columns=[*COLUMNS, *DETAILS])
    return table.assign(p_holm=holm(table["p"]))


def on_effect_scale(values: np.ndarray, parameter: Parameter) -> np.ndarray:
    """Natural logarithms for a parameter that is searched on a log scale; else its own units."""
    values = np.clip(values, *parameter.from_unit(np.array([_NEAR_BOUND, 1 - _NEAR_BOUND])))
    return np.log(values) if parameter.log else values


def _pairs(levels: int) -> list[tuple[int, int]]:
    pairs = combinations(range(levels), 2)
    return [pair for pair in pairs if levels <= MOST_LEVELS_IN_PAIRS or pair[0] == 0]


class _Design:
    """The groups and covariates of these subjects."""

    def __init__(
        self, subjects: pd.Index, groups: pd.Series | None, covariates: pd.DataFrame | None
    ) -> None:
        groups = pd.Series("", subjects) if groups is None else groups
        self.levels = pd.Index(groups.dropna().unique())
        self.group = self.levels.get_indexer(groups.reindex(subjects))
        covariates = (pd.DataFrame() if covariates is None else covariates).reindex(subjects)
        self.names, self.covariates = list(covariates), covariates.to_numpy(float)

    def terms(self, values: np.ndarray) -> Iterator[_Term]:
        """The typical value, in which groups count equally; then groups; then covariates."""
        known = ~np.isnan(values) & ~np.isnan(self.covariates).any(axis=1) & (self.group >= 0)
        levels = np.flatnonzero(np.bincount(self.group[known]) >= 2)
        if len(levels) > 1:
            known &= np.isin(self.group, levels)
            group = np.searchsorted(levels, self.group[known])
        else:
            group = np.zeros(known.sum(), np.int64)
        if (subjects := len(group)) < 2:
            return
        count = group.max() + 1
        centred = self.covariates[known] - self.covariates[known].mean(axis=0)
        sizes = np.maximum(np.abs(self.covariates[known]).max(axis=0), np.finfo(float).tiny)
        usable = _independent(np.eye(count)[group], centred / sizes)
        fit = TrimmedFit(values[known], group, (centred / sizes)[:, usable])
        axes = np.eye(len(fit.coefficients))
        yield _Term(fit.contrast(axes[:count].mean(axis=0)), subjects)
        for first, second in _pairs(count):
            labels = self.levels[levels[first]], self.levels[levels[second]]
            compared = int(np.isin(group, [first, second]).sum())
            yield _Term(fit.contrast(axes[second] - axes[first]), compared, labels)
        slopes = dict(zip(usable, axes[count:]))
        for index, name in enumerate(self.names):
            result = Estimate(*[np.nan] * 4)
            if index in slopes:
                result = fit.contrast(slopes[index] / sizes[index])
            yield _Term(result, subjects, covariate=name)


def _independent(design: np.ndarray, covariates: np.ndarray) -> list[int]:
    """The covariates that those before them do not determine, while subjects are left to spare."""
    usable = []
    for index, column in enumerate(covariates.T):
        wider = np.column_stack([design, column])
        if np.linalg.matrix_rank(wider, tol=1e-9) == wider.shape[1] < len(wider) - 1:
            design = wider
            usable.append(index)
    return usable


def _levels(values: np.ndarray) -> np.ndarray:
    """Each subject's mean over conditions, allowing for those that it lacks."""
    had = ~np.isnan(values)
    share, means = had / had.sum(axis=1, keepdims=True), np.nanmean(values, axis=1)
    within = np.nansum(values - means[:, None], axis=0)
    offsets = np.linalg.lstsq(np.diag(had.sum(axis=0)) - had.T @ share, within, rcond=1e-9)[0]
    return means - share @ offsets


def _terms(
    values: np.ndarray, conditions: Sequence[str], design: _Design
) -> Iterator[tuple[_Pair | None, _Term]]:
    """Each term, with the two conditions whose difference it is about, if any."""
    if len(values):
        terms = design.terms(_levels(values))
        yield from ((None, term) for term in terms if term.groups or term.covariate)
    for first, second in _pairs(len(conditions)):
        for term in design.terms(values[:, second] - values[:, first]):
            yield (conditions[first], conditions[second]), term


def _named(conditions: _Pair | None, term: _Term, log: bool) -> tuple[str, str]:
    """The effect and the contrast, which shows the direction and the scale."""
    pairs = [pair for pair in (term.groups, conditions) if pair]
    contrast = " : ".join(f"log({b} / {a})" if log else f"{b} - {a}" for a, b in pairs)
    if term.covariate:
        return term.covariate, f"{contrast or 'log' * log} per unit".strip()
    return INTERACTION if len(pairs) == 2 else GROUP if term.groups else CONDITION, contrast
