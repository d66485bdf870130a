"""Columns that have no role: covariates, the inputs of models, and those that are ignored."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from problearn.data.dataset import Dataset
from problearn.data.labels import Column, Labels
from problearn.data.table.cells import NumberFormat, code_of, distinct_labels, may_be_thousands
from problearn.data.table.formats.sheet import Sheet
from problearn.data.table.header import RESPONSES, position_of
from problearn.data.table.options import ROLES, TableOptions, column_key
from problearn.data.table.rows import Rows
from problearn.errors import InputError

_ALREADY_HELD = ("cue", "condition", "trial")
_FEWEST_TO_CALL_A_COPY = 12
_COPY_CORRELATION = 0.999


def read_again(
    sheets: list[Sheet], locate: Callable[[Sheet], list[int]], most: float = np.inf
) -> list[pa.Array]:
    """Some columns of every sheet, as text, for all of their rows or the first `most`."""
    batches: list[list[pa.Array]] = []
    count = 0
    for sheet in sheets:
        if count >= most:
            break
        positions = locate(sheet)
        distinct = sorted(set(positions))
        for batch in sheet.batches(distinct):
            texts = dict(zip(distinct, map(_as_text, batch), strict=True))
            batches.append([texts[at] for at in positions])
            if (count := count + len(batch[0])) >= most:
                break
    return [pa.concat_arrays(chunks) for chunks in zip(*batches, strict=True)]


def unused_columns(rows: Rows, count: int) -> dict[str, pa.Array]:
    """The first `count` rows of the columns that every sheet has, and that divide nothing yet."""
    used = [name for role, name in rows.names.items() if role in ROLES and role != "condition"]
    taken = {*used, *(part for name in used for part in name.split("+"))}
    headers = [[name.strip() for name in sheet.header] for sheet in rows.sheets]
    free = set(headers[0]).intersection(*headers) - taken
    names = [name for name in dict.fromkeys(headers[0]) if name and name in free]

    def locate(sheet: Sheet) -> list[int]:
        return list(map([name.strip() for name in sheet.header].index, names))

    return dict(zip(names, read_again(rows.sheets, locate, count))) if names else {}


def _as_text(cells: pa.Array) -> pa.Array:
    try:
        return cells.cast(pa.large_string())
    except pa.ArrowException:  # Lists and the like have no text, and can be no label.
        return pa.nulls(len(cells), pa.large_string())


def further_columns(rows: Rows, data: Dataset, options: TableOptions) -> dict[str, Column]:
    """The covariates and inputs, under the names asked for. `data` holds these same rows."""
    asked = dict.fromkeys(options.inputs, "a model") | dict.fromkeys(
        options.covariates, "--covariates"
    )
    for name, wanted_by in list(asked.items()):
        if name in RESPONSES or column_key(name) == column_key(rows.names.get(rows.response, "")):
            raise _holds_response(name)
        if name in _ALREADY_HELD:
            if name in options.covariates:
                raise InputError(f"The {name} cannot be a covariate. Give the column another name.")
            if name != "trial" and name not in data.columns:
                raise InputError(
                    f"The {name} is needed by {wanted_by}, but no column is read as the {name}. "
                    f"Name one with --columns {name}=NAME."
                )
            del asked[name]
    if not asked:
        return {}

    def locate(sheet: Sheet) -> list[int]:
        return [position_of(name, sheet.header, sheet.place, by) for name, by in asked.items()]

    columns = {}
    for name, cells in zip(asked, read_again(rows.sheets, locate), strict=True):
        columns[name] = column = _numbers_or_labels(name, cells.take(rows.origin), rows, options)
        if name in options.covariates:
            columns[name] = _covariate(name, column, rows, data)
        elif any(_is_copy(column, each) for each in (data.responses, rows.columns.get("unmoved"))):
            raise _holds_response(name)
    return columns


def _holds_response(name: str) -> InputError:
    return InputError(
        f"The column {name!r} holds the responses, so it cannot be an input or a covariate: "
        "a model would see what it is scored on. Use another column."
    )


def _numbers_or_labels(name: str, cells: pa.Array, rows: Rows, options: TableOptions) -> Column:
    missing = [code_of(code) for code in options.missing_in(name, only=True)]
    numbers, unreadable = NumberFormat(missing).parse(cells)
    if unreadable.any():
        return _labels(cells, missing)
    if (doubtful := may_be_thousands(cells, rows.sheets[0].thousands_marks)).any():
        row = int(doubtful.argmax())
        raise InputError(
            f"{rows.place(row)}, column {name!r}: {str(cells[row])!r} may be a fraction or be in "
            "thousands. Save the column with no separator, or with more than three decimals."
        )
    for code in options.missing_in(name):
        [number], _ = NumberFormat().parse(pa.array([code]))
        if code_of(code) in missing:
            numbers = np.where(numbers == number, np.nan, numbers)
        elif number in numbers:
            raise InputError(
                f"The column {name!r} holds {code}, which --missing names. Say which columns "
                f"the code is for, as in --missing {rows.response}={code} --missing {name}={code}."
            )
    return numbers


def _labels(cells: pa.Array, missing: list[str]) -> Column:
    """A column that is not all numbers. TRUE and FALSE are 1 and 0."""
    labels, which = distinct_labels(cells)
    labels = ["" if code_of(label) in missing else label for label in labels]
    if {label.casefold() for label in labels if code_of(label)} <= {"true", "false"}:
        return np.array([float(code_of(label) or "nan") for label in labels])[which]
    return Labels(which, tuple(labels)).recoded(tuple(dict.fromkeys(labels)))


def _is_copy(column: Column, responses: np.ndarray | None) -> bool:
    """Whether a column is the responses on another scale, or under other codes."""
    if responses is None:
        return False
    values = column.codes if isinstance(column, Labels) else column
    both = np.isfinite(values) & ~np.isnan(responses)
    values, responses = values[both], responses[both]
    if len(values) < _FEWEST_TO_CALL_A_COPY or not (np.ptp(values) and np.ptp(responses)):
        return False
    if isinstance(column, Labels):
        counts = np.bincount(values)
        if np.count_nonzero(counts) > len(values) / 4:
            return False
        values = (np.bincount(values, responses) / np.maximum(counts, 1))[values]
    return bool(np.ptp(values) and abs(np.corrcoef(values, responses)[0, 1]) > _COPY_CORRELATION)


def _covariate(name: str, column: Column, rows: Rows, data: Dataset) -> np.ndarray:
    """Each subject's one number, on all of that subject's trials; NaN for one who has none."""
    if isinstance(column, Labels):
        row = int(NumberFormat().parse(pa.array(column.names))[1][column.codes].argmax())
        raise InputError(
            f"{rows.place(row)}, column {name!r}: {column.names[column.codes[row]][:60]!r} is not "
            "a number. Correct it, or compare subjects by a label with --columns group=NAME."
        )
    column = np.where(np.isinf(column), np.nan, column)
    subject = data.subject_of_trial()
    lowest = np.fmin.reduceat(column, data.subject_trial_offsets[:-1])
    if (differs := column > lowest[subject]).any():
        row = int(differs.argmax())
        raise InputError(
            f"{rows.place(row)}, column {name!r}: subject {rows.label('subject', row)!r} has both "
            f"{lowest[subject[row]]:g} and {column[row]:g}. Give a covariate one number a subject."
        )
    if absent := int(np.isnan(lowest).sum()):
        rows.notes.append(f"{absent:,} of the {len(lowest):,} subjects have no {name}.")
    return lowest[subject]
