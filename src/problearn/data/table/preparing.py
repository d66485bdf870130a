"""From sheets of cells to rows that are decoded and in order."""

from collections.abc import Iterable

import numpy as np

from problearn.data import limits
from problearn.data.table.cells import code_of
from problearn.data.table.formats.sheet import Sheet
from problearn.data.table.gathering import gather_rows
from problearn.data.table.header import Wanted, matching
from problearn.data.table.meanings import codes, labels, probabilities
from problearn.data.table.ordering import arrange, session_begins
from problearn.data.table.rows import Rows
from problearn.errors import InputError

_FOR_RATINGS = ("estimate_range", "rating_scale")


def prepared_rows(sheets: Iterable[Sheet], wanted: Wanted, place: str, notes: list[str]) -> Rows:
    """The rows that may be trials, sorted, with outcomes and responses from 0 to 1."""
    rows, options = gather_rows(sheets, wanted), wanted.options
    if not len(rows):
        raise InputError(f"{place} has a header but no trials. Give it a row a trial.")
    rows.notes += [*notes, *_notes_on_sheets(rows)]
    _decode(rows, wanted, place)
    labels.tidy_labels(rows)
    if "subject" in rows.columns:
        keyed = np.any([rows.columns["subject"] == 0, _lacks_trial(rows)], axis=0)
        present = np.flatnonzero(np.bincount(rows.columns["subject"][~keyed]))
        limits.check_limit(len(present), limits.MAX_SUBJECTS, "subjects", place)
        rows.subjects = {rows.labels["subject"][at] for at in present}
    else:
        rows.notes.append("No column is read as the subject, so all rows are one subject's.")
    if "session" not in rows.columns:
        rows.notes.append("No column is read as the session, so each subject has one session.")
    arrange(rows, options)
    lengths = np.diff(np.flatnonzero(session_begins(rows)), append=len(rows))
    limits.check_limit(len(lengths), limits.MAX_SESSIONS, "sessions", place)
    limits.check_limit(lengths.max(), limits.MAX_SESSION_TRIALS, "trials in one session", place)
    rows.columns["outcome"] = rows.columns["outcome"].astype(np.float64)
    if wanted.responses and rows.response == "estimate":
        probabilities.scale_estimates(rows, options)
    return rows


def _lacks_trial(rows: Rows) -> np.ndarray:
    return np.isnan(rows.columns.get("trial", rows.columns["outcome"]))


def _decode(rows: Rows, wanted: Wanted, place: str) -> None:
    options = wanted.options
    outcome_codes, missing_codes = codes.decode_outcomes(rows, options)
    if np.isnan(rows.columns["outcome"]).all():
        raise InputError(
            f"{place} has no outcome in column {rows.names['outcome']!r}. "
            "Choose another column with --columns outcome=NAME."
        )
    if wanted.responses:
        _refuse_options_for_other_responses(rows, wanted, place)
    if "estimate" in rows.columns:
        probabilities.blank_missed_reports(rows, options, missing_codes)
    elif wanted.responses:
        codes.decode_choices(rows, options, outcome_codes)
    elif "choice" in rows.columns:
        # Unscored, a choice only tells a trial from a row of instructions.
        made = [0.0 if code_of(label) else np.nan for label in rows.labels["choice"]]
        rows.columns["choice"] = np.array(made)[rows.columns["choice"]]


def _refuse_options_for_other_responses(rows: Rows, wanted: Wanted, place: str) -> None:
    options, role = wanted.options, rows.response
    for option in _FOR_RATINGS if role == "choice" else ("choice_one",):
        if getattr(options, option) is not None:
            raise InputError(
                f"--{option.replace('_', '-')} does not apply to {place}, whose column "
                f"{rows.names[role]!r} is read as the {role}. Leave it out, or name the column to "
                "fit with --columns estimate=NAME or choice=NAME."
            )
    if role == "choice" and options.timing == "after":
        raise InputError(
            "--timing after does not apply to choices, which are made before their row's outcome. "
            "Put each choice on the row of the outcome that it predicts, and leave the option out."
        )
    unstated = options.columns.keys().isdisjoint(("estimate", "choice"))
    if role == "estimate" and unstated and matching("choice", rows.sheets[0].header):
        rows.notes.append("The estimates are read. For the choices, give --columns choice=choice.")


def _notes_on_sheets(rows: Rows) -> list[str]:
    """The first note on each topic, and a count of the error cells in each column that is read."""
    notes: dict[str, str] = {}
    for sheet in reversed(rows.sheets):
        notes |= sheet.notes
    for name in dict.fromkeys(rows.names.values()):
        places = [
            f"{sheet.place}, row {number}"
            for sheet in rows.sheets
            for at, numbers in sheet.errors.items()
            if sheet.header[at].strip() == name
            for number in numbers
        ]
        if places:
            notes[f"errors in {name}"] = (
                f"Column {name!r} has an error value, such as #DIV/0!, in {len(places):,} "
                f"cell(s), which are taken as empty (first: {places[0]})."
            )
    return list(notes.values())
