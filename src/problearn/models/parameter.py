"""A model's free parameter."""

import math
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from problearn.errors import ModelError
from problearn.models.search_scale import SearchScale


class Declared:
    """A class attribute of a model that is a plain value on each instance."""

    if TYPE_CHECKING:

        def __get__(self, instance: object, owner: type) -> Any: ...


@dataclass(frozen=True)
class Parameter(Declared):
    """A number that is fitted to each subject.

    Parameters
    ----------
    low, high
        Finite bounds. If they are equal, the parameter is fixed.
    log
        Search on a log scale, as suits a rate or a variance.
    focus
        A value and a distance. Search finely within that distance of the value, and on a log
        scale beyond it, as suits a gain of either sign.
    meaning
        A few words for listings and reports.
    plausible
        The range that simulations draw from. By default, the bounds.
    smooth
        False if the estimates move in steps as it changes, so that the search needs no gradient.

    Examples
    --------
    >>> Parameter(0.01, 1, log=True).from_unit(0.5).round(6)
    np.float64(0.1)
    """

    low: float
    high: float
    _: KW_ONLY
    log: bool = False
    focus: tuple[float, float] | None = None
    meaning: str = ""
    plausible: tuple[float, float] | None = None
    smooth: bool = True

    def __post_init__(self) -> None:
        bounds = f"The bounds {self.low!r} to {self.high!r}"
        if not all(isinstance(end, Real) and math.isfinite(end) for end in (self.low, self.high)):
            raise ModelError(
                f"{bounds} are not finite numbers. The search covers the whole range, "
                "so give the widest values that make sense."
            )
        if self.low > self.high:
            raise ModelError(f"{bounds} are in the wrong order. Give the lower one first.")
        if self.log and self.low < 0:
            raise ModelError(f"{bounds} go below 0, which a log scale cannot. Drop log=True.")
        if self.focus and not 0 < self.focus[1] < math.inf:
            raise ModelError(f"The focus is {self.focus}. Give a value and a positive distance.")
        if self.plausible and not (
            np.shape(self.plausible) == (2,) and np.less_equal(*self.plausible)
        ):
            raise ModelError(f"The plausible range is {self.plausible}. Give (low, high).")
        # Plain floats, so that NumPy's numbers and whole ones are stored and hashed alike.
        for name in ("low", "high"):
            object.__setattr__(self, name, float(getattr(self, name)))
        for name in ("focus", "plausible"):
            if pair := getattr(self, name):
                object.__setattr__(self, name, tuple(map(float, pair)))

    @property
    def free(self) -> bool:
        """Whether there is anything to fit."""
        return self.low < self.high

    @cached_property
    def search_scale(self) -> SearchScale:
        return SearchScale.of(self.low, self.high, self.log, self.focus)

    def from_unit(self, position: np.ndarray | float) -> np.ndarray:
        """Values at positions on the search scale, which runs from 0 at `low` to 1 at `high`."""
        return self.search_scale.values(np.asarray(position, dtype=float))[()]

    @property
    def typical(self) -> float:
        """The middle of the plausible range, as a position on the search scale."""
        ends = np.clip(self.plausible or (self.low, self.high), self.low, self.high)
        return float(self.to_unit(ends).mean())

    def to_unit(self, value: np.ndarray | float) -> np.ndarray:
        """Positions of values on the search scale; 0.5 for a fixed parameter."""
        value = np.asarray(value, dtype=float)
        return self.search_scale.positions(value) if self.free else np.full_like(value, 0.5)
