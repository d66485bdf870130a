"""Reading a researcher's own table into a Dataset."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from problearn.data.arranging import reports_after_outcomes
from problearn.data.dataset import Dataset
from problearn.data.table.checks.verdicts import check_reading
from problearn.data.table.formats.opening import Opener, unzipped_name
from problearn.data.table.header import Wanted
from problearn.data.table.meanings import labels, probabilities
from problearn.data.table.meanings.further_columns import further_columns
from problearn.data.table.options import TableOptions
from problearn.data.table.preparing import prepared_rows
from problearn.data.table.proposals import proposal
from problearn.data.table.rows import Rows, changes
from problearn.data.table.rows_as_typed import TypedPart, rows_as_typed, typed_parts
from problearn.errors import InputError
from problearn.progress import Progress
from problearn.text import listing

type Source = str | Path | pd.DataFrame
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
        A file, a folder with a file a subject, or a frame. It needs ``outcome`` and either
        ``estimate`` or ``choice``, and may have ``subject``, ``session``, ``trial``, ``cue``,
        ``condition``, ``true_probability``, ``group`` and ``simulated``.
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
    with _rows_of(source, Wanted(options)) as rows:
        return _with_responses(rows, options, name or _name_of(source), progress or Progress())


@contextmanager
def table_in_parts(
    source: Source, options: TableOptions, progress: Progress
) -> Iterator[tuple[Dataset, Iterator[TypedPart]]]:
    """The Dataset of `read_table`, and the table's own rows, which are read within the block."""
    with _rows_of(source, Wanted(options)) as rows:
        yield _with_responses(rows, options, _name_of(source), progress), typed_parts(source, rows)


class TypedTable(NamedTuple):
    """A table's trials beside its own rows, so that columns can be added to those.

    Attributes
    ----------
    frame
        The input's rows and columns as typed. A file's empty rows are dropped.
    positions : (trials,) int64
        Each trial's position in `frame`. Rows that are not trials do not occur.
    has_choices
        Whether the table holds choices, even if they were not read.
    """

    frame: pd.DataFrame
    data: Dataset
    positions: np.ndarray
    has_choices: bool


def read_rows(
    source: Source,
    options: TableOptions = _DEFAULTS,
    *,
    responses: bool = False,
    progress: Progress | None = None,
) -> TypedTable:
    """As `read_table`, but without `responses` none is needed, checked or read."""
    with _rows_of(source, Wanted(options, responses)) as rows:
        if responses:
            data = _with_responses(rows, options, _name_of(source), progress or Progress())
        else:
            rows.leave_out(np.isnan(rows.columns["outcome"]), "with no outcome")
            rows.columns.pop("choice", None)
            rows.columns["estimate"] = np.full(len(rows), np.nan)
            data = _described(_trials_of(rows), rows, options, name=_name_of(source))
        frame, positions = rows_as_typed(source, rows)
    return TypedTable(frame, data, positions, rows.response == "choice")


def _name_of(source: Source) -> str:
    if isinstance(source, pd.DataFrame):
        return "data"
    path = Path(source).expanduser()
    return path.resolve().name if path.is_dir() else unzipped_name(path.name).stem


@contextmanager
def _rows_of(source: Source, wanted: Wanted) -> Iterator[Rows]:
    opened = source if isinstance(source, pd.DataFrame) else Path(source).expanduser()
    place = "The frame" if isinstance(source, pd.DataFrame) else str(source)
    with ExitStack() as cleanup:
        opener = Opener(wanted, cleanup)
        try:
            rows = prepared_rows(opener.sheets(opened), wanted, place)
        except InputError as error:
            if advice := proposal(error, opener.opened, wanted):
                raise InputError(f"{error}{advice}") from error.__cause__
            raise
        rows.notes += opener.notes
        yield rows


def _with_responses(rows: Rows, options: TableOptions, name: str, progress: Progress) -> Dataset:
    aligned = _keep_shown_trials(rows, options)
    data = _trials_of(rows)
    timing = check_reading(data, rows, options, progress)
    if aligned is not None:
        # An input is refused if it is a copy of the reports, on either row.
        rows.columns["unmoved"], rows.columns["estimate"] = rows.columns["estimate"], aligned
    if _drop_silent_subjects(rows) or aligned is not None:
        data = _trials_of(rows)
    return _described(
        data,
        rows,
        options,
        name=name,
        true_probability=probabilities.true_probabilities(rows, options),
        groups=labels.groups_of(rows, data.subject_trial_offsets[:-1]),
        timing=timing,
        scale=options.scale,
    )


def _described(data: Dataset, rows: Rows, options: TableOptions, **fields: Any) -> Dataset:
    return replace(
        data,
        columns={**data.columns, **further_columns(rows, data, options)},
        covariates=tuple(dict.fromkeys(options.covariates)),
        simulated=labels.is_simulated(rows),
        task=options.task,
        notes=tuple(rows.notes),
        **fields,
    )


def _trials_of(rows: Rows, outcome: np.ndarray | None = None) -> Dataset:
    starts = np.flatnonzero(rows.session_begins())
    first_sessions = np.flatnonzero(changes(rows.columns["subject"][starts]))
    columns, estimate = labels.trial_labels(rows), rows.columns.get("estimate")
    if estimate is None:
        columns["choice"], estimate = rows.columns["choice"], np.full(len(rows), np.nan)
    return Dataset(
        name="",
        subjects=tuple(rows.label("subject", row) for row in starts[first_sessions]),
        sessions=tuple(rows.label("session", row) for row in starts),
        subject_offsets=np.append(first_sessions, len(starts)),
        session_offsets=np.append(starts, len(rows)),
        trial=rows.columns["trial"],
        outcome=rows.columns["outcome"] if outcome is None else outcome,
        estimate=estimate,
        columns=columns,
    )


def _keep_shown_trials(rows: Rows, options: TableOptions) -> np.ndarray | None:
    """Drop the rows with no outcome. If reports are to move, return the one after each outcome."""
    rows.leave_out(rows.are_idle(), "with no outcome")
    shown, reports = ~np.isnan(rows.columns["outcome"]), rows.columns[rows.response]
    moves = options.timing == "before" and rows.response == "estimate"
    if moves:
        reports = reports_after_outcomes(_trials_of(rows, np.zeros(len(rows)))).estimate
    if not shown.all() and np.isnan(reports[shown]).all():
        raise InputError(
            f"{rows.place(shown.argmin(), rows.response)}: every report is on a row with no "
            "outcome. To pair each with the outcome on the row above it, give --timing before."
        )
    rows.leave_out(~shown, "with no outcome beside the report")
    return reports[shown] if moves else None


def _drop_silent_subjects(rows: Rows) -> bool:
    subject, names, role = rows.columns["subject"], rows.labels["subject"], rows.response
    responds = np.zeros(len(names), bool)
    responds[subject[~np.isnan(rows.columns[role])]] = True
    if not responds.any():
        raise InputError(
            f"{rows.place(0, role)} onwards: there is no report to score. "
            "Choose another column with --columns estimate=NAME or choice=NAME."
        )
    silent = [name for name, spoke in zip(names, responds) if not spoke and name in rows.subjects]
    if silent:
        rows.notes.append(
            f"Left out for having no reports: subject(s) {listing(silent, len(silent))}."
        )
        rows.take(responds[subject])
    return bool(silent)
