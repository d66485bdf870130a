"""Whether responses run against the outcomes, as when the slider is for the other colour."""

from dataclasses import dataclass

import numpy as np

from problearn.data.dataset import Dataset
from problearn.data.table.checks.outcome_weights import (
    CLEAR_Z,
    SUBJECT_Z_CAP,
    cohort_score,
    outcome_weight_scores,
    subject_scores,
)

# The row's outcome and the one before it, so that the timing does not matter.
_FOR_RATINGS = np.array([-1, 0])
_FOR_CHOICES = np.array([-2, -1])
_CONTRAST = np.ones((1, 2))
# Counterbalanced colours reverse about half of a cohort, which cancels in its overall score.
_SYSTEMATIC_SHARE = 0.25
_SYSTEMATIC_SHARE_OF_STREAMS = 0.1
_MOST_STREAMS = 1000


@dataclass(frozen=True)
class Direction:
    """Whose responses run against the outcomes.

    Attributes
    ----------
    against
        The indices of the subjects, or streams, in which they clearly do.
    systematic
        They are too many to put down to a few people who misunderstood.
    """

    against: list[int]
    systematic: bool


def _offsets(data: Dataset) -> np.ndarray:
    return _FOR_CHOICES if data.has_choices else _FOR_RATINGS


def check_direction(streams: Dataset) -> Direction:
    """Find the subjects whose responses fall after a 1 and rise after a 0."""
    everyone = range(len(streams.subjects))
    scores = subject_scores(streams, everyone, _offsets(streams), _CONTRAST)[:, 0]
    against = np.flatnonzero(scores < -SUBJECT_Z_CAP).tolist()
    if cohort_score(scores) < -CLEAR_Z:
        return Direction(against or [int(np.nanargmin(scores))], systematic=True)
    clear = np.count_nonzero(abs(scores) > SUBJECT_Z_CAP)
    return Direction(against, systematic=len(against) >= max(2, _SYSTEMATIC_SHARE * clear))


def check_direction_of_streams(streams: Dataset, reversed_subjects: list[int]) -> Direction:
    """Find the sessions, or cues of a session, that run the other way from a subject's rest."""
    # Only streams whose responses are lower after a 1 than after a 0 need the regression.
    starts, given = streams.session_offsets[:-1], ~np.isnan(streams.responses)
    responses = np.where(given, streams.responses, 0)
    recent = given * sum(np.roll(streams.outcome, -offset) for offset in _offsets(streams))
    count, response_sum, outcome_sum, product_sum = (
        np.add.reduceat(each, starts, dtype=float)
        for each in (given, responses, recent, responses * recent)
    )
    subject = np.repeat(np.arange(len(streams.subjects)), np.diff(streams.subject_offsets))
    suspects = np.flatnonzero(
        (product_sum * count < response_sum * outcome_sum) & ~np.isin(subject, reversed_subjects)
    )
    step = len(suspects) // _MOST_STREAMS + 1
    scores = {
        int(at): outcome_weight_scores(streams, range(at, at + 1), _offsets(streams), _CONTRAST)[0]
        for at in suspects[::step]
    }
    against = [at for at, score in scores.items() if score < -CLEAR_Z]
    many = len(against) * step >= _SYSTEMATIC_SHARE_OF_STREAMS * len(starts)
    # One stream of a few is enough only if it is as clear as a subject has to be.
    alone = len(starts) <= 4 and any(score < -SUBJECT_Z_CAP for score in scores.values())
    return Direction(against, systematic=many and (len(against) >= 2 or alone))
