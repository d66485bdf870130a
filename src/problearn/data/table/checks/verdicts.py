"""Stopping, or warning, where the trials contradict the way that a table was read."""

from collections.abc import Iterator
from dataclasses import dataclass
from shlex import quote

import numpy as np

from problearn.data.dataset import Dataset
from problearn.data.table.cells import distinct_labels
from problearn.data.table.checks import responses
from problearn.data.table.checks.direction import check_direction, check_direction_of_streams
from problearn.data.table.checks.hidden_streams import Trials
from problearn.data.table.checks.timing import check_timing
from problearn.data.table.meanings.further_columns import unused_columns
from problearn.data.table.options import TableOptions, column_key
from problearn.data.table.rows import Rows
from problearn.errors import InputError
from problearn.progress import Progress
from problearn.text import listing

_ROWS_SEARCHED_FOR_STREAMS = 30_000
_SHORTEST_STREAM = 3
_AS_THEY_ARE = "To take them as they are, give --estimates-for one."


def check_reading(data: Dataset, rows: Rows, options: TableOptions, progress: Progress) -> str:
    """Run every check on the rows as they stand, and return a sentence on the timing."""
    checks = _Checks(data, rows, options, progress)
    checks.kind_of_response()
    checks.cues()
    checks.hidden_streams()
    if data.has_choices:
        checks.choices()
    checks.direction()
    if data.has_choices:
        return "Each choice is taken as made before its row's outcome."
    checks.scale()
    return checks.timing()


@dataclass
class _Checks:
    data: Dataset
    rows: Rows
    options: TableOptions
    progress: Progress

    @property
    def noun(self) -> str:
        return "choices" if self.data.has_choices else "reports"

    def stop(self, text: str, row: int | np.integer = 0, role: str = "") -> InputError:
        return InputError(f"{self.rows.place(row, role or self.rows.response)} onwards: {text}")

    def warn(self, text: str) -> None:
        self.rows.notes.append(text)
        self.progress.notice(text)

    def kind_of_response(self) -> None:
        role = self.rows.response
        if responses.are_the_outcomes(self.data):
            raise self.stop(
                f"the {self.noun} are the outcomes over again. Name the subject's own response "
                f"with --columns {role}=NAME, and what was shown with --columns outcome=NAME."
            )
        if role == "estimate" and responses.are_binary(self.data.estimate):
            raise self.stop(
                "every report is 0 or 1, so these are choices and not probabilities. Read them "
                f"with --columns {quote('choice=' + self.rows.names[role])}, with each on the row "
                "of the outcome that it predicts."
            )

    def cues(self) -> None:
        """A column may be called cue and hold something else, such as an onset or the outcome."""
        streams = self.data.streams[0]
        if streams is self.data or "cue" in self.options.columns:
            return
        starts = streams.session_offsets[:-1]
        varies = np.maximum.reduceat(streams.outcome, starts) > np.minimum.reduceat(
            streams.outcome, starts
        )
        if (
            streams.typical_size[1] < _SHORTEST_STREAM <= self.data.typical_size[1]
            or not varies.any()
        ):
            raise self.stop(
                "each cue has its own learner, but these hardly recur or always have the same "
                "outcome. Give --columns cue= to ignore the column, or cue=cue to use it.",
                role="cue",
            )

    def _unused_labels(self, rows: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        ignored = {column_key(name) for name in self.options.ignore}
        for name, cells in unused_columns(self.rows, self.rows.origin[rows].max() + 1).items():
            cells = cells.take(self.rows.origin[rows])
            if column_key(name) not in ignored and 1 < len(cells.unique()) <= len(rows) / 4:
                yield name, distinct_labels(cells)[1]

    def hidden_streams(self) -> None:
        streams, order = self.data.streams
        rows = np.arange(len(self.rows))[order]
        last = min(len(rows), _ROWS_SEARCHED_FOR_STREAMS) - 1
        searched = np.flatnonzero(
            self.rows.origin[rows] <= np.partition(self.rows.origin, last)[last]
        )
        trials = Trials(
            np.searchsorted(streams.session_offsets, searched, side="right"),
            streams.outcome[searched],
            streams.responses[searched],
            sees_outcome=not streams.has_choices,
        )
        rows = rows[searched]
        for name, label in self._unused_labels(rows):
            tests = {"session": trials.restart_with, "cue": trials.interleaved_by}
            for role, test in tests.items():
                if self.options.columns.get(role) != "" and (at := test(label)) is not None:
                    raise InputError(
                        f"{self.rows.place(rows[at])}, column {name!r}: {self._hidden(role, name)} "
                        f"If the models should learn on regardless, give --ignore {quote(name)}."
                    )

    def _hidden(self, role: str, name: str) -> str:
        divides = (
            role in self.rows.names
            and self.rows.columns[role].min() < self.rows.columns[role].max()
        )
        columns = quote(f"{role}={self.rows.names[role]}+{name}" if divides else f"{role}={name}")
        if role == "cue":
            return (
                f"the {self.noun} carry on from the last trial with the same value here, and not "
                f"from the trial before. If it is a cue, give --columns {columns}."
            )
        return (
            f"the {self.noun} start afresh whenever the value changes, as here. If it marks "
            f"blocks, give --columns {columns}; if people or cues, name it as the subject or cue."
        )

    def choices(self) -> None:
        streams = self.data.streams[0]
        if self.options.estimates_for is None and responses.outcomes_are_rewards(streams):
            raise self.stop(
                "choices repeat after one code and switch after the other, so the column seems to "
                "say whether the choice was correct or rewarded. The outcome must be the option "
                "that was right: the choice where it was correct, and the other where not. Tasks "
                f"that reveal only the chosen option's outcome are out of scope. {_AS_THEY_ARE}",
                role="outcome",
            )
        if self.options.timing is None and responses.follow_their_own_outcomes(streams):
            raise self.stop(
                "the choices follow their own row's outcome, so they seem to have been made after "
                "it. Put each on the row of the outcome that it predicts or, if you know that it "
                "is there already, give --timing before."
            )

    def direction(self) -> None:
        streams, order = self.data.streams
        against = f"the {self.noun} run against the outcomes"
        settled = self.options.estimates_for is not None
        subjects = check_direction(streams)
        who = listing(streams.subjects[subject] for subject in subjects.against)
        if subjects.systematic and not settled:
            raise self.stop(
                f"{against}, falling after a 1 and rising after a 0, most clearly for subject(s) "
                f"{who}. If they are for the other outcome, say so with --estimates-for zero; if "
                f"that holds for only some subjects, recode theirs. {_AS_THEY_ARE}",
                streams.subject_trial_offsets[subjects.against[0]],
            )
        if who:
            self.warn(
                f"As read, the {self.noun} of subject(s) {who} run against the outcomes. "
                "Check which outcome they are for."
            )
        parts = check_direction_of_streams(streams, subjects.against)
        if not parts.systematic:
            return
        firsts = np.arange(len(self.rows))[order][streams.session_offsets[parts.against]]
        roles = [role for role in ("subject", "session", "cue") if role in self.rows.columns]
        which = listing(
            " ".join(f"{role} {self.rows.label(role, row)}" for role in roles) for row in firsts
        )
        if not settled:
            raise self.stop(
                f"{against} in some sessions only: {which}. If the colours were counterbalanced, "
                f"recode those so that every response is for outcome 1. {_AS_THEY_ARE}",
                firsts[0],
            )
        self.warn(f"As read, {against} in {which}. Check which outcome they are for.")

    def scale(self) -> None:
        ends = self.options.estimate_range
        if not ends or self.options.rating_scale:
            return
        if len(confined := responses.confined_subjects(self.data)):
            theirs = self.data.estimate[np.isin(self.data.subject_of_trial(), confined)]
            theirs = 1 - theirs if self.options.estimates_for == "zero" else theirs
            theirs = ends[0] + theirs * (ends[1] - ends[0])
            raise self.stop(
                f"--estimate-range is {ends[0]:g},{ends[1]:g}, but the reports of subject(s) "
                f"{listing(self.data.subjects[at] for at in confined)} only run from "
                f"{np.nanmin(theirs):g} to {np.nanmax(theirs):g}, far from how often the outcome "
                "is 1. Give the scale that was used, the same for everyone. If it is right, "
                "confirm it with --rating-scale, as in 0,1,0.01.",
                self.data.subject_trial_offsets[confined[0]],
            )

    def timing(self) -> str:
        evidence, stated = check_timing(self.data), self.options.timing
        if evidence.shows == "before" and stated is None:
            whose, remedy = "the reports", "Give --timing before"
            if evidence.before and evidence.after:
                whose = f"the reports of subject(s) {listing(evidence.before)}"
                remedy = (
                    "Other subjects' came after it. Move the early ones up a row within each "
                    "session, run the two parts separately"
                )
            raise self.stop(
                f"{whose} follow the previous row's outcome and not their own row's, so they seem "
                f"to have been given before it. This changes which model wins. {remedy}, or give "
                "--timing after if you know that each report came after its row's outcome."
            )
        sentence = evidence.sentence(stated)
        if evidence.casts_doubt(stated):
            self.progress.notice(sentence)
        return sentence
