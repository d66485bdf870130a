"""What the outcomes, reports and other values in a table mean."""

from collections import Counter

import numpy as np

from problearn.data.table.cells import code_of
from problearn.data.table.options import TableOptions
from problearn.data.table.rows import BLANK, Rows
from problearn.errors import InputError
from problearn.text import listing

_ROUNDING = 1e-9
_CLEAR_DISAGREEMENT = 4  # standard errors


def decode_outcomes(rows: Rows, options: TableOptions) -> None:
    """Replace the outcome column's labels by 0, 1 or NaN."""
    cells, labels = rows.columns["outcome"], rows.labels["outcome"]
    codes = [code_of(label) for label in labels]
    one = None if options.outcome_one is None else code_of(options.outcome_one)
    missing = {code_of(code) for code in options.missing}
    # The code for a missed report may also be a real outcome, as -1 is beside 1.
    if len(set(codes) - {""}) > 2 or one is None:
        codes = ["" if code in missing - {"0", "1", one} else code for code in codes]
    counts: dict[str, int] = {}
    for code, count in zip(codes, np.bincount(cells, minlength=len(codes)), strict=True):
        if code and count:
            counts[code] = counts.get(code, 0) + count
    seen = sorted(counts, key=lambda code: -counts[code])

    def first_with(unexpected: set[str]) -> str:
        row = np.array([code in unexpected for code in codes])[cells].argmax()
        return f"{rows.where(row, 'outcome')} holds {rows.label('outcome', row)[:60]!r}"

    if len(seen) > 2:
        expected = {"0", "1"} if {"0", "1"} <= set(seen) else set(seen[:2])
        raise InputError(
            f"{first_with(set(seen) - expected)}. Outcomes have two codes, but this column has "
            f"{listing(seen, 6)}. Correct it, mark a code as missing with --missing CODE, or "
            "choose another column with --columns outcome=NAME."
        )
    blanked = np.array([bool(label) and not code for label, code in zip(labels, codes)])[cells]
    if len(seen) == 1 and blanked.any():
        row = blanked.argmax()
        raise InputError(
            f"{rows.where(row, 'outcome')} holds {rows.label('outcome', row)[:60]!r}, which is "
            f"read as missing and leaves {seen[0]} as the only outcome. If it is the other "
            "outcome, recode it as 0 or, if --missing names it too, give --outcome-one. "
            "If not, empty those cells."
        )
    if one is None and not set(seen) <= {"0", "1"}:
        raise InputError(
            f"{first_with(set(seen) - {'0', '1'})}: the outcomes are coded {listing(sorted(seen))} "
            "and not 0 and 1. Say which one the reports give the probability of, as in "
            f"--outcome-one {max(seen)}."
        )
    if one is not None and seen and one not in seen:
        raise InputError(
            f"--outcome-one is {options.outcome_one!r}, but {first_with(set(seen))} and the only "
            f"codes are {listing(sorted(seen))}. Give one of those."
        )
    meanings = [float(code == (one or "1")) if code else np.nan for code in codes]
    rows.columns["outcome"] = np.array(meanings, np.float32)[cells]


def scale_estimates(rows: Rows, options: TableOptions) -> None:
    """Turn the reports into probabilities of outcome 1."""
    estimate = rows.columns["estimate"]
    low, high = options.estimate_range or (0, 1)
    slack = _ROUNDING * (high - low)
    outside = (estimate < low - slack) | (estimate > high + slack)
    if outside.any():
        row = outside.argmax()
        raise InputError(
            f"{rows.where(row, 'estimate')}: {estimate[row]:.12g} is outside {low:g} to {high:g} "
            f"(the column runs from {np.nanmin(estimate):g} to {np.nanmax(estimate):g}). If the "
            "scale is another, give its ends, as in --estimate-range 0,100. If this is the code "
            f"for a missed report, give --missing {estimate[row]:.12g}."
        )
    if high >= 10:
        _refuse_probabilities(rows, low, high)
    estimate -= low
    estimate /= high - low
    np.clip(estimate, 0, 1, out=estimate)
    if options.estimates_for == "zero":
        np.subtract(1, estimate, out=estimate)
        rows.notes.append("Reports are for outcome 0, so each is replaced by 1 minus itself.")


def _refuse_probabilities(rows: Rows, low: float, high: float) -> None:
    """Reports that are probabilities already would be squeezed into a corner of a wide scale."""
    estimate, subject = rows.columns["estimate"], rows.columns["subject"]
    uses_scale = np.zeros(len(rows.labels["subject"]), bool)
    uses_scale[subject[(estimate < 0) | (estimate > 1)]] = True
    suspect = (estimate > 0) & (estimate < 1) & ~uses_scale[subject]
    if suspect.any():
        row = suspect.argmax()
        raise InputError(
            f"{rows.where(row, 'estimate')}: subject {rows.label('subject', row)!r} has only "
            f"reports from 0 to 1, but --estimate-range is {low:g},{high:g}. Leave the option "
            "out, or put every subject on the same scale."
        )


def true_probabilities(rows: Rows) -> np.ndarray | None:
    """The hidden probabilities, if every trial has one."""
    values = rows.columns.get("true_probability")
    if values is None or np.isnan(values).all():
        return None
    if (outside := (values < 0) | (values > 1)).any():
        row = outside.argmax()
        raise InputError(
            f"{rows.where(row, 'true_probability')}: {values[row]:.12g} is outside 0 to 1. Write "
            "it as 0.85 or 85%, or give --columns true_probability= to ignore the column."
        )
    if (empty := np.isnan(values)).any():
        place = rows.where(empty.argmax(), "true_probability")
        rows.notes.append(f"True probabilities are not used, as some are missing (first: {place}).")
        return None
    lean = values - 0.5
    agreement = 2 * (lean @ rows.columns["outcome"]) - lean.sum()
    if agreement < -_CLEAR_DISAGREEMENT * np.sqrt(lean @ lean):
        raise InputError(
            f"{rows.where(0, 'true_probability')} onwards: the true probabilities run against the "
            "outcomes. If they are for the other outcome, change --outcome-one or replace each by "
            "1 minus itself; or give --columns true_probability= to ignore the column."
        )
    return values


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
            f"{rows.where(row, 'group')}: subject {rows.label('subject', row)!r} {fault}. Give "
            "each subject one group on every row, or give --columns group= to ignore the column."
        )
    return tuple(rows.label("group", row) for row in subject_starts)


def note_similar_labels(rows: Rows) -> None:
    """Labels that differ only in case stay apart, but may be slips."""
    for role in ("subject", "session", "group"):
        labels = rows.labels.get(role, [])
        spellings = Counter(label.casefold() for label in labels)
        if similar := sorted(label for label in labels if spellings[label.casefold()] > 1):
            rows.notes.append(f"These are taken as different {role}s: {listing(similar)}.")


def is_simulated(rows: Rows) -> bool:
    """Whether every row is marked as simulated."""
    if "simulated" not in rows.columns:
        return False
    is_true = np.array([code_of(label) in ("1", "yes") for label in rows.labels["simulated"]])
    marked = is_true[rows.columns["simulated"]]
    if marked.any() and not marked.all():
        rows.notes.append(f"{marked.sum():,} of the {len(rows):,} trials are marked as simulated.")
    return bool(marked.all())
