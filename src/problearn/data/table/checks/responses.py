"""Responses that cannot be what their column is read as."""

from dataclasses import replace

import numpy as np

from problearn.data.dataset import Dataset
from problearn.data.table.checks.outcome_weights import (
    CLEAR_Z,
    cohort_score,
    examined_subjects,
    subject_scores,
)

_FEWEST_RESPONSES = 20
_NEARLY_ALL = 0.98
# Ratings of 0 to 10 read as 0 to 100 lie in the first; 0 to 100 as -100 to 100, in the second.
_CORNER, _HALF = 0.125, 0.5
_FAR_FROM_THE_OUTCOMES = 0.15


def are_the_outcomes(data: Dataset) -> bool:
    """Whether nearly every response is its row's outcome, or nearly every one its opposite."""
    count = np.count_nonzero(~np.isnan(data.responses))
    same = max(
        np.count_nonzero(data.responses == each) for each in (data.outcome, 1 - data.outcome)
    )
    return bool(count >= _FEWEST_RESPONSES and same >= _NEARLY_ALL * count)


def are_binary(ratings: np.ndarray) -> bool:
    """Whether there are ratings, and each is 0 or 1."""
    return not (((ratings > 0) & (ratings < 1)).any() or np.isnan(ratings).all())


def confined_subjects(data: Dataset) -> np.ndarray:
    """Those whose ratings keep to one end of the scale, far from how often the outcome is 1.

    A cohort may not keep to a half of the scale, nor any one subject to an eighth.
    """
    for starts, reach in ((np.array([0]), _HALF), (data.subject_trial_offsets[:-1], _CORNER)):
        lowest, highest = (each.reduceat(data.estimate, starts) for each in (np.fmin, np.fmax))
        count = np.add.reduceat(~np.isnan(data.estimate), starts, dtype=int)
        mean = np.add.reduceat(np.nan_to_num(data.estimate), starts) / np.maximum(count, 1)
        rate = np.add.reduceat(data.outcome, starts) / np.diff(starts, append=len(data.outcome))
        confined = (
            ((highest <= reach) | (lowest >= 1 - reach))
            & (lowest < highest)
            & (count >= _FEWEST_RESPONSES)
            & (abs(mean - rate) > _FAR_FROM_THE_OUTCOMES)
        )
        if confined.any():
            return np.flatnonzero(np.broadcast_to(confined, len(data.subjects)))
    return np.empty(0, int)


def follow_their_own_outcomes(streams: Dataset) -> bool:
    """Whether choices follow their row's outcome half as much as the one before it, or more."""
    # The outcomes still to come give the weight that an unseen one has.
    contrasts = np.array([[0, 0, 1, -0.5, -0.5], [0, -0.5, 1, -0.25, -0.25]])
    scores = subject_scores(streams, examined_subjects(streams), np.arange(-2, 3), contrasts)
    return bool(cohort_score(scores).min() > CLEAR_Z)


def outcomes_are_rewards(streams: Dataset) -> bool:
    """Whether choices follow the side that was right if 1 means "correct", and not the 1s."""
    side = np.where(streams.responses == 0, 1 - streams.outcome, streams.outcome)
    as_read, as_rewards = (
        subject_scores(each, examined_subjects(streams), np.array([-1]), np.ones((1, 1)))[:, 0]
        for each in (streams, replace(streams, outcome=side))
    )
    # The reward may be coded 0, as an error flag is.
    direction = np.sign(cohort_score(as_rewards))
    return bool(cohort_score(direction * as_rewards - abs(as_read)) > CLEAR_Z)
