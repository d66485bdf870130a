"""The distributions that a response model is built from.

Each says only how much probability lies within a span. Scoring asks that of the response's step,
and sampling asks it of all the steps below a point, so the two cannot disagree.
"""

import math
from typing import NamedTuple

# Two exponentials of this size can still be multiplied.
_FAR_OUT = 300.0


class Span(NamedTuple):
    """Values from `low` up to but not including `high`, which hold `share` of the scale's steps."""

    low: float
    high: float
    share: float


class Distribution:
    """A distribution of responses. The scale's end steps take its tails."""

    def within(self, span: Span) -> float:
        """The probability of a response within the span."""
        raise NotImplementedError("define within(self, span) and return a probability")


class Exactly(Distribution):
    """The step that holds this value, for certain."""

    def __init__(self, value: float) -> None:
        self.value = value

    def within(self, span: Span) -> float:
        return (span.low <= self.value) * (self.value < span.high)


class Uniform(Distribution):
    """Every step of the scale, or either choice, alike."""

    def within(self, span: Span) -> float:
        return span.share


class Logistic(Distribution):
    """A logistic distribution, whose standard deviation is 1.81 times its scale."""

    def __init__(self, centre: float, scale: float) -> None:
        self.centre, self.scale = centre, scale

    def within(self, span: Span) -> float:
        steepness = 1 / self.scale
        above_low = math.exp(min((self.centre - span.low) * steepness, _FAR_OUT))
        above_high = math.exp(min((self.centre - span.high) * steepness, _FAR_OUT))
        # In odds, the difference of the two probabilities keeps its precision in both tails.
        return (above_low - above_high) / ((1 + above_low) * (1 + above_high))


class Normal(Distribution):
    """A normal distribution."""

    def __init__(self, mean: float, sd: float) -> None:
        self.mean, self.sd = mean, sd

    def within(self, span: Span) -> float:
        per_unit = 1 / (self.sd * math.sqrt(2))
        low, high = (span.low - self.mean) * per_unit, (span.high - self.mean) * per_unit
        # Mirrored into the upper tail, where erfc keeps its precision.
        return (math.erfc(max(low, -high)) - math.erfc(max(high, -low))) / 2


class Either(Distribution):
    """The first distribution with this probability, and otherwise the second."""

    def __init__(self, probability: float, first: Distribution, second: Distribution) -> None:
        self.probability, self.first, self.second = probability, first, second

    def within(self, span: Span) -> float:
        first, second = self.first.within(span), self.second.within(span)
        return self.probability * first + (1 - self.probability) * second


class Bernoulli(Either):
    """A choice of 1 with this probability, and otherwise of 0."""

    def __init__(self, probability: float) -> None:
        Either.__init__(self, probability, Exactly(1.0), Exactly(0.0))
