"""What the user can state about a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import isfinite
from typing import Literal

from problearn.data.dataset import Task
from problearn.errors import InputError

ROLES = (
    "subject",
    "session",
    "trial",
    "outcome",
    "estimate",
    "true_probability",
    "group",
    "simulated",
)
_CHOICES = {
    "timing": ("before", "after"),
    "estimates_for": ("one", "zero"),
    "duplicates": ("first", "last"),
}


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """How to read a table. Each field is also the command-line option of the same name.

    Attributes
    ----------
    columns
        The table's own name for each role, such as ``{"estimate": "slider"}``. An empty name
        says that no column has that role.
    timing
        Whether a row's report was given before or after that row's outcome.
    hazard, probability_range
        The task's chance of a change on each trial, and the range of its hidden probability.
    outcome_one
        The outcome code that counts as 1.
    estimate_range
        The reports that stand for probabilities 0 and 1, such as ``(0, 100)``.
    missing
        Codes for a missed report, such as ``[-99]``.
    estimates_for
        Whether reports give the probability of outcome one or of outcome zero.
    duplicates
        Which of the rows with the same subject, session and trial to keep.
    skip_missing_outcomes
        Leave out rows that have no outcome.
    allow_gaps
        Take a session's rows as consecutive trials even where the trial numbers jump.
    sheet
        The name of the sheet to read in a workbook.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    timing: Literal["before", "after"] | None = None
    hazard: float | None = None
    probability_range: tuple[float, float] | None = None
    outcome_one: str | float | None = None
    estimate_range: tuple[float, float] | None = None
    missing: Sequence[str | float] = ()
    estimates_for: Literal["one", "zero"] | None = None
    duplicates: Literal["first", "last"] | None = None
    skip_missing_outcomes: bool = False
    allow_gaps: bool = False
    sheet: str | None = None

    def __post_init__(self) -> None:
        for role in self.columns:
            if role not in ROLES:
                raise InputError(
                    f"--columns names the role {role!r}, but the roles are {', '.join(ROLES)}. "
                    "Put the role first, as in --columns estimate=slider."
                )
        for option, choices in _CHOICES.items():
            if getattr(self, option) not in (None, *choices):
                raise InputError(
                    f"--{option.replace('_', '-')} is {getattr(self, option)!r}. "
                    f"Give {' or '.join(choices)}."
                )
        for option in ("probability_range", "estimate_range"):
            ends = getattr(self, option)
            if ends is not None and not (
                len(ends) == 2 and all(map(isfinite, ends)) and ends[0] < ends[1]
            ):
                raise InputError(
                    f"--{option.replace('_', '-')} is {ends}. Give two increasing numbers."
                )
        single = isinstance(self.missing, str | int | float)
        object.__setattr__(self, "missing", (self.missing,) if single else tuple(self.missing))
        _ = self.task  # Task checks the hazard and the range.

    @property
    def task(self) -> Task:
        """The task that `hazard` and `probability_range` describe."""
        return Task(self.hazard, *(self.probability_range or ()))
