"""Outcomes and choices, from their two codes to 0 and 1."""

from collections.abc import Collection

import numpy as np

from problearn.data.table.cells import code_of
from problearn.data.table.options import TableOptions
from problearn.data.table.rows import Rows
from problearn.errors import InputError
from problearn.text import listing


class _Coded:
    """A column's codes, of which at most two may occur on the rows that count."""

    def __init__(self, rows: Rows, role: str, counts: np.ndarray | slice) -> None:
        self.rows, self.role, self.counts = rows, role, counts
        self.cells = rows.columns[role]
        self.codes = [code_of(label) for label in rows.labels[role]]
        self.uses = np.bincount(self.cells[counts], minlength=len(self.codes))

    @property
    def seen(self) -> list[str]:
        """The codes that occur, the commonest first."""
        totals: dict[str, int] = {}
        for code, count in zip(self.codes, self.uses.tolist(), strict=True):
            if code and count:
                totals[code] = totals.get(code, 0) + count
        return sorted(totals, key=lambda code: -totals[code])

    def first_with(self, codes: Collection[str], filled: bool = True) -> str:
        labels = self.rows.labels[self.role]
        marked = [
            code in codes and bool(label) == filled for code, label in zip(self.codes, labels)
        ]
        candidates = np.arange(len(self.rows))[self.counts]
        row = candidates[np.array(marked)[self.cells[candidates]].argmax()]
        return f"{self.rows.place(row, self.role)} holds {self.rows.label(self.role, row)[:60]!r}"

    def blank(self, missing: set[str]) -> None:
        """Take these codes as empty, and check that two at most are left."""
        self.codes = ["" if code in missing else code for code in self.codes]
        role, seen = self.role, self.seen
        if len(seen) > 2:
            expected = {"0", "1"} if {"0", "1"} <= set(seen) else set(seen[:2])
            raise InputError(
                f"{self.first_with(set(seen) - expected)}. {role.capitalize()}s have two codes, "
                f"but this column has {listing(seen, 6)}. Correct it, mark a code as missing with "
                f"--missing CODE, or choose another column with --columns {role}=NAME."
            )
        labels = self.rows.labels[role]
        blanked = (
            label and uses and not code for label, uses, code in zip(labels, self.uses, self.codes)
        )
        if len(seen) == 1 and any(blanked):
            raise InputError(
                f"{self.first_with({''})}, which is read as missing and leaves {seen[0]} as the "
                f"only {role}. If it is the other {role}, recode it as 0 or, if --missing names "
                f"it too, give --{role}-one. If not, empty those cells."
            )

    def decode(self, one: str, stated: object) -> None:
        """Replace the column's labels by 0, 1 or NaN."""
        seen = self.seen
        if stated is not None and seen and one not in seen:
            raise InputError(
                f"--{self.role}-one is {stated!r}, but {self.first_with(seen)} and the only codes "
                f"are {listing(sorted(seen))}. Give one of those."
            )
        meanings = [float(code == one) if code in seen else np.nan for code in self.codes]
        self.rows.columns[self.role] = np.array(meanings, np.float32)[self.cells]


def decode_outcomes(rows: Rows, options: TableOptions) -> tuple[set[str], set[str]]:
    """Make the outcomes 0, 1 or NaN. Returns their codes, and those that marked missing ones."""
    column, stated = _Coded(rows, "outcome", slice(None)), options.outcome_one
    one, given = "1" if stated is None else code_of(stated), set(column.seen)
    # The code for a missed report may also be a real outcome, as -1 is beside 1.
    applies = len(given) > 2 or stated is None
    column.blank(_missing(options, "outcome", {"0", "1", one} if applies else given))
    seen = set(column.seen)
    if stated is None and not seen <= {"0", "1"}:
        meaning = "counts as 1" if "choice" in rows.names else "the reports give the probability of"
        raise InputError(
            f"{column.first_with(seen - {'0', '1'})}: the outcomes are coded "
            f"{listing(sorted(seen))} and not 0 and 1. Say which one {meaning}, as in "
            f"--outcome-one {max(seen)}."
        )
    column.decode(one, stated)
    return seen | ({"0", "1"} if stated is None else set()), given - seen


def decode_choices(rows: Rows, options: TableOptions, outcome_codes: set[str]) -> None:
    """Make the choices 1 for outcome 1, 0 for the other, and NaN where there is none."""
    shown = ~np.isnan(rows.columns["outcome"])
    column, stated = _Coded(rows, "choice", shown), options.choice_one
    given = set(column.seen)
    shared = stated is None and (len(given) <= 2 or outcome_codes <= given)
    column.blank(_missing(options, "choice", outcome_codes if shared else {code_of(stated)}))
    seen = set(column.seen)
    if stated is None and not seen <= outcome_codes:
        raise InputError(
            f"{column.first_with(seen - outcome_codes)}: the choices are coded "
            f"{listing(sorted(seen))} and the outcomes {listing(sorted(outcome_codes))}. Say which "
            f"choice goes with outcome 1, as in --choice-one {max(seen)}. If a code marks a "
            "missed trial, give --missing CODE."
        )
    if len(seen) == 1 and stated is None and column.uses[0]:
        raise InputError(
            f"{column.first_with({''}, filled=False)}, and every other choice is {min(seen)}. If "
            "an empty cell is the other choice, as no-go is, fill it in. If those trials were "
            f"missed, give --choice-one {min(seen)}."
        )
    one = options.outcome_one if stated is None else stated
    column.decode("1" if one is None else code_of(one), stated)
    if options.estimates_for == "zero":
        rows.columns["choice"] = 1 - rows.columns["choice"]
        rows.notes.append("Choices are for outcome 0, so each is replaced by the other.")


def _missing(options: TableOptions, role: str, real: set[str]) -> set[str]:
    """The codes for missing values in a column, which `real` ones are only if named for it."""
    named = set(map(code_of, options.missing_in(role, only=True)))
    return (set(map(code_of, options.missing_in(role))) - real) | named
