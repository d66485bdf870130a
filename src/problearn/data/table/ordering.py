"""Putting a table's rows in order of subject, session and trial, and refusing doubtful orders."""

import re
from shlex import quote

import numpy as np

from problearn.data.table.header import KEYS, lookalike
from problearn.data.table.options import TableOptions
from problearn.data.table.rows import BLANK, Rows
from problearn.errors import InputError

_NOT_TRIALS = "with neither an outcome nor a report, such as instructions"


def arrange(rows: Rows, options: TableOptions) -> None:
    """Sort the rows. Those with no outcome remain only if they stand for a trial."""
    _drop_rows_without_keys(rows, options)
    for key in ("subject", "session"):
        if key not in rows.columns:
            rows.columns[key] = np.ones(len(rows), np.int32)
            rows.labels[key] = ["", "1"]
        _rank_naturally(rows, key)
    _sort(rows, KEYS)
    _trim_sessions(rows)
    _check_lookalikes(rows)
    if "trial" not in rows.columns:
        _number_trials(rows)
    elif _counts_within_cues(rows):
        _sort(rows, ("subject", "session", "cue", "trial"))
        _check_numbers(rows, options, "cue")
        _interleave_cues(rows)
    else:
        _check_numbers(rows, options, "session")
    missing = np.isnan(rows.columns["outcome"])
    if missing.any() and not options.skip_missing_outcomes:
        raise _missing_outcome(rows, missing.argmax())


def session_begins(rows: Rows) -> np.ndarray:
    """Which of the sorted rows is the first of its session."""
    return changes(rows.columns["subject"]) | changes(rows.columns["session"])


def changes(values: np.ndarray) -> np.ndarray:
    """Which values differ from the one before. The first does."""
    changed = np.ones(len(values), bool)
    changed[1:] = values[1:] != values[:-1]
    return changed


def _missing_outcome(rows: Rows, row: np.integer) -> InputError:
    return InputError(
        f"{rows.where(row, 'outcome')}: the outcome is missing. Fill it in, or give "
        "--skip-missing-outcomes to leave such rows out, as if nothing was shown."
    )


def is_idle(rows: Rows) -> np.ndarray:
    """Which rows have neither an outcome nor a report."""
    idle = np.isnan(rows.columns["outcome"])
    return idle & np.isnan(rows.columns[rows.response]) if rows.response in rows.columns else idle


def _drop_rows_without_keys(rows: Rows, options: TableOptions) -> None:
    def blank(key: str) -> np.ndarray:
        return np.isnan(rows.columns[key]) if key == "trial" else rows.columns[key] == BLANK

    keys = [key for key in (*KEYS, "cue") if key in rows.columns]
    if not keys:
        return
    rows.leave_out(np.any([blank(key) for key in keys], axis=0) & is_idle(rows), _NOT_TRIALS)
    for key in keys:
        stray = blank(key) & np.isnan(rows.columns["outcome"])
        if stray.any() and not options.skip_missing_outcomes:
            raise _missing_outcome(rows, stray.argmax())
        rows.leave_out(stray, f"with no outcome and no {key}")
        if (empty := blank(key)).any():
            raise InputError(
                f"{rows.where(empty.argmax(), key)}: the {key} is missing. Fill it in on every "
                f"trial's row, remove the row, or choose another column with --columns {key}=NAME."
            )
    if "trial" in keys:
        trial = rows.columns["trial"]
        if (odd := (trial != np.floor(trial)) | (trial > 2**53) | (trial < -(2**53))).any():
            raise InputError(
                f"{rows.where(odd.argmax(), 'trial')}: {trial[odd.argmax()]:.12g} is not a trial "
                "number. Use whole numbers, or give --columns trial= to take the rows in order."
            )
        rows.columns["trial"] = trial.astype(np.int64)


def _natural_key(label: str) -> tuple[list[object], str]:
    """Orders s2 before s10. Digits are compared by length first, as `int` refuses long ones."""
    parts: list[object] = list(re.split(r"([0-9]+)", label.casefold()))
    digits = [str(part).lstrip("0") for part in parts[1::2]]
    parts[1::2] = [(len(number), number) for number in digits]
    return parts, label


def _rank_naturally(rows: Rows, key: str) -> None:
    labels = rows.labels[key]
    order = sorted(range(len(labels)), key=lambda index: _natural_key(labels[index]))
    rows.labels[key] = [labels[index] for index in order]
    rows.columns[key] = np.argsort(order).astype(np.int32)[rows.columns[key]]


def _sort(rows: Rows, roles: tuple[str, ...]) -> None:
    keys = [rows.columns[key] for key in reversed(roles) if key in rows.columns]
    descends = np.zeros(max(len(rows) - 1, 0), bool)
    for key in keys:
        descends = (key[1:] < key[:-1]) | (descends & (key[1:] == key[:-1]))
    if descends.any():
        # NumPy sorts 16-bit keys by radix, many times faster than wider ones.
        order = np.lexsort([_narrowed(key) for key in keys])
        del keys, key
        rows.take(order)


def _narrowed(key: np.ndarray) -> np.ndarray:
    return key.astype(np.int16) if key.min() >= 0 and key.max() < 2**15 else key


def _trim_sessions(rows: Rows) -> None:
    """Drop the idle rows before a session's first trial and after its last."""
    idle = is_idle(rows)
    if not idle.any():
        return
    begins = session_begins(rows)
    starts = np.flatnonzero(begins | changes(idle))
    at_edge = begins[starts] | np.append(begins[starts[1:]], True)
    rows.leave_out(idle & np.repeat(at_edge, np.diff(starts, append=len(rows))), _NOT_TRIALS)


def _check_lookalikes(rows: Rows) -> None:
    """Stop if a column that only resembles a key would have split or reordered the rows."""
    for key in KEYS:
        values = rows.columns.pop(lookalike(key), None)
        if values is None or (key == "session" and _has_several_sessions(rows)):
            continue
        given = np.flatnonzero(~np.isnan(values) if key == "trial" else values != BLANK)
        given = given[~np.isnan(rows.columns["outcome"][given])]
        values = values[given]
        clash = values[1:] < values[:-1] if key == "trial" else values[1:] != values[:-1]
        for outer in ("subject", "session", "cue") if key == "trial" else ("subject",):
            if outer in rows.columns:
                clash &= ~changes(rows.columns[outer][given])[1:]
        if clash.any():
            name = rows.names[lookalike(key)]
            clause = f"and no column is read as the {key}"
            if key in rows.names:
                clause = f"while {rows.names[key]!r} never does within a subject"
            raise InputError(
                f"{rows.where(given[clash.argmax() + 1], lookalike(key))}: the value "
                f"{'goes back' if key == 'trial' else 'changes'} here, {clause}. Give --columns "
                f"{quote(f'{key}={name}')} if this is the {key}, or --ignore {quote(name)} if not."
            )


def _has_several_sessions(rows: Rows) -> bool:
    return bool((changes(rows.columns["session"]) & ~changes(rows.columns["subject"])).any())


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
    session, trial = np.cumsum(session_begins(rows)), rows.columns["trial"]
    by_cue = np.argsort(rows.columns["cue"], kind="stable")
    in_session, in_cue = (
        np.count_nonzero((np.diff(trial[order]) == 1) & (np.diff(session[order]) == 0))
        for order in (slice(None), by_cue)
    )
    return bool(in_cue > in_session)


def _interleave_cues(rows: Rows) -> None:
    """Give each session the order of its rows, if that keeps every cue's trials in order."""
    begins = session_begins(rows)
    as_typed = (begins | changes(rows.columns["cue"]))[1:] | (np.diff(rows.origin) > 0)
    rows.take(
        np.lexsort([rows.origin if as_typed.all() else rows.columns["trial"], begins.cumsum()])
    )


def _check_numbers(rows: Rows, options: TableOptions, within: str) -> None:
    for check in (_settle_duplicates, _check_gaps):
        check(rows, options, session_begins(rows) | changes(rows.columns[within]))


def _settle_duplicates(rows: Rows, options: TableOptions, begins: np.ndarray) -> None:
    repeats = ~(begins | changes(rows.columns["trial"]))
    if repeats.any() and options.duplicates is None:
        row = repeats.argmax()
        raise InputError(
            f"{rows.where(row, 'trial')}: trial {rows.columns['trial'][row]} of "
            f"{_session_name(rows, row)} is duplicated (see {rows.where(row - 1)}). "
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
            f"{rows.where(row, 'trial')}: trials jump from {trial[row - 1]} to {trial[row]} in "
            f"{_session_name(rows, row)}. Models need every outcome that the subject saw, so "
            "restore the rows, with an empty estimate where there was no report. If no outcome "
            "was shown in between, give --allow-gaps."
        )
    rows.notes.append(
        f"Trials are taken as consecutive across {jumps.sum():,} gap(s) in their numbers "
        f"(first: {rows.where(row)})."
    )


def _number_trials(rows: Rows) -> None:
    """With no trial column, a session's rows must lie together for their order to mean anything."""
    begins = session_begins(rows)
    rank = np.empty(len(rows), np.int32)
    rank[np.argsort(rows.origin, kind="stable")] = np.arange(len(rows), dtype=np.int32)
    sheet = np.searchsorted(rows.starts, rows.origin, side="right")
    apart = ((np.diff(rank) != 1) | changes(sheet)[1:]) & ~begins[1:]
    if apart.any():
        row = apart.argmax() + 1
        raise InputError(
            f"{rows.where(row)}: {_session_name(rows, row)} resumes after breaking off at "
            f"{rows.where(row - 1)}, and no trial column gives the order. Add one, or name it "
            f"with --columns trial=NAME. {_absent_key_advice(rows)}"
        )
    starts = np.flatnonzero(begins)
    lengths = np.diff(starts, append=len(rows))
    rows.columns["trial"] = np.arange(1, len(rows) + 1) - np.repeat(starts, lengths)
