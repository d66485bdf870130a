"""How strongly a subject's reports follow nearby outcomes, and what a cohort shows together."""

import numpy as np

from problearn.data.dataset import Dataset

CLEAR_Z = 3.0
# No subject counts for more than this, so that a verdict is the cohort's.
SUBJECT_Z_CAP = 4.0
_MOST_REPORTS = 10_000
_REPORTS_PER_WEIGHT = 2.5


def outcome_weight_scores(
    data: Dataset, subject: int, offsets: np.ndarray, contrasts: np.ndarray
) -> np.ndarray | None:
    """Regress a subject's reports on nearby outcomes, the previous report and a constant.

    Parameters
    ----------
    offsets : (outcomes,) int
        The outcomes' positions relative to the report's row: -1 is the row before.
    contrasts : (contrasts, outcomes)
        The combinations of the outcomes' weights to test against 0.

    Returns
    -------
    (contrasts,) or None
        z-scores that allow for unequal variances; None if the reports are too few or constant.
    """
    first, last = data.subject_offsets[subject : subject + 2]
    bounds = data.session_offsets[first : last + 1]
    rows = bounds[0] + np.flatnonzero(~np.isnan(data.estimate[bounds[0] : bounds[-1]]))
    rows = rows[:_MOST_REPORTS]
    session = np.searchsorted(bounds, rows, side="right") - 1
    report = data.estimate[rows]
    previous = np.where(np.diff(session, prepend=-1) == 0, np.roll(report, 1), 0.5)
    inside = (rows + offsets.min() >= bounds[session]) & (
        rows + offsets.max() < bounds[session + 1]
    )

    outcomes = data.outcome[rows[inside] + offsets[:, None]]
    design = np.vstack([outcomes, previous[inside], np.ones(outcomes.shape[1])])
    report = report[inside]
    if not (whole := ~np.isnan(outcomes).any(axis=0)).all():
        design, report = design[:, whole], report[whole]
    weights, count = design.shape
    if count < _REPORTS_PER_WEIGHT * weights or report.min() == report.max():
        return None
    values, vectors = np.linalg.eigh(design @ design.T)
    if values[0] < 1e-10 * values[-1]:
        return None
    solver = (vectors / values) @ vectors.T @ design
    residual = report - (solver @ report) @ design
    leverage = np.minimum(np.einsum("ij,ij->j", solver, design), 0.99)
    influence = contrasts @ solver[: len(offsets)]
    error = np.sqrt(influence**2 @ (residual / (1 - leverage)) ** 2)
    # The floor keeps rounding from passing for evidence when reports are free of noise.
    return influence @ report / np.maximum(error, 1e-9)


def cohort_score(scores: np.ndarray) -> np.ndarray:
    """Combine the subjects' z-scores, along the first axis, into the cohort's."""
    capped = np.clip(scores, -SUBJECT_Z_CAP, SUBJECT_Z_CAP)
    return capped.sum(axis=0) / np.sqrt(max(len(scores), 1))
