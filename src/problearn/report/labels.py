"""Turning users' labels and our numbers into text for pages and figures."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from numbers import Integral, Real

import pandas as pd

_FALLBACK_FONTS = (
    "Noto Sans CJK JP",
    "Hiragino Sans",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Nirmala UI",
    "Arial Unicode MS",
    "WenQuanYi Zen Hei",
)


@dataclass(frozen=True)
class Wording:
    """How a report speaks of one score.

    Attributes
    ----------
    method, measure
        What the fitting is called, and what the held-out score is.
    size
        A template for the score's value.
    gap_format, gap_unit, least_gap
        How a difference between two models is printed, and the smallest that is given a direction.
    file_prefix
        What the names of its figures and tables start with.
    """

    method: str
    measure: str
    size: str
    gap_format: str
    gap_unit: str
    least_gap: float
    file_prefix: str


WORDING = {
    "likelihood": Wording(
        method="likelihood",
        measure="held-out likelihood",
        size="{} nats a response",
        gap_format=".2g",
        gap_unit=" nats a response",
        least_gap=1e-4,
        file_prefix="likelihood_",
    ),
    "mse": Wording(
        method="least squares",
        measure="CV-MSE",
        size="CV-MSE {}",
        gap_format=".1%",
        gap_unit="",
        least_gap=1e-3,
        file_prefix="",
    ),
}


@cache
def font_families() -> list[str]:
    """Matplotlib's own font, then the installed fonts that cover further scripts."""
    from matplotlib import font_manager  # the terminal uses this module, and draws nothing

    installed = set(font_manager.get_font_names())
    return ["DejaVu Sans", *(name for name in _FALLBACK_FONTS if name in installed)]


@cache
def _drawable(character: str) -> bool:
    from matplotlib import font_manager

    fonts = (font_manager.FontProperties(family=[name]) for name in font_families())
    paths = map(font_manager.findfont, fonts)
    return character.isprintable() and any(
        font_manager.get_font(path).get_char_index(ord(character)) for path in paths
    )


def literal(label: str, limit: int = 36) -> str:
    """A label that Matplotlib draws as typed, shortened in the middle to `limit` characters.

    A character that no installed font has is spelt as its code point, because empty boxes would
    make different labels look alike.
    """
    text = "".join(c if _drawable(c) else f"[{ord(c):X}]" for c in label)
    if len(text) > limit:
        text = f"{text[: limit // 2]}…{text[-((limit - 1) // 2) :]}"
    # Dollar signs would start mathematics, and legends skip a label that starts with "_".
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")


def number(value: object) -> str:
    """A count in full, any other number to four digits, and a dash for a missing value."""
    if pd.isna(value):
        return "–"
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{int(value):,}"
    if isinstance(value, Real):
        text = f"{float(value):#.4g}".rstrip(".") if float(value) else "0"
        return "−" + text[1:] if text.startswith("-") else text
    return str(value)


def signed(value: float, form: str = ".3f") -> str:
    """A change, with its sign."""
    return "–" if math.isnan(value) else format(value, f"+z{form}").replace("-", "−")


def amount(value: float, form: str) -> str:
    """A number that has a sign only if it is negative."""
    return signed(value, form).removeprefix("+")


def interval(low: float, high: float, form: str = ".3f") -> str:
    """A 95% interval in brackets, after a space; nothing if it has none."""
    return "" if pd.isna(low) else f" (95% interval {amount(low, form)} to {amount(high, form)})"


def quantity(model: str, parameter: str, condition: str = "") -> str:
    """A model's parameter as it reads in a sentence."""
    return f"{model}'s {parameter}" + (f" in {condition}" if condition else "")


def p_value(p: float) -> str:
    """A p-value to three decimals."""
    return "–" if math.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"


def p_clause(p: float) -> str:
    """A p-value as it reads in a sentence."""
    return "no test" if math.isnan(p) else "p < 0.001" if p < 0.001 else f"p = {p_value(p)}"


def listed(names: Iterable[str], limit: int = 40) -> str:
    """Names joined as in a sentence, with a count in place of those beyond `limit`."""
    shown = list(names)
    if len(shown) > limit:
        shown[limit:] = [f"{len(shown) - limit:,} more"]
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else "".join(shown)
