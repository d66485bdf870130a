"""Whether a row's report was given before or after that row's outcome.

A report cannot follow an outcome that has not been seen. Unseen outcomes still get a small weight
in a regression, since they share the hidden probability, so weights are measured from theirs.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from problearn.data.dataset import Dataset
from problearn.data.table.checks.outcome_weights import CLEAR_Z, cohort_score, outcome_weight_scores

Timing = Literal["before", "after"]

_OFFSETS = np.arange(-6, 4)
_UNSEEN = (_OFFSETS > 0) / np.count_nonzero(_OFFSETS > 0)
_OWN = (_OFFSETS == 0) - _UNSEEN
_PREVIOUS = (_OFFSETS == -1) - _UNSEEN
# Slow responders give their row's outcome about half the weight of the one before it.
_LEAST_SHARE = 0.2
_CONTRASTS = np.array([_OWN, _PREVIOUS, _LEAST_SHARE * _PREVIOUS - _OWN])
_FEWEST_SUBJECTS = 3
_MOST_SUBJECTS = 1000


@dataclass(frozen=True)
class TimingEvidence:
    """What the reports show of their timing.

    Attributes
    ----------
    shows
        The timing that the cohort clearly shows, or None if the data are not enough.
    hints_before
        The reports look as if given before, but come from too few subjects to tell.
    """

    shows: Timing | None
    hints_before: bool = False

    def casts_doubt(self, stated: Timing | None) -> bool:
        """Whether the user should be warned about the timing that is used."""
        if self.shows is None:
            return self.hints_before and stated is None
        return self.shows != (stated or "after")

    def sentence(self, stated: Timing | None) -> str:
        """State the timing that is used, and whether the data were enough to check it."""
        used = stated or "after"
        text = f"Each report is taken as given {used} its row's outcome"
        text += ", as stated" if stated else ", by default"
        if used == "before":
            text += ", and is paired with the previous outcome"
        if self.shows == used:
            return f"{text}; the data are enough to confirm this."
        if self.shows:
            return f"{text}, although the data clearly point to {self.shows}. Check --timing."
        if self.casts_doubt(stated):
            return (
                f"{text}; the data are not enough to check this. The reports look as if given "
                "before it, but so can one slow responder's. State it with --timing."
            )
        return f"{text}; the data are not enough to check this."


def check_timing(data: Dataset) -> TimingEvidence:
    """Judge, from the rows as they stand, when a cohort gave its reports.

    Parameters
    ----------
    data
        Of a large cohort, a thousand evenly spaced subjects are examined.

    Returns
    -------
    TimingEvidence
    """
    step = -(-len(data.subjects) // _MOST_SUBJECTS)
    results = (
        outcome_weight_scores(data, subject, _OFFSETS, _CONTRASTS)
        for subject in range(0, len(data.subjects), step)
    )
    scores = np.array([result for result in results if result is not None])
    if not len(scores):
        return TimingEvidence(None)
    own, previous, shortfall = cohort_score(scores)
    if min(previous, shortfall) > CLEAR_Z and np.mean(scores[:, 2] > 0) > 0.5:
        enough = len(scores) >= _FEWEST_SUBJECTS
        return TimingEvidence("before" if enough else None, hints_before=not enough)
    return TimingEvidence("after" if min(own, -shortfall) > CLEAR_Z else None)
