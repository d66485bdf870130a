"""Direct tests of Chung & Meyniel's two claims: which family wins, and where the HMM wins."""

import warnings

import numpy as np
import pandas as pd
from scipy import special, stats

from problearn.analysis.comparison import error_difference
from problearn.analysis.evidence import log_evidence
from problearn.analysis.inference import ALPHA, holm, over_subjects
from problearn.analysis.inputs import Unavailable, batches, mean_by, ranked_errors, subject_index
from problearn.analysis.selection import model_selection
from problearn.data.dataset import Dataset
from problearn.runs.ranking import TIE_ABSOLUTE
from problearn.runs.results import Run

FAMILIES = ("bayesian", "error_driven")
VERDICTS = ["more_frequent", "lower_mean"]
RIVALS = ("hmm", "mixture")
VOLATILE_HAZARD = 0.02
_ENVIRONMENTS = ("volatile", "stable")

#: The names of the Bayesian models, and of the error-driven.
_Members = tuple[list[str], list[str]]


def _members(
    run: Run, dataset: str, errors: pd.DataFrame, score: str
) -> list[tuple[str, _Members]]:
    """Each family's ranked models, for each set of stages and response that both families have."""
    members: dict[tuple[str, str], _Members] = {}
    for model in (run.fits(score, dataset).models[name] for name in errors):
        if model.family in FAMILIES:
            sides = members.setdefault(("+".join(model.stages), model.response), ([], []))
            sides[FAMILIES.index(model.family)].append(model.name)
    found = [(stages, sides) for (stages, _), sides in sorted(members.items()) if all(sides)]
    if not found:
        raise Unavailable(
            "Comparing families needs a Bayesian and an error-driven model with the same "
            "response stages."
        )
    return found


def _favoured(bayesian: bool, error_driven: bool) -> str:
    return FAMILIES[0] if bayesian else FAMILIES[1] if error_driven else "neither"


def _family_test(
    errors: pd.DataFrame, evidence: pd.DataFrame, sides: _Members
) -> dict[str, object]:
    pooled = [special.logsumexp(evidence[side], axis=1, b=1 / len(side)) for side in sides]
    selection = model_selection(pd.DataFrame(np.column_stack(pooled))).iloc[0]
    gap = error_difference(*(errors[side].mean(axis=1).to_numpy() for side in sides))
    test = over_subjects(pd.DataFrame(gap)).iloc[0].rename({"mean": "difference"})
    exceedance = selection["protected_exceedance"]
    return {
        "bayesian_models": len(sides[0]),
        "error_driven_models": len(sides[1]),
        "members": " against ".join(", ".join(side) for side in sides),
        **selection[["expected_frequency", "protected_exceedance"]],
        **test[["difference", "low", "high", "t", "p"]],
        "more_frequent": _favoured(exceedance > 1 - ALPHA, exceedance < ALPHA),
        "lower_mean": _favoured(test["high"] < 0, test["low"] > 0),
    }


def family_comparison(
    run: Run, dataset: str, evidence: pd.DataFrame | None = None, *, score: str = "mse"
) -> pd.DataFrame:
    """Compare Bayesian with error-driven learners, among models with the same response stages.

    Both measures average over a family's members, since taking its best member would favour the
    larger family.

    Parameters
    ----------
    evidence
        The result of `log_evidence` for the same score, if it is at hand.

    Returns
    -------
    DataFrame
        A row for each set of ``stages`` that both families have, with their numbers of models and
        the ``members``.
        ``expected_frequency`` and ``protected_exceedance`` are the Bayesian family's, from
        `model_selection` on each family's mean likelihood. ``difference, low, high, t, p`` are
        for its members' mean score less the error-driven members'. The two verdicts,
        ``more_frequent`` and ``lower_mean``, are "bayesian", "error_driven" or "neither".
    """
    errors = ranked_errors(run, dataset, score)
    members = _members(run, dataset, errors, score)
    if evidence is None:
        evidence = log_evidence(run, dataset, score=score)
    return pd.DataFrame(
        {"stages": stages} | _family_test(errors, evidence, sides) for stages, sides in members
    )


def family_influence(run: Run, dataset: str, *, score: str = "mse") -> pd.DataFrame:
    """Repeat `family_comparison` without each model in turn, to see whether one decides it.

    Returns
    -------
    DataFrame
        Its columns, with ``without``: the model left out, or "" on the row that has them all.
        ``decides`` says whether either verdict changes. A family's only member has no row.
    """
    errors, tables = ranked_errors(run, dataset, score), []
    members = _members(run, dataset, errors, score)
    evidence = log_evidence(run, dataset, score=score)
    for stages, (bayesian, error_driven) in members:
        rows = []
        for without in ["", *bayesian, *error_driven]:
            rest = [m for m in bayesian if m != without], [m for m in error_driven if m != without]
            if all(rest):
                label = {"stages": stages, "without": without}
                rows.append(label | _family_test(errors, evidence, rest))
        table = pd.DataFrame(rows)
        verdicts = table[VERDICTS]
        tables.append(table.assign(decides=(verdicts != verdicts.iloc[0]).any(axis=1)))
    return pd.concat(tables, ignore_index=True)


def _matched_lengths(sides: dict[str, list[Dataset]]) -> list[int]:
    """The length of a first session on each side, if the other side has that many trials."""

    def typical(lengths: np.ndarray) -> int:
        return int(np.quantile(lengths, 0.5, method="lower"))

    available = min(typical(np.diff(d.subject_trial_offsets)) for s in sides.values() for d in s)
    first_sessions = (
        min(typical(np.diff(d.session_offsets)[d.subject_offsets[:-1]]) for d in side)
        for side in sides.values()
    )
    return sorted({min(length, available) for length in first_sessions}, reverse=True)


def _early_errors(run: Run, data: Dataset, model: str, limit: int) -> pd.Series:
    """Held-out MSE on each subject's first `limit` trials; NaN for a subject with fewer."""
    predictions, offsets = run.predictions(data.name, model), data.subject_trial_offsets
    errors = []
    for batch in batches(data):
        position = np.arange(batch.rows.start, batch.rows.stop)
        early = position - offsets[batch.subjects][batch.subject] < limit
        squares = batch.residuals(predictions)[early] ** 2
        errors.append(mean_by(batch.subject[early], squares, batch.size))
    return pd.Series(np.concatenate(errors), subject_index(data)).where(np.diff(offsets) >= limit)


def hmm_advantage(run: Run, score: str = "mse") -> pd.DataFrame:
    """Each subject's advantage of ``hmm`` over ``mixture``, in volatile and stable datasets.

    For "mse" it is the mixture's held-out error less the HMM's, over the mean of the two, for all
    trials and for as many of each subject's earliest trials as a first session has on either side.
    For "likelihood" it is the difference in nats a response, over all trials. Simulated datasets
    count only if the run has no others.

    Returns
    -------
    DataFrame
        ``trials, environment, dataset, subject, advantage``, where trials is "all" or, for
        instance, "first 75", and environment is "volatile" or "stable".
    """
    if not set(RIVALS) <= set(run.fits(score).models):
        raise Unavailable("This test needs both hmm and mixture in the run, fitted by this score.")
    everything = list(run.datasets.values())
    sides: dict[str, list[Dataset]] = {side: [] for side in _ENVIRONMENTS}
    overall = {}
    for data in [data for data in everything if not data.simulated] or everything:
        overall[data.name] = run.subject_errors(data.name, score).reindex(columns=RIVALS).dropna()
        if data.task.hazard is not None and len(overall[data.name]):
            sides["volatile" if data.task.hazard >= VOLATILE_HAZARD else "stable"].append(data)
    if not all(sides.values()):
        raise Unavailable(
            f"This test needs a volatile dataset (a known hazard of {VOLATILE_HAZARD} or more) "
            "and a stable one, both real or both simulated."
        )
    placed = [(side, data) for side in sides for data in sides[side]]
    parts = []
    for limit in [None, *(_matched_lengths(sides) if score == "mse" else ())]:
        for side, data in placed:
            errors = overall[data.name]
            if limit is not None:
                early = {model: _early_errors(run, data, model, limit) for model in RIVALS}
                errors = pd.DataFrame(early).loc[errors.index].dropna()
            hmm, mixture = errors.to_numpy().T
            unit = np.maximum((mixture + hmm) / 2, TIE_ABSOLUTE) if score == "mse" else 1
            part = {
                "trials": "all" if limit is None else f"first {limit}",
                "environment": side,
                "dataset": data.name,
                "subject": errors.index,
                "advantage": error_difference(mixture, hmm) / unit,
            }
            parts.append(pd.DataFrame(part))
    return pd.concat(parts, ignore_index=True)


def volatility_contrast(advantage: pd.DataFrame) -> pd.DataFrame:
    """Welch's test of whether the HMM's advantage differs between volatile and stable datasets.

    Parameters
    ----------
    advantage
        The result of `hmm_advantage`.

    Returns
    -------
    DataFrame
        A row for each span of ``trials``: each side's subjects and mean advantage, then
        ``difference`` (volatile less stable), its 95% interval ``low, high``, ``t, df, p, p_holm``.
        ``reverses`` says whether the HMM is ahead in the volatile data and behind in the stable,
        each by its own 95% t interval.
    """
    rows = []
    for trials, part in advantage.groupby("trials", sort=False):
        volatile, stable = (
            part["advantage"][part["environment"] == side] for side in _ENVIRONMENTS
        )
        if min(len(volatile), len(stable)) < 2:
            continue
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # no variance
            test = stats.ttest_ind(volatile, stable, equal_var=False)
            interval = test.confidence_interval()
        sides = over_subjects(pd.DataFrame({"volatile": volatile, "stable": stable}))
        rows.append(
            {
                "trials": trials,
                "volatile_subjects": len(volatile),
                "stable_subjects": len(stable),
                "volatile": volatile.mean(),
                "stable": stable.mean(),
                "difference": volatile.mean() - stable.mean(),
                "low": interval.low,
                "high": interval.high,
                "t": test.statistic,
                "df": test.df,
                "p": test.pvalue,
                "reverses": sides.loc["volatile", "low"] > 0 > sides.loc["stable", "high"],
            }
        )
    if not rows:
        raise Unavailable("This test needs at least two subjects in each kind of environment.")
    return pd.DataFrame(rows).assign(p_holm=lambda table: holm(table["p"]))
