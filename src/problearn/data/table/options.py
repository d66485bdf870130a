"""What the user can state about a table."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import isfinite
from typing import Literal
from unicodedata import normalize

from problearn.data.dataset import Task
from problearn.data.scale import Scale
from problearn.errors import InputError

ROLES = (
    "subject",
    "session",
    "trial",
    "outcome",
    "estimate",
    "choice",
    "cue",
    "condition",
    "true_probability",
    "group",
    "simulated",
)
_ANSWERS = {
    "timing": ("before", "after"),
    "estimates_for": ("one", "zero"),
    "duplicates": ("first", "last"),
}
_NUMBERS = {"probability_range": 2, "estimate_range": 2, "rating_scale": 3}


def column_key(name: str) -> str:
    """One spelling for the names of a column that differ only in case and spacing."""
    words = re.sub(r"[\s_.\-\u200b\ufeff]+", " ", normalize("NFC", name))
    return words.strip(" \"'").casefold().replace(" ", "_")


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """How to read a table. Each field is also the command-line option of the same name.

    Attributes
    ----------
    columns
        The table's own name for each role, such as ``{"estimate": "slider"}``. An empty name
        says that no column has that role, and ``"day+block"`` makes one label of two columns.
    where
        Which rows to keep, as ``{"zone": "final"}`` or ``["zone=final", "phase!=practice"]``.
        Of several values that one column should equal, any will do.
    ignore
        Columns that do not divide the trials into sessions or cues, though they seem to.
    timing
        Whether a row's report was given before or after that row's outcome.
    hazard, probability_range
        The task's chance of a change on each trial, and the range of its hidden probability.
    outcome_one
        The outcome code that counts as 1.
    choice_one
        The code for choosing outcome 1, if choices and outcomes have different codes.
    estimate_range
        The reports that stand for probabilities 0 and 1, such as ``(0, 100)`` or ``(960, 660)``.
    rating_scale
        The lowest and highest rating that could be given and the step, all as probabilities.
    missing
        Codes for a missed report or outcome, such as ``[-99]``; ``"age=-99"`` is for one column,
        which may go by its role or its own name.
    estimates_for
        Whether reports give the probability of outcome one or of outcome zero.
    duplicates
        Which of the rows with the same subject, session and trial to keep.
    skip_missing_outcomes
        Leave out rows that have no outcome.
    allow_gaps
        Take a session's rows as consecutive trials even where the trial numbers jump.
    sheet
        The name of the sheet to read in a workbook, or of the table in an R or MATLAB file.
    covariates
        Columns that hold one number a subject.
    inputs
        Further columns to keep in `Dataset.columns`. `run` and `predict` add those that their
        models read, so the command line has no such option.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    where: Mapping[str, object] | Sequence[str] = ()
    ignore: Sequence[str] = ()
    timing: Literal["before", "after"] | None = None
    hazard: float | None = None
    probability_range: tuple[float, float] | None = None
    outcome_one: str | float | None = None
    choice_one: str | float | None = None
    estimate_range: tuple[float, float] | None = None
    rating_scale: tuple[float, float, float] | None = None
    missing: Sequence[str | float] = ()
    estimates_for: Literal["one", "zero"] | None = None
    duplicates: Literal["first", "last"] | None = None
    skip_missing_outcomes: bool = False
    allow_gaps: bool = False
    sheet: str | None = None
    covariates: Sequence[str] = ()
    inputs: Sequence[str] = ()

    def __post_init__(self) -> None:
        for role in self.columns:
            if role not in ROLES:
                raise InputError(
                    f"--columns names the role {role!r}, but the roles are {', '.join(ROLES)}. "
                    "Put the role first, as in --columns estimate=slider."
                )
        for option, answers in _ANSWERS.items():
            if getattr(self, option) not in (None, *answers):
                raise InputError(
                    f"--{option.replace('_', '-')} is {getattr(self, option)!r}. "
                    f"Give {' or '.join(answers)}."
                )
        if self.columns.get("estimate") and self.columns.get("choice"):
            raise InputError("--columns names both an estimate and a choice. Keep the one to fit.")
        for option, count in _NUMBERS.items():
            given = getattr(self, option)
            if given is not None and not (
                len(given) == count and all(map(isfinite, given)) and given[0] != given[1]
            ):
                raise InputError(
                    f"--{option.replace('_', '-')} is {given}. "
                    f"Give {count} numbers, with two different ends."
                )
        if isinstance(self.where, Mapping):
            pairs = [f"{name}={one}" for name, some in self.where.items() for one in _several(some)]
            object.__setattr__(self, "where", pairs)
        for option in ("where", "ignore", "missing", "covariates", "inputs"):
            object.__setattr__(self, option, _several(getattr(self, option)))
        _ = self.task, self.scale, self.filters  # Each checks its own options.

    @property
    def task(self) -> Task:
        """The task that `hazard` and `probability_range` describe."""
        return Task(self.hazard, *(self.probability_range or ()))

    @property
    def scale(self) -> Scale | None:
        """The scale that `rating_scale` describes."""
        return Scale(*self.rating_scale) if self.rating_scale else None

    @property
    def filters(self) -> dict[tuple[str, bool], list[str]]:
        """The values in `where`, by their column and by whether it should equal one of them."""
        found: dict[tuple[str, bool], list[str]] = {}
        for pair in self.where:
            name, equals, value = str(pair).partition("=")
            if not (equals and name.strip("! ")):
                raise InputError(f"--where has {pair!r}. Write COLUMN=VALUE or COLUMN!=VALUE.")
            key = name.removesuffix("!").strip(), not name.endswith("!")
            found.setdefault(key, []).append(value.strip())
        return found

    def role_or_key(self, name: str) -> str:
        """The role that `columns` gives this column or, if it gives none, its `column_key`."""
        key = column_key(name)
        roles = (role for role, own in self.columns.items() if own and column_key(own) == key)
        return key if self.columns.get(key) else next(roles, key)

    @property
    def missing_codes(self) -> list[tuple[str, str]]:
        """The column that each code in `missing` is for, or "" for any; and the code."""
        pairs = (str(each).rpartition("=") for each in self.missing)
        return [(column.strip(), code.strip()) for column, _, code in pairs]

    def missing_in(self, name: str, *, only: bool = False) -> list[str]:
        """The codes in `missing` that are for this role or column, or `only` for it."""
        return [
            code
            for column, code in self.missing_codes
            if (self.role_or_key(column) == self.role_or_key(name) if column else not only)
        ]


def _several(given: object) -> tuple[object, ...]:
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)


def with_inputs(table: TableOptions | None, columns: Iterable[str]) -> TableOptions:
    """The options, under which the columns that models read are read too."""
    table = table or TableOptions()
    return replace(table, inputs=list(dict.fromkeys([*table.inputs, *columns])))
