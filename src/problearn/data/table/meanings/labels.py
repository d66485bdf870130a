"""Subjects, sessions, cues, conditions and groups."""

import re
from collections import Counter

import numpy as np

from problearn.data.labels import Column, Labels
from problearn.data.table.cells import code_of, without_zero_decimals
from problearn.data.table.header import LABELS
from problearn.data.table.rows import BLANK, Rows
from problearn.errors import InputError
from problearn.text import listing

_NOT_AVAILABLE = {"na", "n/a", "#n/a", "<na>", "nan", "null"}
_NUMERAL = re.compile(r"-?\d+([.,]\d+)?")


def tidy_labels(rows: Rows) -> None:
    """Take 1 and 1.0 as one label, and NA among numbers as none. Drop columns with no label."""
    for role in LABELS:
        if role not in rows.columns:
            continue
        labels, cells = rows.labels[role], rows.columns[role]
        used = np.flatnonzero(np.bincount(cells[~np.isnan(rows.columns["outcome"])]))
        real = [labels[at] for at in used if labels[at].casefold() not in {"", *_NOT_AVAILABLE}]
        if not real and role not in ("subject", "session"):
            del rows.columns[role]
            continue
        numbered = real and all(map(_NUMERAL.fullmatch, real))
        firsts: dict[str, int] = {}
        merged = np.arange(len(labels), dtype=np.int32)
        for at, label in sorted(enumerate(labels), key=lambda pair: len(pair[1])):
            absent = numbered and label.casefold() in _NOT_AVAILABLE
            merged[at] = firsts.setdefault("" if absent else without_zero_decimals(label), at)
        if len(firsts) < len(labels):
            rows.columns[role] = merged[cells]
        if respelled := [at for at in used if merged[at] not in (at, BLANK)]:
            first = respelled[0]
            rows.notes.append(
                f"Labels such as {labels[merged[first]]!r} and {labels[first]!r} are taken as the "
                f"same {role}."
            )
        # Labels that differ only in case stay apart, but may be slips.
        spellings = Counter(label.casefold() for label in real)
        if similar := sorted(label for label in real if spellings[label.casefold()] > 1):
            rows.notes.append(f"These are taken as different {role}s: {listing(similar)}.")


def trial_labels(rows: Rows) -> dict[str, Column]:
    """The cue and the condition of each trial, where the table has them."""
    columns: dict[str, Column] = {}
    for role in ("cue", "condition"):
        if role not in rows.columns:
            continue
        if (empty := rows.columns[role] == BLANK).any():
            raise InputError(
                f"{rows.place(empty.argmax(), role)}: the {role} is missing. Fill it in on every "
                f"trial's row, or give --columns {role}= to ignore the column."
            )
        columns[role] = Labels(rows.columns[role], tuple(rows.labels[role])).compacted()
    return columns


def groups_of(rows: Rows, subject_starts: np.ndarray) -> tuple[str, ...] | None:
    """Each subject's group, given where each subject starts among the rows."""
    group = rows.columns.get("group")
    if group is None or not group.any():
        return None
    wrong = group == BLANK
    wrong[1:] |= (group[1:] != group[:-1]) & (np.diff(rows.columns["subject"]) == 0)
    if wrong.any():
        row = wrong.argmax()
        both = f"is in both {rows.label('group', row - 1)!r} and {rows.label('group', row)!r}"
        fault = "has no group" if group[row] == BLANK else both
        raise InputError(
            f"{rows.place(row, 'group')}: subject {rows.label('subject', row)!r} {fault}. Give "
            "each subject one group on every row, or give --columns group= to ignore the column. "
            f"If it changes within subjects, give --columns condition={rows.names['group']}."
        )
    return tuple(rows.label("group", row) for row in subject_starts)


def is_simulated(rows: Rows) -> bool:
    """Whether every row is marked as simulated."""
    if "simulated" not in rows.columns:
        return False
    is_true = np.array([code_of(label) in ("1", "yes") for label in rows.labels["simulated"]])
    marked = is_true[rows.columns["simulated"]]
    if marked.any() and not marked.all():
        rows.notes.append(f"{marked.sum():,} of the {len(rows):,} trials are marked as simulated.")
    return bool(marked.all())
