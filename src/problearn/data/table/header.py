"""Finding a table's header, and the column that plays each role."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import normalize

from problearn.data.table.options import ROLES, TableOptions
from problearn.errors import InputError
from problearn.text import listing

HEADER_SEARCH_ROWS = 100
KEYS = ("subject", "session", "trial")

# Columns that are never used unasked, but are checked in case they should have been.
_COUNTER = r"_?(id|idx|index|n|nr|no|num|number|code|name|#)?"
_LOOKALIKES = {
    "subject": rf"(subject|subj|sub|sbj|participant|ppt|pp|person|worker|observer){_COUNTER}"
    r"|(prolific_)?p?id",
    "session": rf"(session|sess|ses|block|run|sequence|day){_COUNTER}|(block|run)s?_this(rep)?n",
    "trial": rf"trials?{_COUNTER}|trials?_this(trial)?n|outcome_idx|t",
}


def lookalike(role: str) -> str:
    """The name under which a column that only resembles `role` is kept."""
    return f"{role}?"


def _plain(name: str) -> str:
    words = re.sub(r"[\s_.\-\u200b\ufeff]+", " ", normalize("NFC", name))
    return words.strip(" \"'").casefold().replace(" ", "_")


@dataclass(frozen=True)
class Wanted:
    """The roles that a table must have, and the options that say how to find them."""

    required: tuple[str, ...]
    options: TableOptions

    def name_of(self, role: str) -> str:
        """The header that is looked for."""
        return self.options.columns.get(role, role)

    def score(self, row: Sequence[str]) -> tuple[bool, int, int]:
        """How much a row looks like the header. The first item says whether it will do."""
        cells = {_plain(cell) for cell in row} - {""}
        found = {role for role in ROLES if _plain(self.name_of(role)) in cells}
        words = sum(any(map(str.isalpha, cell)) for cell in cells)
        return found.issuperset(self.required), len(found), 0 if found else words

    def header_row(self, rows: Sequence[Sequence[str]]) -> int:
        """The first row that will do as the header or, failing that, the likeliest."""
        scores = [self.score(row) for row in rows]
        return next((at for at, score in enumerate(scores) if score[0]), scores.index(max(scores)))

    def positions(self, header: Sequence[str], place: str) -> dict[str, int]:
        """The position of each role's column, and of a lookalike for each key that has none."""
        stated = self.options.columns
        plain = [_plain(name) for name in header]
        found: dict[str, int] = {}
        for role in sorted(ROLES, key=lambda role: role not in stated):
            name = self.name_of(role)
            matches = [at for at, cell in enumerate(plain) if name and cell == _plain(name)]
            if role in stated:
                matches = [at for at in matches if header[at] == name] or matches
            else:
                matches = [at for at in matches if at not in found.values()]
            if len(matches) > 1:
                raise InputError(
                    f"{place} has {len(matches)} columns that could be the {role}: "
                    f"{listing(header[at] for at in matches)}. "
                    f"Give them different names and choose one with --columns {role}=NAME."
                )
            if matches and matches[0] in found.values():
                raise InputError(f"--columns gives {name!r} two roles. Name a column for each.")
            if matches:
                found[role] = matches[0]
            elif role in self.required or (name and role in stated):
                raise InputError(
                    f"{place} has no column {name or role!r}. Its columns seem to be "
                    f"{listing(filter(None, header), 40) or 'unnamed'}. Say which holds the "
                    f"{role} with --columns {role}=NAME, add a header row if there is none, or set "
                    "the file aside if it holds no trials."
                )
        for role in KEYS:
            if role not in found and role not in stated:
                for at, cell in enumerate(plain):
                    if at not in found.values() and re.fullmatch(_LOOKALIKES[role], cell):
                        found.setdefault(lookalike(role), at)
        return found
