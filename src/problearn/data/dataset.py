"""Trials held as flat arrays with offsets, and the settings of the task behind them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from problearn.data.invariants import faults
from problearn.data.labels import Column, Labels
from problearn.data.offsets import offsets_of, spans
from problearn.data.scale import CHOICES, Scale
from problearn.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

#: The words by which a dataset's `timing`, also in stored runs, says that reports were moved.
PAIRED_WITH_PREVIOUS = "paired with the previous outcome"


@dataclass(frozen=True)
class Task:
    """What is known of how the outcomes were generated.

    Attributes
    ----------
    hazard
        The chance of a change on each trial, or None if it is not known.
    low, high
        The range of the hidden probability.
    """

    hazard: float | None = None
    low: float = 0.0
    high: float = 1.0

    def __post_init__(self) -> None:
        if self.hazard is not None and not 0 <= self.hazard <= 1:
            raise InputError(f"The hazard is {self.hazard}. Give a probability from 0 to 1.")
        if not 0 <= self.low < self.high <= 1:
            raise InputError(
                f"The probability range is {self.low} to {self.high}. "
                "Give two increasing numbers from 0 to 1, such as 0.1,0.9."
            )


_ARRAY_TYPES = {
    **dict.fromkeys(["subject_offsets", "session_offsets", "trial"], np.int64),
    **dict.fromkeys(["outcome", "estimate", "true_probability"], np.float64),
}


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Every trial of a cohort, ordered by subject, session and trial.

    Attributes
    ----------
    subjects, sessions
        Labels as typed: one for each subject, and one for each session of each subject.
    subject_offsets : (subjects + 1,) int64
        Where each subject starts among the sessions.
    session_offsets : (sessions + 1,) int64
        Where each session starts among the trials.
    trial : (trials,) int64
        Trial numbers as given.
    outcome : (trials,) float64
        0 or 1.
    estimate : (trials,) float64
        The report given after the row's outcome; NaN where there is none.
    true_probability : (trials,) float64 or None
    groups
        A label for each subject, or None.
    timing
        A sentence that states the timing used, and whether the data were enough to check it.
    notes
        Sentences that a reader of the results should see, such as who was left out.
    columns
        Further columns with a value a trial, as numbers or `Labels`. ``cue`` and ``condition`` are
        labels. ``choice`` is 0, 1 or NaN, is made *before* its row's outcome, and takes the place
        of the estimates, which are then all NaN. Any other is a model's input or a covariate.
    covariates
        The names of the columns that hold one number a subject.
    scale
        The steps that ratings can take, if known. By default the ratings themselves show it.
    """

    name: str
    subjects: tuple[str, ...]
    sessions: tuple[str, ...]
    subject_offsets: np.ndarray
    session_offsets: np.ndarray
    trial: np.ndarray
    outcome: np.ndarray
    estimate: np.ndarray
    true_probability: np.ndarray | None = None
    groups: tuple[str, ...] | None = None
    task: Task = Task()
    timing: str = ""
    citation: str = ""
    simulated: bool = False
    notes: tuple[str, ...] = ()
    columns: Mapping[str, Column] = field(default_factory=dict)
    covariates: tuple[str, ...] = ()
    scale: Scale | None = None

    def __post_init__(self) -> None:
        try:
            for name, kind in _ARRAY_TYPES.items():
                if (values := getattr(self, name)) is not None:
                    object.__setattr__(self, name, np.ascontiguousarray(values, kind))
            columns = {
                name: each if isinstance(each, Labels) else np.ascontiguousarray(each, float)
                for name, each in self.columns.items()
            }
        except (TypeError, ValueError) as error:
            raise InputError(f"The arrays of {self.name!r} must be numbers: {error}.") from None
        object.__setattr__(self, "columns", columns)
        if fault := next(faults(self), ""):
            raise InputError(
                f"In the Dataset {self.name!r}, {fault}. Correct it, or give read_table a frame."
            )

    def __repr__(self) -> str:
        return (
            f"<Dataset {self.name!r}: {len(self.subjects)} subjects, "
            f"{len(self.sessions)} sessions, {len(self.outcome)} trials>"
        )

    @property
    def title(self) -> str:
        """The name, marked if the reports are simulated."""
        marked = self.simulated and self.name != "simulated"
        return f"{self.name} (simulated)" if marked else self.name

    @property
    def has_choices(self) -> bool:
        """Whether the responses are choices, and not ratings."""
        return "choice" in self.columns

    @property
    def responses(self) -> np.ndarray:
        """Each trial's choice or rating; NaN where there is none."""
        choice = self.columns.get("choice")
        return choice if isinstance(choice, np.ndarray) else self.estimate

    @cached_property
    def response_scale(self) -> Scale:
        """The steps that the responses can take."""
        return CHOICES if self.has_choices else self.scale or Scale.shown_by(self.estimate)

    def labels(self, name: str) -> Labels | None:
        """A column of labels, such as "cue" or "condition", if there is one."""
        column = self.columns.get(name)
        return column if isinstance(column, Labels) else None

    @property
    def subject_trial_offsets(self) -> np.ndarray:
        """Where each subject starts among the trials."""
        return self.session_offsets[self.subject_offsets]

    @property
    def typical_size(self) -> tuple[int, int]:
        """The median numbers of sessions a subject and of trials a session."""
        sessions, trials = np.diff(self.subject_offsets), np.diff(self.session_offsets)
        return int(np.median(sessions)), int(np.median(trials))

    def subject_of_trial(self) -> np.ndarray:
        """The index of each trial's subject."""
        counts = np.diff(self.subject_trial_offsets)
        return np.repeat(np.arange(len(counts), dtype=np.int32), counts)

    def session_of_trial(self) -> np.ndarray:
        """The index of each trial's session, among all sessions."""
        counts = np.diff(self.session_offsets)
        return np.repeat(np.arange(len(counts), dtype=np.int32), counts)

    def batches(self, trials: int) -> Iterator[tuple[np.ndarray, slice]]:
        """Runs of whole subjects with about this many trials: their indices, and their trials."""
        offsets = self.subject_trial_offsets
        cuts = np.flatnonzero(np.diff(offsets[:-1] // trials)) + 1
        for subjects in np.split(np.arange(len(self.subjects)), cuts):
            yield subjects, slice(offsets[subjects[0]], offsets[subjects[-1] + 1])

    def select(self, subjects: Sequence[int] | np.ndarray) -> Dataset:
        """The subjects at these indices, in this order."""
        chosen = np.asarray(subjects, dtype=np.int64)
        starts = self.subject_offsets[chosen]
        counts = self.subject_offsets[chosen + 1] - starts
        sessions = spans(starts, counts)
        lengths = self.session_offsets[sessions + 1] - self.session_offsets[sessions]
        rows = spans(self.session_offsets[sessions], lengths)
        return self._with_trials(
            rows,
            subjects=tuple(self.subjects[index] for index in chosen),
            sessions=tuple(self.sessions[index] for index in sessions),
            subject_offsets=offsets_of(counts),
            session_offsets=offsets_of(lengths),
            groups=None if self.groups is None else tuple(self.groups[index] for index in chosen),
        )

    @cached_property
    def streams(self) -> tuple[Dataset, np.ndarray | slice]:
        """The trials with a "session" for each cue of each session, and where each came from.

        A stream's trials share a learner's state. Subjects keep their places, and
        ``values[order]`` puts any array with a value a trial in the streams' order.
        """
        if (cue := self.labels("cue")) is None:
            return self, slice(None)
        session = self.session_of_trial()
        pairs = session.astype(np.int64) * len(cue.names) + cue.codes
        _, first, stream = np.unique(pairs, return_index=True, return_inverse=True)
        # Streams are ordered by their first trials, so that the cues' codes do not matter.
        order = np.argsort(first[stream], kind="stable")
        lengths, first = np.bincount(stream)[np.argsort(first)], np.sort(first)
        split = self._with_trials(
            order,
            sessions=tuple(self.sessions[index] for index in session[first]),
            subject_offsets=np.searchsorted(first, self.subject_trial_offsets),
            session_offsets=offsets_of(lengths),
        )
        return split, order

    def _with_trials(self, rows: np.ndarray, **layout: Any) -> Dataset:
        return replace(
            self,
            trial=self.trial[rows],
            outcome=self.outcome[rows],
            estimate=self.estimate[rows],
            true_probability=None if self.true_probability is None else self.true_probability[rows],
            columns={name: column[rows] for name, column in self.columns.items()},
            **layout,
        )

    def to_frame(self) -> pd.DataFrame:
        """A row a trial, in the columns that `read_table` reads."""
        import pandas as pd

        def labels(values: tuple[str, ...], index: np.ndarray) -> pd.Index:
            return pd.Index(values, dtype="str").take(index)

        subject = self.subject_of_trial()
        columns = {
            "subject": labels(self.subjects, subject),
            "session": labels(self.sessions, self.session_of_trial()),
            "trial": self.trial,
            "outcome": self.outcome.astype(np.int8),
        }
        if not self.has_choices:
            columns["estimate"] = self.estimate
        for name, each in self.columns.items():
            values = labels(each.names, each.codes) if isinstance(each, Labels) else each
            columns.setdefault(name, values)  # An input may be named as one of the above is.
        if self.true_probability is not None:
            columns["true_probability"] = self.true_probability
        if self.groups is not None:
            columns["group"] = labels(self.groups, subject)
        frame = pd.DataFrame(columns)
        return frame.assign(simulated=True) if self.simulated else frame
