"""Finding a table's header, and the column that plays each role."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from problearn.data.table.options import ROLES, TableOptions, column_key
from problearn.errors import InputError
from problearn.text import listing

HEADER_SEARCH_ROWS = 100
KEYS = ("subject", "session", "trial")
RESPONSES = ("estimate", "choice")
LABELS = ("subject", "session", "cue", "condition", "group")
_MAY_SHARE_A_COLUMN = ({"condition", "session"}, {"condition", "cue"}, {"group", "session"})

# Columns that are never used unasked, but are checked in case they should have been.
_COUNTER = r"_?(id|idx|index|n|nr|no|num|number|code|name|#)?"
LOOKALIKES = {
    "subject": rf"(subject|subj|sub|sbj|participant|ppt|pp|person|worker|observer){_COUNTER}"
    r"|(prolific_)?p?id",
    "session": rf"(session|sess|ses|block|run|sequence|day){_COUNTER}|(block|run)s?_this(rep)?n",
    "trial": rf"trials?{_COUNTER}|trials?_this(trial)?n|outcome_idx|t",
}


def lookalike(role: str) -> str:
    """The name under which a column that only resembles `role` is kept."""
    return f"{role}?"


def matching(name: str, header: Sequence[str]) -> list[int]:
    """The columns of this name or, if there is none, those that differ only in case and spacing."""
    exact = [at for at, cell in enumerate(header) if cell == name]
    return exact or [at for at, cell in enumerate(header) if column_key(cell) == column_key(name)]


def position_of(name: str, header: Sequence[str], place: str, wanted_by: str) -> int:
    """The one column that an option or a model names."""
    if len(found := matching(name, header)) != 1:
        raise InputError(
            f"{place} has {len(found) or 'no'} column{'s' if found else ''} {name!r}, which "
            f"{wanted_by} needs. Its columns are {listing(filter(None, header), 40)}."
        )
    return found[0]


class AbsentColumnError(InputError):
    """A table lacks the column for a role."""


class HeaderScore(NamedTuple):
    """Whether a row names the columns that are needed, and its numbers of roles and of words."""

    will_do: bool
    roles: int
    words: int


@dataclass(frozen=True)
class Wanted:
    """The options that say how to find a table's columns, and whether it must have responses."""

    options: TableOptions
    responses: bool = True

    def name_of(self, role: str) -> str:
        """The header that is looked for."""
        return self.options.columns.get(role, role)

    def score(self, row: Sequence[str]) -> HeaderScore:
        """How much a row looks like the header."""
        cells = {column_key(cell) for cell in row} - {""}
        found = {role for role in ROLES if column_key(self.name_of(role)) in cells}
        words = sum(any(map(str.isalpha, cell)) for cell in cells)
        responds = not (self.responses and found.isdisjoint(RESPONSES))
        return HeaderScore("outcome" in found and responds, len(found), 0 if found else words)

    def header_row(self, rows: Sequence[Sequence[str]]) -> int:
        """The first row that will do as the header or, failing that, the likeliest."""
        scores = [self.score(row) for row in rows]
        return scores.index(next((each for each in scores if each.will_do), max(scores)))

    def positions(self, header: Sequence[str], place: str) -> dict[str, list[int]]:
        """Where each role's column is, or the several that make its label; and any lookalikes."""
        stated = self.options.columns
        keys = [column_key(name) for name in header]
        found: dict[str, list[int]] = {}
        for role in sorted(ROLES, key=lambda role: role not in stated):
            name = self.name_of(role)
            if not name and role == "outcome":
                raise _absent(role, role, header, place)
            if not name or (role in RESPONSES and not found.keys().isdisjoint(RESPONSES)):
                continue
            if role in stated:
                matches = matching(name, header)
            else:
                matches = [at for at, cell in enumerate(keys) if cell == name]
            if len(matches) > 1:
                raise InputError(
                    f"{place} has {len(matches)} columns that could be the {role}: "
                    f"{listing(header[at] for at in matches)}. "
                    f"Give them different names and choose one with --columns {role}=NAME."
                )
            if not matches and role in LABELS and "+" in name:
                parts = name.split("+")
                matches = [position_of(part, header, place, "--columns") for part in parts]
            rivals = [
                other
                for other, taken in found.items()
                if taken == matches and {role, other} not in _MAY_SHARE_A_COLUMN
            ]
            if rivals and (role in stated or role == "outcome"):
                raise InputError(
                    f"--columns gives {name!r} two roles, the {rivals[0]} and the {role}. "
                    "Name a column for each."
                )
            if matches and not rivals:
                found[role] = matches
            elif role in stated or role == "outcome":
                raise _absent(role, name, header, place)
        if self.responses and found.keys().isdisjoint(RESPONSES):
            raise _absent("estimate", "estimate", header, place)
        ignored = {column_key(name) for name in self.options.ignore}
        for role, taken in found.items():
            if role != "condition" and keys[taken[-1]] in ignored:
                raise InputError(
                    f"--ignore names {header[taken[-1]]!r}, which is read as the {role}. "
                    f"To read no column as the {role}, give --columns {role}= instead."
                )
        return found | self._lookalikes(keys, found, ignored)

    def _lookalikes(
        self, keys: list[str], found: dict[str, list[int]], ignored: set[str]
    ) -> dict[str, list[int]]:
        taken = {at for positions in found.values() for at in positions}
        lookalikes: dict[str, list[int]] = {}
        for role in KEYS:
            # A session column may be constant, as PsychoPy's is, while another does its job.
            if role not in self.options.columns and (role not in found or role == "session"):
                for at, cell in enumerate(keys):
                    free = at not in taken and cell not in ignored
                    if free and re.fullmatch(LOOKALIKES[role], cell):
                        lookalikes.setdefault(lookalike(role), [at])
        return lookalikes


def _absent(role: str, name: str, header: Sequence[str], place: str) -> InputError:
    instead = " (or choice=NAME)" if role == "estimate" else ""
    return AbsentColumnError(
        f"{place} has no column {name!r} to read as the {role}. Its columns seem to be "
        f"{listing(filter(None, header), 40) or 'unnamed'}. Say which holds the {role} with "
        f"--columns {role}=NAME{instead}, add a header row if there is none, or set the file "
        "aside if it holds no trials."
    )
