"""Options to propose when a table is refused, found from its own headers and values."""

import re
from dataclasses import dataclass, replace
from shlex import quote

import numpy as np
import pandas as pd
import pyarrow as pa

from problearn.data.table.cells import NumberFormat, code_of, distinct_labels
from problearn.data.table.formats.frames import open_frame
from problearn.data.table.formats.sheet import Sheet
from problearn.data.table.header import (
    KEYS,
    LOOKALIKES,
    RESPONSES,
    AbsentColumnError,
    Wanted,
    matching,
)
from problearn.data.table.meanings.further_columns import read_again
from problearn.data.table.options import column_key
from problearn.data.table.preparing import prepared_rows
from problearn.errors import InputError

_SAMPLE_ROWS = 3000
_MOST_VALUES, _MOST_TRIES, _MOST_FILTERS = 12, 150, 3
_HINTS = {
    "outcome": r"outcome|ball|bead|colou?r|stim|reward|shock|obs|draw|result|feedback|win",
    "estimate": r"estimat|slider|rating|prob|belief|expect|report|resp|answer|predict",
    "choice": r"choice|chose|resp|key|answer|predict|guess|action",
    "subject": r"subj|particip|prolific|worker",
}
_UNLIKELY = r"(^|_)(rt|time|onset|duration|started|stopped|true|correct|age|index|n)($|_)"


def proposal(error: InputError, opened: list[Sheet], wanted: Wanted) -> str:
    """Sentences to add to the error that stopped the reading of these sheets; or ""."""
    if not opened:
        return ""
    try:
        if isinstance(error, AbsentColumnError):
            return opened[-1].contents + _proposed_columns(_sample_of(opened[-1]), wanted)
        return _proposed_filters(_sample_of(opened[0]), wanted)
    except InputError:  # The sample may have the very fault that is being reported.
        return ""


def _sample_of(sheet: Sheet) -> pd.DataFrame:
    """A sheet's first rows, as text."""
    columns = read_again([sheet], lambda sheet: list(range(len(sheet.header))), _SAMPLE_ROWS)
    sample = pd.DataFrame(
        {at: cells[:_SAMPLE_ROWS].to_pandas() for at, cells in enumerate(columns)}
    )
    return sample.set_axis(sheet.header, axis=1) if columns else sample


@dataclass(frozen=True)
class _Column:
    name: str
    codes: set[str]
    numbers: np.ndarray

    def suits(self, role: str) -> bool:
        if role in ("outcome", "choice"):
            return len(self.codes) == 2 or (len(self.codes) == 3 and self.is_named_like(role))
        if role == "estimate":
            # A counter or a clock mostly rises, and a subject's age or score seldom moves.
            steps = np.diff(self.numbers)
            falls, moves = np.count_nonzero(steps < 0), np.count_nonzero(steps)
            wanders = falls > 0.3 * moves and moves > len(self.numbers) / 20
            return len(np.unique(self.numbers)) > 2 and (
                self.is_named_like(role) or bool(wanders and self.numbers.max() <= 100)
            )
        return bool(self.codes) and self.is_named_like(role)

    def is_named_like(self, role: str) -> bool:
        name = column_key(self.name)
        if role in LOOKALIKES and re.fullmatch(LOOKALIKES[role], name):
            return True
        return role in _HINTS and bool(re.search(_HINTS[role], name))

    def is_unlikely(self, role: str) -> bool:
        return role not in KEYS and bool(re.search(_UNLIKELY, column_key(self.name)))

    def merit(self, role: str) -> tuple[bool, bool]:
        return self.is_named_like(role), len(self.codes) > 1


def _proposed_columns(sample: pd.DataFrame, wanted: Wanted) -> str:
    """A sentence with a whole --columns line, or "" if the values suggest none."""
    header, free = list(sample.columns), {}
    for name, cells in sample.items():
        if name and header.count(name) == 1 and "," not in str(name):
            array = pa.array(cells, pa.string())
            numbers = NumberFormat().parse(array)[0]
            codes = set(map(code_of, distinct_labels(array)[0])) - {""}
            free[name] = _Column(str(name), codes, numbers[np.isfinite(numbers)])
    stated = wanted.options.columns
    line = {role: name for role, name in stated.items() if not name or matching(name, header)}
    roles = [*KEYS, "outcome", *(RESPONSES if wanted.responses else ())]
    present = {
        role: header[at[0]] for role in roles if (at := matching(line.get(role) or role, header))
    }
    for name in present.values():
        free.pop(name, None)
    for role in roles:
        if role in present or role in line or (role in RESPONSES and present.keys() & RESPONSES):
            continue
        if suited := [
            each for each in free.values() if each.suits(role) and not each.is_unlikely(role)
        ]:
            best = max(suited, key=lambda each: each.merit(role))
            line[role] = present[role] = free.pop(best.name).name
    if "outcome" not in present or (wanted.responses and not present.keys() & RESPONSES):
        return ""
    pairs = ",".join(f"{role}={name}" for role, name in line.items())
    return f" The headers and values suggest --columns {quote(pairs)}; check that it is right."


def _proposed_filters(sample: pd.DataFrame, wanted: Wanted) -> str:
    """A sentence with each --where that would make the sample readable, or "" if there is none."""
    # Programs that log several rows a trial often number every row.
    wanted = replace(wanted, options=replace(wanted.options, allow_gaps=True))

    def responses_in(rows: pd.DataFrame) -> int:
        try:
            found = prepared_rows([open_frame(rows, "")], wanted, "")
        except InputError:
            return 0
        return int(np.isfinite(found.columns.get(found.response, found.columns["outcome"])).sum())

    if sample.empty or responses_in(sample):
        return ""
    used = {at for parts in wanted.positions(list(sample.columns), "").values() for at in parts}
    tries = [
        (str(name), value, cells == value)
        for at, (name, cells) in enumerate(sample.items())
        if name and at not in used and 1 < cells.nunique() <= _MOST_VALUES
        for value in cells.dropna().unique()
        if value.strip()
    ]
    helpful: dict[bytes, tuple[int, str, str]] = {}
    for name, value, kept in tries[:_MOST_TRIES]:
        if (count := responses_in(sample[kept])) >= len(sample) / _MOST_VALUES:
            # Of filters that keep the same rows, one is enough.
            helpful.setdefault(kept.to_numpy().tobytes(), (-count, name, value))
    if not (best := sorted(helpful.values())[:_MOST_FILTERS]):
        return ""
    filters = " or ".join(f"--where {quote(f'{name}={value}')}" for _, name, value in best)
    first, *others = (name for _, name, _ in best)
    advice = f" If only some rows are the trials, keep them with {filters}."
    if others[:1] == [first]:
        advice += f" If all are, {first!r} may be the session or the cue."
    return advice
