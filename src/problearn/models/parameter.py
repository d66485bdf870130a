"""A model's free parameter."""

import math
from dataclasses import KW_ONLY, dataclass
from numbers import Real

import numpy as np

from problearn.errors import ModelError

# A log scale cannot reach 0, so a range that starts there is shifted by this share of its top.
_LOG_SHIFT = 1e-4


@dataclass(frozen=True)
class Parameter:
    """A number that is fitted to each subject.

    Parameters
    ----------
    low, high
        Finite bounds. If they are equal, the parameter is fixed.
    log
        Search on a log scale, as suits a rate or a variance.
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

    @property
    def free(self) -> bool:
        """Whether there is anything to fit."""
        return self.low < self.high

    @property
    def _shift(self) -> float:
        return 0.0 if self.low > 0 else _LOG_SHIFT * self.high

    def from_unit(self, position: np.ndarray | float) -> np.ndarray:
        """Values at positions on the search scale, which runs from 0 at `low` to 1 at `high`."""
        position = np.asarray(position, dtype=float)
        if self.log and self.free:
            bottom, top = self.low + self._shift, self.high + self._shift
            value = bottom * np.exp(position * math.log(top / bottom)) - self._shift
        else:
            value = self.low + position * (self.high - self.low)
        return np.where(position >= 1, self.high, np.minimum(value, self.high))[()]

    def to_unit(self, value: np.ndarray | float) -> np.ndarray:
        """Positions of values on the search scale; 0.5 for a fixed parameter."""
        value = np.asarray(value, dtype=float)
        if not self.free:
            return np.full_like(value, 0.5)
        if self.log:
            bottom, top = self.low + self._shift, self.high + self._shift
            return np.log((value + self._shift) / bottom) / math.log(top / bottom)
        return (value - self.low) / (self.high - self.low)
