"""Putting a table's rows in order of subject, session and trial, and refusing doubtful orders."""

import re
from shlex import quote

import numpy as np

from problearn.data.table.header import KEYS, lookalike
from problearn.data.table.options import TableOptions
from problearn.data.table.rows import BLANK, Rows, changes
from problearn.data.table.trial_numbers import settle_trial_numbers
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
    rows.sort(KEYS)
    _trim_sessions(rows)
    _check_lookalikes(rows)
    settle_trial_numbers(rows, options)
    missing = np.isnan(rows.columns["outcome"])
    if missing.any() and not options.skip_missing_outcomes:
        raise _missing_outcome(rows, missing.argmax())


def _missing_outcome(rows: Rows, row: np.integer) -> InputError:
    return InputError(
        f"{rows.place(row, 'outcome')}: the outcome is missing. Fill it in, or give "
        "--skip-missing-outcomes to leave such rows out, as if nothing was shown."
    )


def _drop_rows_without_keys(rows: Rows, options: TableOptions) -> None:
    def blank(key: str) -> np.ndarray:
        return np.isnan(rows.columns[key]) if key == "trial" else rows.columns[key] == BLANK

    keys = [key for key in (*KEYS, "cue") if key in rows.columns]
    if not keys:
        return
    rows.leave_out(np.any([blank(key) for key in keys], axis=0) & rows.are_idle(), _NOT_TRIALS)
    for key in keys:
        stray = blank(key) & np.isnan(rows.columns["outcome"])
        if stray.any() and not options.skip_missing_outcomes:
            raise _missing_outcome(rows, stray.argmax())
        rows.leave_out(stray, f"with no outcome and no {key}")
        if (empty := blank(key)).any():
            raise InputError(
                f"{rows.place(empty.argmax(), key)}: the {key} is missing. Fill it in on every "
                f"trial's row, remove the row, or choose another column with --columns {key}=NAME."
            )
    if "trial" in keys:
        trial = rows.columns["trial"]
        if (odd := (trial != np.floor(trial)) | (trial > 2**53) | (trial < -(2**53))).any():
            raise InputError(
                f"{rows.place(odd.argmax(), 'trial')}: {trial[odd.argmax()]:.12g} is not a trial "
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


def _trim_sessions(rows: Rows) -> None:
    """Drop the idle rows before a session's first trial and after its last."""
    idle = rows.are_idle()
    if not idle.any():
        return
    begins = rows.session_begins()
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
                f"{rows.place(given[clash.argmax() + 1], lookalike(key))}: the value "
                f"{'goes back' if key == 'trial' else 'changes'} here, {clause}. Give --columns "
                f"{quote(f'{key}={name}')} if this is the {key}, or --ignore {quote(name)} if not."
            )


def _has_several_sessions(rows: Rows) -> bool:
    return bool((changes(rows.columns["session"]) & ~changes(rows.columns["subject"])).any())
