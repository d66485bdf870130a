"""From sheets of cells to rows that are decoded and in order."""

from collections.abc import Iterable

import numpy as np

from problearn.data import limits
from problearn.data.table.cells import code_of
from problearn.data.table.formats.sheet import Sheet
from problearn.data.table.gathering import gather_rows
from problearn.data.table.header import RESPONSES, Wanted, matching
from problearn.data.table.meanings import codes, labels, probabilities
from problearn.data.table.options import ROLES
from problearn.data.table.ordering import arrange
from problearn.data.table.rows import BLANK, Rows
from problearn.errors import InputError
from problearn.text import counted, listing

_FOR_RATINGS = ("estimate_range", "rating_scale")


def prepared_rows(sheets: Iterable[Sheet], wanted: Wanted, place: str) -> Rows:
    """The rows that may be trials, sorted, with outcomes and responses from 0 to 1."""
    rows, options = gather_rows(sheets, wanted), wanted.options
    if not len(rows):
        raise InputError(f"{place} has a header but no trials. Give it a row a trial.")
    _check_sheets(rows)
    _refuse_unused_missing_codes(rows, wanted, place)
    _decode(rows, wanted, place)
    labels.tidy_labels(rows)
    if "subject" in rows.columns:
        is_trial = ~np.isnan(rows.columns.get("trial", rows.columns["outcome"]))
        present = np.flatnonzero(np.bincount(rows.columns["subject"][is_trial])[1:]) + 1
        limits.check_limit(len(present), limits.MAX_SUBJECTS, "subjects", place)
        rows.subjects = {rows.labels["subject"][at] for at in present}
    else:
        rows.notes.append("No column is read as the subject, so all rows are one subject's.")
    if "session" not in rows.columns:
        rows.notes.append("No column is read as the session, so each subject has one session.")
    arrange(rows, options)
    lengths = np.diff(np.flatnonzero(rows.session_begins()), append=len(rows))
    limits.check_limit(len(lengths), limits.MAX_SESSIONS, "sessions", place)
    limits.check_limit(lengths.max(), limits.MAX_SESSION_TRIALS, "trials in one session", place)
    rows.columns["outcome"] = rows.columns["outcome"].astype(np.float64)
    if wanted.responses and rows.response == "estimate":
        probabilities.scale_estimates(rows, options)
    return rows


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


def _refuse_unused_missing_codes(rows: Rows, wanted: Wanted, place: str) -> None:
    """A code for a mistyped column would stay among the numbers."""
    options = wanted.options
    unread = {options.role_or_key(name) for name in rows.sheets[0].header} - rows.names.keys()
    responses = [rows.response] if wanted.responses else RESPONSES
    coded = ["outcome", *responses, *options.covariates, *options.inputs]
    for column, code in options.missing_codes:
        if column and options.role_or_key(column) not in {
            *unread,
            *map(options.role_or_key, coded),
        }:
            raise InputError(
                f"--missing has {f'{column}={code}'!r}, but in {place} a code can be for "
                f"{listing(coded)} only. Name one of those or, to drop rows, use --where."
            )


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


def _check_sheets(rows: Rows) -> None:
    """Note what was assumed of the files, and count the cells that only seem to be empty."""
    notes: dict[str, str] = {}
    for sheet in reversed(rows.sheets):
        notes |= sheet.notes
    rows.notes += notes.values()

    def places(kind: str, name: str) -> list[str]:
        return [
            f"{sheet.place}, row {number}"
            for sheet in rows.sheets
            for at, numbers in getattr(sheet, kind).items()
            if sheet.header[at : at + 1] and sheet.header[at].strip() == name
            for number in numbers
        ]

    for name in dict.fromkeys(name for role, name in rows.names.items() if role in ROLES):
        if found := places("uncalculated", name):
            raise InputError(
                f"{found[0]}, column {name!r}: {counted(len(found), 'formula')} in this column "
                "never had a result saved. Open the workbook in a spreadsheet program and save it."
            )
        if found := places("errors", name):
            rows.notes.append(
                f"Column {name!r} has {counted(len(found), 'error cell')}, such as #DIV/0!, taken "
                f"as empty (first: {found[0]})."
            )
    if any(sheet.hides_errors for sheet in rows.sheets) and rows.response in rows.columns:
        cells = rows.columns[rows.response]
        if empty := np.count_nonzero(
            cells == BLANK if rows.response == "choice" else np.isnan(cells)
        ):
            rows.notes.append(
                f"Column {rows.names[rows.response]!r} has {counted(int(empty), 'empty cell')}. "
                "In this kind of workbook, error cells and uncalculated formulas are among them."
            )
