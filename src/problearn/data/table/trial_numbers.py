"""Checking that each session's trials are numbered in turn, or numbering them."""

import numpy as np

from problearn.data.table.options import TableOptions
from problearn.data.table.rows import Rows, changes
from problearn.errors import InputError


def settle_trial_numbers(rows: Rows, options: TableOptions) -> None:
    """Give the sorted rows one number a trial, stopping at a repeat or a gap."""
    if "trial" not in rows.columns:
        _number_trials(rows)
    elif _counts_within_cues(rows):
        rows.sort(("subject", "session", "cue", "trial"))
        _check_numbers(rows, options, "cue")
        _interleave_cues(rows)
    else:
        _check_numbers(rows, options, "session")


def _session_name(rows: Rows, row: np.integer) -> str:
    return f"subject {rows.label('subject', row)!r}, session {rows.label('session', row)!r}"


def _absent_key_advice(rows: Rows) -> str:
    absent = [key for key in ("subject", "session") if key not in rows.names]
    if rows.sheets[0].subject is not None and "subject" in absent:
        absent.remove("subject")
    if not absent:
        return (
            "If these are different sessions or people, give them different labels, or name the "
            "column that tells them apart, as with --columns session=NAME or session=NAME+NAME."
        )
    return (
        f"No column is read as the {' or '.join(absent)}: if a new one starts here, add the column "
        f"or name it with --columns {','.join(f'{key}=NAME' for key in absent)}."
    )


def _counts_within_cues(rows: Rows) -> bool:
    """Whether more trial numbers follow each other within a cue than within a session."""
    if "cue" not in rows.columns:
        return False
    session, trial = np.cumsum(rows.session_begins()), rows.columns["trial"]
    by_cue = np.argsort(rows.columns["cue"], kind="stable")
    in_session, in_cue = (
        np.count_nonzero((np.diff(trial[order]) == 1) & (np.diff(session[order]) == 0))
        for order in (slice(None), by_cue)
    )
    return bool(in_cue > in_session)


def _interleave_cues(rows: Rows) -> None:
    """Give each session the order of its rows, if that keeps every cue's trials in order."""
    begins = rows.session_begins()
    as_typed = (begins | changes(rows.columns["cue"]))[1:] | (np.diff(rows.origin) > 0)
    rows.take(
        np.lexsort([rows.origin if as_typed.all() else rows.columns["trial"], begins.cumsum()])
    )


def _check_numbers(rows: Rows, options: TableOptions, within: str) -> None:
    for check in (_settle_duplicates, _check_gaps):
        check(rows, options, rows.session_begins() | changes(rows.columns[within]))


def _settle_duplicates(rows: Rows, options: TableOptions, begins: np.ndarray) -> None:
    repeats = ~(begins | changes(rows.columns["trial"]))
    if repeats.any() and options.duplicates is None:
        row = repeats.argmax()
        raise InputError(
            f"{rows.place(row, 'trial')}: trial {rows.columns['trial'][row]} of "
            f"{_session_name(rows, row)} is duplicated (see {rows.place(row - 1)}). "
            f"{_absent_key_advice(rows)} If the trial was logged twice, choose the row to keep "
            "with --duplicates first or --duplicates last."
        )
    unwanted = np.roll(repeats, -1) if options.duplicates == "last" else repeats
    rows.leave_out(unwanted, f"of duplicated trials, keeping the {options.duplicates}")


def _check_gaps(rows: Rows, options: TableOptions, begins: np.ndarray) -> None:
    trial = rows.columns["trial"]
    jumps = (np.diff(trial) != 1) & ~begins[1:]
    if not jumps.any():
        return
    row = jumps.argmax() + 1
    if not options.allow_gaps:
        raise InputError(
            f"{rows.place(row, 'trial')}: trials jump from {trial[row - 1]} to {trial[row]} in "
            f"{_session_name(rows, row)}. Models need every outcome that the subject saw, so "
            "restore the rows, with an empty estimate where there was no report. If no outcome "
            "was shown in between, give --allow-gaps."
        )
    rows.notes.append(
        f"Trials are taken as consecutive across {jumps.sum():,} gap(s) in their numbers "
        f"(first: {rows.place(row)})."
    )


def _number_trials(rows: Rows) -> None:
    """With no trial column, a session's rows must lie together for their order to mean anything."""
    begins = rows.session_begins()
    rank = np.empty(len(rows), np.int32)
    rank[np.argsort(rows.origin, kind="stable")] = np.arange(len(rows), dtype=np.int32)
    sheet = np.searchsorted(rows.starts, rows.origin, side="right")
    apart = ((np.diff(rank) != 1) | changes(sheet)[1:]) & ~begins[1:]
    if apart.any():
        row = apart.argmax() + 1
        raise InputError(
            f"{rows.place(row)}: {_session_name(rows, row)} resumes after breaking off at "
            f"{rows.place(row - 1)}, and no trial column gives the order. Add one, or name it "
            f"with --columns trial=NAME. {_absent_key_advice(rows)}"
        )
    starts = np.flatnonzero(begins)
    lengths = np.diff(starts, append=len(rows))
    rows.columns["trial"] = np.arange(1, len(rows) + 1) - np.repeat(starts, lengths)
