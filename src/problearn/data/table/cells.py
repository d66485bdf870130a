"""Turning columns of cells into labels and numbers, without a Python object for each cell."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING_WORDS = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "undefined", ".", "-")
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$"
_SEPARATOR = r"[,'’\pZ]"
_THOUSANDS = rf"^[+-]?[1-9]\d{{0,2}}({_SEPARATOR}\d{{3}})+(\.0*)?$"


def cell_text(value: object) -> str:
    """A cell as its author sees it: a spreadsheet holds the label 7 as the float 7.0."""
    if value is None or (isinstance(value, float) and np.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value.decode("utf-8-sig") if isinstance(value, bytes) else str(value)


def code_of(value: object) -> str:
    """One spelling for codes that mean the same: 1, 1.0 and TRUE; Red and red."""
    text = cell_text(value).strip().casefold().replace("−", "-")
    if text in MISSING_WORDS:
        return ""
    try:
        return cell_text(float(text.replace(",", ".")))
    except ValueError:
        return {"true": "1", "false": "0"}.get(text, text)


def without_zero_decimals(label: str) -> str:
    """1.0 as 1: programs write whole numbers so once a column has an empty cell."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", label)


def distinct_labels(cells: pa.Array) -> tuple[list[str], np.ndarray]:
    """The labels that occur, without surrounding spaces, and each cell's index among them."""
    encoded = pc.dictionary_encode(cells, null_encoding="encode")
    # macOS and Windows store an accented letter in two ways that look the same.
    labels = [
        normalize("NFC", cell_text(value).strip()) for value in encoded.dictionary.to_pylist()
    ]
    return labels, encoded.indices.to_numpy()


def is_filled(cells: pa.Array) -> np.ndarray:
    """Which cells hold more than spaces."""
    if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
        filled = pc.not_equal(pc.utf8_trim_whitespace(cells), "").fill_null(False)
    else:
        filled = pc.invert(pc.is_null(cells, nan_is_null=True))
    return filled.to_numpy(zero_copy_only=False)


def may_be_thousands(cells: pa.Array, marks: str) -> np.ndarray:
    """Which cells are like 1,200, unless another, such as 0,5, shows that the mark is decimal."""
    with_mark, like_thousands = (
        pc.match_substring_regex(cells, pattern).fill_null(False).to_numpy(zero_copy_only=False)
        for pattern in (f"[{marks}]", rf"^\s*[+−-]?[1-9]\d{{0,2}}[{marks}]\d{{3}}\s*$")
    )
    return like_thousands & (with_mark == like_thousands).all()


@dataclass(frozen=True)
class NumberFormat:
    """How a column spells its numbers.

    Attributes
    ----------
    missing
        Further words for an empty cell, in lower case.
    percent_exponent
        What takes the place of a percent sign. As an exponent, it makes 85% exactly 0.85.
    whole
        The numbers are whole, so 1,000 is a thousand.
    large
        The numbers may be fractions or reach a thousand, so 1,000 is unreadable.
    """

    missing: Sequence[str] = ()
    percent_exponent: str = "e-2"
    whole: bool = False
    large: bool = False

    def parse(self, cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """The numbers, NaN where there is none, and which cells are neither number nor missing."""
        unreadable = np.zeros(len(cells), dtype=bool)
        if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
            numbers = cells.cast(pa.float64(), safe=False)
        else:
            text = cells.cast(pa.string()).fill_null("")
            try:
                numbers = pc.if_else(pc.equal(text, ""), None, text).cast(pa.float64())
            except pa.ArrowInvalid:
                numbers, unreadable = self._parse_untidy(text)
        return numbers.to_numpy(zero_copy_only=False), unreadable

    def _parse_untidy(self, text: pa.Array) -> tuple[pa.Array, np.ndarray]:
        text = pc.replace_substring(pc.utf8_lower(pc.utf8_trim_whitespace(text)), "−", "-")
        absent = pc.is_in(text, pa.array([*MISSING_WORDS, *self.missing]))
        if self.whole or self.large:
            joined = pc.replace_substring_regex(text, _SEPARATOR, "") if self.whole else "?"
            text = pc.if_else(pc.match_substring_regex(text, _THOUSANDS), joined, text)
        if pc.any(pc.ends_with(text, "%")).as_py():
            text = pc.replace_substring_regex(text, r"[\s\pZ]*%$", self.percent_exponent)
        text = pc.replace_substring(text, ",", ".")
        readable = pc.match_substring_regex(text, _NUMBER)
        unreadable = pc.invert(pc.or_(readable, absent)).to_numpy(zero_copy_only=False)
        return pc.if_else(readable, text, None).cast(pa.float64()), unreadable
