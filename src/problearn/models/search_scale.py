"""The scale, from 0 to 1, on which a parameter is searched evenly."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

# A log scale cannot reach 0, so a range that starts there is shifted by this share of its top.
_LOG_SHIFT = 1e-4


class SearchScale(NamedTuple):
    """Linear, logarithmic, or like sinh around a focus. One formula serves, so many go at once:

    ``origin + linear * position + rising * exp(y) + falling * exp(-y)``, where y runs from
    `start` through `length`. Each attribute is a number, or an array with one for each parameter.
    """

    low: Any
    high: Any
    origin: Any
    linear: Any = 0.0
    rising: Any = 0.0
    falling: Any = 0.0
    start: Any = 0.0
    length: Any = 0.0

    @classmethod
    def of(
        cls, low: float, high: float, log: bool, focus: tuple[float, float] | None
    ) -> SearchScale:
        if focus:
            centre, width = focus
            start, end = (math.asinh((each - centre) / width) for each in (low, high))
            return cls(low, high, centre, 0.0, width / 2, -width / 2, start, end - start)
        if log and low < high:
            shift = 0.0 if low > 0 else _LOG_SHIFT * high
            start, end = math.log(low + shift), math.log(high + shift)
            return cls(low, high, -shift, rising=1.0, start=start, length=end - start)
        return cls(low, high, low, linear=high - low)

    @classmethod
    def stacked(cls, scales: Iterable[SearchScale]) -> SearchScale:
        """For positions of shape (parameters, points)."""
        return cls(*np.reshape([*scales], (-1, len(cls._fields))).T[..., None])

    def values(self, positions: np.ndarray) -> np.ndarray:
        grown = np.exp(self.start + positions * self.length)
        values = self.origin + self.linear * positions + self.rising * grown + self.falling / grown
        return np.where(positions <= 0, self.low, np.where(positions >= 1, self.high, values))

    def slopes(self, positions: np.ndarray) -> np.ndarray:
        """The derivative of `values`."""
        grown = np.exp(self.start + positions * self.length)
        return self.linear + self.length * (self.rising * grown - self.falling / grown)

    def positions(self, values: np.ndarray) -> np.ndarray:
        """The inverse of `values`, for one free parameter."""
        gap = values - self.origin
        if self.linear:
            return gap / self.linear
        y = np.arcsinh(gap / (2 * self.rising)) if self.falling else np.log(gap)
        return (y - self.start) / self.length
