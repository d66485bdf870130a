"""Direct tests of Chung & Meyniel's two claims: which family wins, and where the HMM wins."""

import warnings

import numpy as np
import pandas as pd
from scipy import special, stats

from problearn.analysis.comparison import error_difference
from problearn.analysis.evidence import log_evidence
from problearn.analysis.inference import holm, over_subjects
from problearn.analysis.inputs import Unavailable, batches, mean_by, ranked_errors, subject_index
from problearn.analysis.selection import model_selection
from problearn.data.dataset import Dataset
from problearn.runs.ranking import TIE_ABSOLUTE
from problearn.runs.results import Run

FAMILIES = ("bayesian", "error_driven")
RIVALS = ("hmm", "mixture")
VOLATILE_HAZARD = 0.02
_SIDES = ("volatile", "stable")


def family_comparison(run: Run, dataset: str, evidence: pd.DataFrame | None = None) -> pd.DataFrame:
    """Compare Bayesian with error-driven learners, among models with the same response stages.

    Both measures average over a family's members, since taking its best member would favour the
    larger family.

    Parameters
    ----------
    evidence
        The result of `log_evidence`, if it is at hand.

    Returns
    -------
    DataFrame
        A row for each set of ``stages`` that both families have, with their numbers of models and
        the ``members``.
        ``expected_frequency`` and ``protected_exceedance`` are the Bayesian family's, from
        `model_selection` on each family's mean likelihood. ``difference, low, high, t, p`` are
        for its members' mean CV-MSE less the error-driven members'.
    """
    errors = ranked_errors(run, dataset)
    members: dict[str, tuple[list[str], list[str]]] = {}
    for model in (run.models[name] for name in errors):
        if model.family in FAMILIES:
            sides = members.setdefault("+".join(model.stages), ([], []))
            sides[FAMILIES.index(model.family)].append(model.name)
    members = {stages: sides for stages, sides in sorted(members.items()) if all(sides)}
    if not members:
        raise Unavailable(
            "Comparing families needs a Bayesian and an error-driven model with the same "
            "response stages."
        )
    if evidence is None:
        evidence = log_evidence(run, dataset)
    rows = []
    for stages, sides in members.items():
        pooled = [special.logsumexp(evidence[side], axis=1, b=1 / len(side)) for side in sides]
        selection = model_selection(pd.DataFrame(np.column_stack(pooled))).iloc[0]
        gap = error_difference(*(errors[side].mean(axis=1).to_numpy() for side in sides))
        test = over_subjects(pd.DataFrame(gap)).iloc[0].rename({"mean": "difference"})
        rows.append(
            {"stages": stages, "bayesian_models": len(sides[0])}
            | {"error_driven_models": len(sides[1])}
            | {"members": " against ".join(", ".join(side) for side in sides)}
            | selection[["expected_frequency", "protected_exceedance"]].to_dict()
            | test[["difference", "low", "high", "t", "p"]].to_dict()
        )
    return pd.DataFrame(rows)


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


def hmm_advantage(run: Run) -> pd.DataFrame:
    """Each subject's advantage of ``hmm`` over ``mixture``, in volatile and stable datasets.

    The advantage is the mixture's held-out MSE less the HMM's, over the mean of the two. It is
    given for all trials, and for as many of each subject's earliest trials as a first session
    has on either side. Simulated datasets count only if the run has no others.

    Returns
    -------
    DataFrame
        ``trials, environment, dataset, subject, advantage``, where trials is "all" or, for
        instance, "first 75", and environment is "volatile" or "stable".
    """
    if not set(RIVALS) <= set(run.models):
        raise Unavailable("This test needs both hmm and mixture in the run.")
    everything = list(run.datasets.values())
    sides: dict[str, list[Dataset]] = {side: [] for side in _SIDES}
    overall = {}
    for data in [data for data in everything if not data.simulated] or everything:
        overall[data.name] = run.subject_errors(data.name).reindex(columns=RIVALS).dropna()
        if data.task.hazard is not None and len(overall[data.name]):
            sides["volatile" if data.task.hazard >= VOLATILE_HAZARD else "stable"].append(data)
    if not all(sides.values()):
        raise Unavailable(
            f"This test needs a volatile dataset (a known hazard of {VOLATILE_HAZARD} or more) "
            "and a stable one, both real or both simulated."
        )
    placed = [(side, data) for side in sides for data in sides[side]]
    parts = []
    for limit in [None, *_matched_lengths(sides)]:
        for side, data in placed:
            errors = overall[data.name]
            if limit is not None:
                early = {model: _early_errors(run, data, model, limit) for model in RIVALS}
                errors = pd.DataFrame(early).loc[errors.index].dropna()
            hmm, mixture = errors.to_numpy().T
            part = {
                "trials": "all" if limit is None else f"first {limit}",
                "environment": side,
                "dataset": data.name,
                "subject": errors.index,
                "advantage": error_difference(mixture, hmm)
                / np.maximum((mixture + hmm) / 2, TIE_ABSOLUTE),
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
    """
    rows = []
    for trials, part in advantage.groupby("trials", sort=False):
        volatile, stable = (part["advantage"][part["environment"] == side] for side in _SIDES)
        if min(len(volatile), len(stable)) < 2:
            continue
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # no variance
            test = stats.ttest_ind(volatile, stable, equal_var=False)
            interval = test.confidence_interval()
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
            }
        )
    if not rows:
        raise Unavailable("This test needs at least two subjects in each kind of environment.")
    return pd.DataFrame(rows).assign(p_holm=lambda table: holm(table["p"]))
