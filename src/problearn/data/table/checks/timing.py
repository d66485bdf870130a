"""Whether a row's report was given before or after that row's outcome.

A report cannot follow an outcome that has not been seen. Unseen outcomes still get a small weight
in a regression, since they share the hidden probability, so weights are measured from theirs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from problearn.data.dataset import PAIRED_WITH_PREVIOUS, Dataset
from problearn.data.table.checks.outcome_weights import (
    CLEAR_Z,
    cohort_score,
    examined_subjects,
    subject_scores,
)
from problearn.text import listing

Timing = Literal["before", "after"]

_OFFSETS = np.arange(-6, 4)
_UNSEEN = (_OFFSETS > 0) / np.count_nonzero(_OFFSETS > 0)
_OWN = (_OFFSETS == 0) - _UNSEEN
_PREVIOUS = (_OFFSETS == -1) - _UNSEEN
# Slow responders give their row's outcome about half the weight of the one before it, or more.
_SLOW_SHARE, _LEAST_SHARE = 0.4, 0.2
_CONTRASTS = np.array(
    [_OWN, _PREVIOUS, _SLOW_SHARE * _PREVIOUS - _OWN, _LEAST_SHARE * _PREVIOUS - _OWN]
)
# Evidence is a log likelihood ratio, for reporting before against responding slowly or promptly.
_CLEAR_EVIDENCE, _SUBJECT_EVIDENCE_CAP = 2.5, 4.0
_PARTS_OF_A_COHORT = np.linspace(0.2, 1, 9)
_SHARE_TO_CONFIRM = 0.8


@dataclass(frozen=True)
class TimingEvidence:
    """What the reports show of their timing.

    Attributes
    ----------
    shows
        "before" if the cohort or a clear part of it leans that way, "after" if the cohort clearly
        shows that, and None if the data are not enough.
    before, after
        The subjects who lean clearly to each.
    shared
        Nearly every subject leans the way that the cohort does.
    """

    shows: Timing | None
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    shared: bool = False

    def against(self, stated: Timing | None) -> tuple[str, ...]:
        """The subjects whose reports clearly do not have the timing that is used."""
        return self.after if stated == "before" else self.before

    def casts_doubt(self, stated: Timing | None) -> bool:
        """Whether the user should be warned about the timing that is used."""
        if self.shows == "after" and stated == "after":
            return False
        return self.shows not in (None, stated or "after") or bool(self.against(stated))

    def sentence(self, stated: Timing | None) -> str:
        """State the timing that is used, and how far the data bear it out."""
        used, other = stated or "after", "after" if stated == "before" else "before"
        text = f"Each report is taken as given {used} its row's outcome"
        text += ", as stated" if stated else ", by default"
        if used == "before":
            text += f", and is {PAIRED_WITH_PREVIOUS}"
        if self.shows == other and not self.against(other):
            return f"{text}, although the data clearly point to {other}. Check --timing."
        if who := listing(self.against(stated)):
            slow = ", as a very slow responder's also do" if other == "before" else ""
            return f"{text}, although those of subject(s) {who} look as if given {other} it{slow}."
        if self.shows == used and self.shared:
            return f"{text}; the data are enough to confirm this."
        if self.shows == used:
            return (
                f"{text}; the cohort as a whole agrees, but not every subject's data can show it."
            )
        if self.shows:
            return f"{text}, although the cohort as a whole points to {other}. Check --timing."
        return f"{text}; the data are not enough to check this."


def check_timing(data: Dataset) -> TimingEvidence:
    """Judge, from the rows as they stand, when a cohort gave its reports."""
    return weigh_timing(timing_scores(data), [data.subjects[at] for at in examined_subjects(data)])


def timing_scores(data: Dataset) -> np.ndarray:
    """A row of z-scores for each subject who is examined."""
    return subject_scores(data.streams[0], examined_subjects(data), _OFFSETS, _CONTRASTS)


def weigh_timing(scores: np.ndarray, subjects: Sequence[str]) -> TimingEvidence:
    """What these subjects' `timing_scores` show together."""
    own, _, short_of_slow, short_of_least = np.nan_to_num(scores).T
    evidence = (np.maximum(short_of_slow, 0) ** 2 - own**2) / 2
    evidence = np.clip(evidence, -_SUBJECT_EVIDENCE_CAP, _SUBJECT_EVIDENCE_CAP)
    of_a_part = np.log1p(np.outer(_PARTS_OF_A_COHORT, np.expm1(evidence))).sum(axis=1).max()
    # Where each subject has few reports, only the cohort's weights can tell.
    all_own, all_previous, all_short_of_slow, all_short_of_least = cohort_score(scores)
    of_all = min(all_previous, all_short_of_slow) > CLEAR_Z and all_short_of_least > 0

    def named(chosen: np.ndarray) -> tuple[str, ...]:
        return tuple(subjects[at] for at in np.flatnonzero(chosen).tolist())

    shows: Timing | None = None
    leans = np.zeros(len(subjects), bool)
    if of_a_part > _CLEAR_EVIDENCE or of_all:
        shows, leans = "before", evidence > 0
    elif min(all_own, -all_short_of_least) > CLEAR_Z:
        shows, leans = "after", (evidence < -1) & (own > 0)
    return TimingEvidence(
        shows,
        before=named(evidence > _CLEAR_EVIDENCE),
        after=named((evidence <= -_SUBJECT_EVIDENCE_CAP) & (short_of_least < -CLEAR_Z)),
        shared=bool(leans.mean() >= _SHARE_TO_CONFIRM),
    )
