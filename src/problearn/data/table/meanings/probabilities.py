"""Reports and true probabilities, as probabilities of outcome 1."""

import numpy as np
import pyarrow as pa

from problearn.data.table.cells import code_of
from problearn.data.table.gathering import estimate_format
from problearn.data.table.options import TableOptions
from problearn.data.table.rows import Rows
from problearn.errors import InputError
from problearn.text import counted

_ROUNDING = 1e-9
# A probability such as 1/3 may be saved with two decimals.
_SAVED_ROUNDING = 0.005 + _ROUNDING
_CLEAR_DISAGREEMENT = 4  # standard errors


def blank_missed_reports(rows: Rows, options: TableOptions, outcome_codes: set[str]) -> None:
    """Apply `missing`. A code for missing outcomes that is on the rating scale is a rating."""
    estimate, (low, high) = rows.columns["estimate"], sorted(options.estimate_range or (0, 1))
    for code in options.missing_in("estimate"):
        [number], _ = estimate_format(options).parse(pa.array([code]))
        found = estimate == number
        stated = code in options.missing_in("estimate", only=True)
        if not stated and code_of(code) in outcome_codes and low <= number <= high:
            real = found & ~np.isnan(rows.columns["outcome"])
            found &= ~real
            if real.any():
                rows.notes.append(
                    f"{code} marks missing outcomes but is also on the rating scale, so "
                    f"{counted(int(real.sum()), 'report')} of {code} stay(s) in. If it marks "
                    f"missed reports too, add --missing estimate={code}."
                )
        estimate[found] = np.nan


def scale_estimates(rows: Rows, options: TableOptions) -> None:
    """Turn the reports into probabilities of outcome 1."""
    estimate = rows.columns["estimate"]
    zero, one = options.estimate_range or (0, 1)
    low, high = sorted((zero, one))
    slack = _ROUNDING * (high - low)
    outside = (estimate < low - slack) | (estimate > high + slack)
    if outside.any():
        row = outside.argmax()
        raise InputError(
            f"{rows.place(row, 'estimate')}: {estimate[row]:.12g} is outside {low:g} to {high:g} "
            f"(the column runs from {np.nanmin(estimate):g} to {np.nanmax(estimate):g}). If the "
            "scale is another, give its ends, as in --estimate-range 0,100. If this is the code "
            f"for a missed report, give --missing {estimate[row]:.12g}."
        )
    if high >= 10:
        _refuse_probabilities(rows, low, high)
    estimate -= zero
    estimate /= one - zero
    np.clip(estimate, 0, 1, out=estimate)
    if options.estimates_for == "zero":
        np.subtract(1, estimate, out=estimate)
        rows.notes.append("Reports are for outcome 0, so each is replaced by 1 minus itself.")
    if scale := options.scale:
        outside = (estimate < scale.low - scale.step / 2) | (estimate > scale.high + scale.step / 2)
        if outside.any():
            row = outside.argmax()
            raise InputError(
                f"{rows.place(row, 'estimate')}: the probability {estimate[row]:.6g} is outside "
                f"--rating-scale, {scale.low:g} to {scale.high:g}. Correct the scale's ends."
            )


def _refuse_probabilities(rows: Rows, low: float, high: float) -> None:
    """Reports that are probabilities already would be squeezed into a corner of a wide scale."""
    estimate, subject = rows.columns["estimate"], rows.columns["subject"]
    uses_scale = np.zeros(len(rows.labels["subject"]), bool)
    uses_scale[subject[(estimate < 0) | (estimate > 1)]] = True
    suspect = (estimate > 0) & (estimate < 1) & ~uses_scale[subject]
    if suspect.any():
        row = suspect.argmax()
        raise InputError(
            f"{rows.place(row, 'estimate')}: subject {rows.label('subject', row)!r} has only "
            f"reports from 0 to 1, but --estimate-range is {low:g},{high:g}. Leave the option "
            "out, or put every subject on the same scale."
        )


def true_probabilities(rows: Rows, options: TableOptions) -> np.ndarray | None:
    """The hidden probabilities, if every trial has one."""
    values = rows.columns.get("true_probability")
    if values is None or np.isnan(values).all():
        return None
    if (outside := (values < 0) | (values > 1)).any():
        row = outside.argmax()
        raise InputError(
            f"{rows.place(row, 'true_probability')}: {values[row]:.12g} is outside 0 to 1. Write "
            "it as 0.85 or 85%, or give --columns true_probability= to ignore the column."
        )
    low, high = options.probability_range or (0, 1)
    if (outside := (values < low - _SAVED_ROUNDING) | (values > high + _SAVED_ROUNDING)).any():
        row = outside.argmax()
        raise InputError(
            f"{rows.place(row, 'true_probability')}: {values[row]:.12g} contradicts "
            f"--probability-range {low:g},{high:g}, as the column runs from {np.nanmin(values):g} "
            f"to {np.nanmax(values):g}. Correct the range, which the models rely on, or give "
            "--columns true_probability= to ignore the column."
        )
    if (empty := np.isnan(values)).any():
        place = rows.place(empty.argmax(), "true_probability")
        rows.notes.append(f"True probabilities are not used, as some are missing (first: {place}).")
        return None
    lean = values - 0.5
    agreement = 2 * (lean @ rows.columns["outcome"]) - lean.sum()
    if agreement < -_CLEAR_DISAGREEMENT * np.sqrt(lean @ lean):
        raise InputError(
            f"{rows.place(0, 'true_probability')} onwards: the true probabilities run against the "
            "outcomes. If they are for the other outcome, change --outcome-one or replace each by "
            "1 minus itself; or give --columns true_probability= to ignore the column."
        )
    return values
