"""Reading a researcher's own table into a Dataset."""

from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from problearn.data import limits
from problearn.data.arranging import reports_after_outcomes
from problearn.data.dataset import Dataset
from problearn.data.table import values
from problearn.data.table.checks.direction import check_direction
from problearn.data.table.checks.timing import check_timing
from problearn.data.table.formats.opening import open_sheets
from problearn.data.table.header import Wanted
from problearn.data.table.options import TableOptions
from problearn.data.table.ordering import arrange, changes, is_idle, session_begins
from problearn.data.table.rows import Rows, gather_rows
from problearn.data.table.rows_as_typed import rows_as_typed
from problearn.errors import InputError
from problearn.progress import Progress
from problearn.text import listing

Source: TypeAlias = str | Path | pd.DataFrame
_DEFAULTS = TableOptions()


def read_table(
    source: Source,
    options: TableOptions = _DEFAULTS,
    *,
    name: str | None = None,
    progress: Progress | None = None,
) -> Dataset:
    """Read a table with a row a trial, stopping at anything ambiguous.

    Parameters
    ----------
    source
        A CSV, TSV, Excel or Parquet file, a folder with a file a subject, or a frame. It needs
        ``outcome`` and ``estimate``, and may have ``subject``, ``session``, ``trial``,
        ``true_probability``, ``group`` and ``simulated``.
    options
        Other column names, the timing, the task, and answers to what is ambiguous.
    name
        The Dataset's name; by default the file's or folder's, or "data" for a frame.
    progress
        Given notice of doubts about the timing or the direction of the reports.

    Returns
    -------
    Dataset
        Its `notes` say what was assumed or left out.

    Examples
    --------
    >>> frame = pd.DataFrame({"outcome": [1, 0, 1], "slider": [60, 45, 55]})
    >>> options = TableOptions(columns={"estimate": "slider"}, estimate_range=(0, 100))
    >>> read_table(frame, options).estimate
    array([0.6 , 0.45, 0.55])
    """
    progress = progress or Progress()
    rows = _arranged_rows(source, Wanted(("outcome", "estimate"), options))
    values.scale_estimates(rows, options)
    aligned = _keep_shown_trials(rows, options)
    as_given = _trials_of(rows)
    _check_direction(as_given, rows, options, progress)
    timing = _checked_timing(as_given, rows, options, progress)
    rows.columns["estimate"] = aligned
    del as_given, aligned
    _drop_silent_subjects(rows, source)

    data = _trials_of(rows)
    return replace(
        data,
        name=name or _name_of(source),
        true_probability=values.true_probabilities(rows),
        groups=values.groups_of(rows, data.subject_trial_offsets[:-1]),
        simulated=values.is_simulated(rows),
        task=options.task,
        timing=timing,
        notes=tuple(rows.notes),
    )


def read_rows(
    source: Source, options: TableOptions = _DEFAULTS
) -> tuple[pd.DataFrame, Dataset, np.ndarray]:
    """Read a table's outcomes, and keep its own rows so that columns can be added to them.

    Parameters
    ----------
    source, options
        As for `read_table`, but only ``outcome`` is needed. Reports are neither checked nor read.

    Returns
    -------
    frame : DataFrame
        The input's rows and columns as typed. A file's empty rows are dropped.
    data : Dataset
        Every subject's outcomes, with all estimates NaN.
    positions : (trials,) int64
        Each trial's position in `frame`. Rows that are not trials do not occur.
    """
    rows = _arranged_rows(source, Wanted(("outcome",), options))
    rows.leave_out(np.isnan(rows.columns["outcome"]), "with no outcome")
    rows.columns["estimate"] = np.full(len(rows), np.nan)
    data = replace(
        _trials_of(rows),
        name=_name_of(source),
        simulated=values.is_simulated(rows),
        task=options.task,
        notes=tuple(rows.notes),
    )
    frame, positions = rows_as_typed(source, rows)
    return frame, data, positions


def _name_of(source: Source) -> str:
    if isinstance(source, pd.DataFrame):
        return "data"
    path = Path(source).expanduser()
    return path.resolve().name if path.is_dir() else path.stem


def _place_of(source: Source) -> str:
    return "The frame" if isinstance(source, pd.DataFrame) else str(source)


def _arranged_rows(source: Source, wanted: Wanted) -> Rows:
    notes: list[str] = []
    opened = source if isinstance(source, pd.DataFrame) else Path(source).expanduser()
    rows = gather_rows(open_sheets(opened, wanted, notes), wanted)
    rows.notes += notes
    place = _place_of(source)
    if not len(rows):
        raise InputError(f"{place} has a header but no trials. Give it a row a trial.")
    subjects = len(rows.labels.get("subject", ())) - 1
    limits.check_limit(subjects, limits.MAX_SUBJECTS, "subjects", place)
    if "subject" not in rows.columns:
        rows.notes.append("There is no subject column, so all rows are taken as one subject's.")
    if "session" not in rows.columns:
        rows.notes.append("There is no session column, so each subject has one session.")
    values.note_similar_labels(rows)
    values.decode_outcomes(rows, wanted.options)
    if np.isnan(rows.columns["outcome"]).all():
        raise InputError(
            f"{place} has no outcome in column {rows.names['outcome']!r}. "
            "Choose another column with --columns outcome=NAME."
        )
    arrange(rows, wanted.options)
    lengths = np.diff(np.flatnonzero(session_begins(rows)), append=len(rows))
    limits.check_limit(len(lengths), limits.MAX_SESSIONS, "sessions", place)
    limits.check_limit(lengths.max(), limits.MAX_SESSION_TRIALS, "trials in one session", place)
    rows.columns["outcome"] = rows.columns["outcome"].astype(np.float64)
    return rows


def _trials_of(rows: Rows, outcome: np.ndarray | None = None) -> Dataset:
    starts = np.flatnonzero(session_begins(rows))
    first_sessions = np.flatnonzero(changes(rows.columns["subject"][starts]))
    return Dataset(
        name="",
        subjects=tuple(rows.label("subject", row) for row in starts[first_sessions]),
        sessions=tuple(rows.label("session", row) for row in starts),
        subject_offsets=np.append(first_sessions, len(starts)).astype(np.int64),
        session_offsets=np.append(starts, len(rows)).astype(np.int64),
        trial=rows.columns["trial"],
        outcome=rows.columns["outcome"] if outcome is None else outcome,
        estimate=rows.columns["estimate"],
    )


def _check_direction(data: Dataset, rows: Rows, options: TableOptions, progress: Progress) -> None:
    direction = check_direction(data)
    if not direction.against:
        return
    who = listing(data.subjects[subject] for subject in direction.against)
    if direction.systematic and options.estimates_for is None:
        row = data.subject_trial_offsets[direction.against[0]]
        raise InputError(
            f"{rows.where(row, 'estimate')} onwards: the reports run against the outcomes, falling "
            f"after a 1 and rising after a 0, most clearly for subject(s) {who}. If they give the "
            "probability of the other outcome, say so with --estimates-for zero; if that holds for "
            "only some subjects, recode theirs. To take them as they are, give --estimates-for one."
        )
    rows.notes.append(
        f"As read, the reports of subject(s) {who} run against the outcomes. "
        "Check which outcome they give the probability of."
    )
    progress.notice(rows.notes[-1])


def _checked_timing(data: Dataset, rows: Rows, options: TableOptions, progress: Progress) -> str:
    evidence = check_timing(data)
    if evidence.shows == "before" and options.timing is None:
        raise InputError(
            f"{rows.where(0, 'estimate')} onwards: across the cohort, reports follow the previous "
            "row's outcome and not their own row's, so they seem to have been given before it. "
            "This changes which model wins. Give --timing before, or --timing after if you know "
            "that each report came after its row's outcome."
        )
    sentence = evidence.sentence(options.timing)
    if evidence.casts_doubt(options.timing):
        progress.notice(sentence)
    return sentence


def _keep_shown_trials(rows: Rows, options: TableOptions) -> np.ndarray:
    """Drop the rows with no outcome, and return the report that followed each of the others."""
    rows.leave_out(is_idle(rows), "with no outcome")
    shown, reports = ~np.isnan(rows.columns["outcome"]), rows.columns["estimate"]
    if options.timing == "before":
        reports = reports_after_outcomes(_trials_of(rows, np.zeros(len(rows)))).estimate
    if shown.all():
        return reports
    if np.isnan(reports[shown]).all():
        raise InputError(
            f"{rows.where(shown.argmin(), 'estimate')}: every report is on a row with no outcome. "
            "To pair each with the outcome on the row above it, give --timing before."
        )
    rows.leave_out(~shown, "with no outcome beside the report")
    return reports[shown]


def _drop_silent_subjects(rows: Rows, source: Source) -> None:
    subject, labels = rows.columns["subject"], rows.labels["subject"]
    reports = np.zeros(len(labels), bool)
    reports[subject[~np.isnan(rows.columns["estimate"])]] = True
    if not reports.any():
        raise InputError(
            f"{_place_of(source)} has no report to score in column {rows.names['estimate']!r}. "
            "Choose another column with --columns estimate=NAME."
        )
    silent = [label for label, spoke in zip(labels, reports, strict=True) if label and not spoke]
    if silent:
        rows.notes.append(
            f"Left out for having no reports: subject(s) {listing(silent, len(silent))}."
        )
        rows.take(reports[subject])
