"""How strongly a subject's reports follow nearby outcomes, and what a cohort shows together."""

import numpy as np

from problearn.data.dataset import Dataset

CLEAR_Z = 3.0
# No subject counts for more than this, so that a verdict is the cohort's.
SUBJECT_Z_CAP = 4.0
_MOST_SUBJECTS = 1000
_MOST_REPORTS = 10_000
_REPORTS_PER_WEIGHT = 2.5


def examined_subjects(data: Dataset) -> range:
    """Everyone or, of a large cohort, a thousand who are evenly spaced."""
    return range(0, len(data.subjects), -(-len(data.subjects) // _MOST_SUBJECTS))


def subject_scores(
    data: Dataset, subjects: range, offsets: np.ndarray, contrasts: np.ndarray
) -> np.ndarray:
    """`outcome_weight_scores` for each of these subjects, as (subjects, contrasts)."""
    sessions = (range(*data.subject_offsets[subject : subject + 2]) for subject in subjects)
    return np.array([outcome_weight_scores(data, each, offsets, contrasts) for each in sessions])


def outcome_weight_scores(
    data: Dataset, sessions: range, offsets: np.ndarray, contrasts: np.ndarray
) -> np.ndarray:
    """Regress some sessions' responses on nearby outcomes, the previous response and a constant.

    Parameters
    ----------
    offsets : (outcomes,) int
        The outcomes' positions relative to the response's row: -1 is the row before.
    contrasts : (contrasts, outcomes)
        The combinations of the outcomes' weights to test against 0.

    Returns
    -------
    (contrasts,)
        z-scores that allow for unequal variances; NaN if the responses are too few or constant.
    """
    bounds = data.session_offsets[sessions.start : sessions.stop + 1]
    rows = bounds[0] + np.flatnonzero(~np.isnan(data.responses[bounds[0] : bounds[-1]]))
    rows = rows[:_MOST_REPORTS]
    session = np.searchsorted(bounds, rows, side="right") - 1
    report = data.responses[rows]
    previous = np.where(np.diff(session, prepend=-1) == 0, np.roll(report, 1), 0.5)
    inside = (rows + offsets.min() >= bounds[session]) & (
        rows + offsets.max() < bounds[session + 1]
    )
    outcomes = data.outcome[rows[inside] + offsets[:, None]]
    design = np.vstack([outcomes, previous[inside], np.ones(outcomes.shape[1])])
    return contrast_scores(design, report[inside], contrasts)


def contrast_scores(design: np.ndarray, values: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
    """z-scores for combinations of the first weights of a (weights, values) design; or NaN."""
    weights, count = design.shape
    unknown = np.full(len(contrasts), np.nan)
    if count < _REPORTS_PER_WEIGHT * weights or values.min() == values.max():
        return unknown
    spreads, vectors = np.linalg.eigh(design @ design.T)
    if spreads[0] < 1e-10 * spreads[-1]:
        return unknown
    solver = (vectors / spreads) @ vectors.T @ design
    residual = values - (solver @ values) @ design
    leverage = np.minimum(np.einsum("ij,ij->j", solver, design), 0.99)
    influence = contrasts @ solver[: contrasts.shape[1]]
    error = np.sqrt(influence**2 @ (residual / (1 - leverage)) ** 2)
    # The floor keeps rounding from passing for evidence when reports are free of noise.
    return influence @ values / np.maximum(error, 1e-9)


def cohort_score(scores: np.ndarray) -> np.ndarray:
    """Combine the subjects' z-scores, along the first axis, into the cohort's. NaN is left out."""
    capped = np.clip(scores, -SUBJECT_Z_CAP, SUBJECT_Z_CAP)
    return np.nansum(capped, axis=0) / np.sqrt(np.maximum((~np.isnan(scores)).sum(axis=0), 1))
