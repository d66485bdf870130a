"""Whether reports run against the outcomes, as when the slider is for the other colour."""

from dataclasses import dataclass

import numpy as np

from problearn.data.dataset import Dataset
from problearn.data.table.checks.outcome_weights import (
    CLEAR_Z,
    SUBJECT_Z_CAP,
    cohort_score,
    outcome_weight_scores,
)

# The row's outcome and the one before it, so that the timing does not matter.
_OFFSETS = np.array([-1, 0])
_CONTRAST = np.ones((1, 2))
# Counterbalanced colours reverse about half of a cohort, which cancels in its overall score.
_SYSTEMATIC_SHARE = 0.25


@dataclass(frozen=True)
class Direction:
    """Whose reports run against the outcomes.

    Attributes
    ----------
    against
        The indices of the subjects whose reports clearly do.
    systematic
        The cohort's do, or too many subjects' to put down to a few who misunderstood.
    """

    against: list[int]
    systematic: bool


def check_direction(data: Dataset) -> Direction:
    """Find the subjects whose reports fall after a 1 and rise after a 0."""
    results = {
        subject: outcome_weight_scores(data, subject, _OFFSETS, _CONTRAST)
        for subject in range(len(data.subjects))
    }
    scores = {subject: result[0] for subject, result in results.items() if result is not None}
    against = [subject for subject, score in scores.items() if score < -SUBJECT_Z_CAP]
    if cohort_score(np.array(list(scores.values()))) < -CLEAR_Z:
        return Direction(against or [min(scores, key=scores.__getitem__)], systematic=True)
    clear = sum(1 for score in scores.values() if abs(score) > SUBJECT_Z_CAP)
    many = len(against) >= max(2, _SYSTEMATIC_SHARE * clear)
    return Direction(against, systematic=many)
