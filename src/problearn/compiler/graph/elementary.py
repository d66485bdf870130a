"""exp, log and powers from arithmetic alone, since the C library takes one number at a time.

Each is within a few units in the last place, and keeps NaN.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from problearn.compiler.graph.symbols import Symbol, where

# ln 2 in two parts. The first has so few digits that its product with an exponent is exact.
_LN2_HIGH, _LN2_LOW = 0.693359375, -2.1219444005469057e-4


def polynomial(x: Symbol, coefficients: Sequence[float]) -> Symbol:
    """Even and odd terms are summed apart, which halves the chain of dependent steps."""
    square = x * x

    def horner(terms: Sequence[float]) -> Symbol:
        total = x.graph.symbol(terms[-1])
        for term in terms[-2::-1]:
            total = total * square + term
        return total

    return horner(coefficients[1::2]) * x + horner(coefficients[::2])


@dataclass(frozen=True)
class Precision:
    """A format of floating-point numbers, and the elementary functions in it.

    Attributes
    ----------
    bits, fraction_bits, exponent_bias
        As in IEEE 754.
    exp_range
        Beyond these arguments, exp stays as it is.
    exp_terms, log_terms
        How long their series are.
    """

    bits: int
    fraction_bits: int
    exponent_bias: int
    exp_range: tuple[float, float]
    exp_terms: int
    log_terms: int

    @property
    def expansions(self) -> dict[str, Callable[..., Symbol]]:
        return {"exp": self.exp, "log": self.log, "power": self.power}

    @property
    def _rounder(self) -> float:
        """Adding it rounds to a whole k, and leaves the biased exponent of 2^k in the last bits."""
        return 1.5 * 2**self.fraction_bits + self.exponent_bias

    def exp(self, x: Symbol) -> Symbol:
        low, high = self.exp_range
        x = where(x < low, low, x)
        x = where(x > high, high, x)
        rounded = x * math.log2(math.e) + self._rounder
        exponent = rounded - self._rounder
        rest = x - exponent * _LN2_HIGH - exponent * _LN2_LOW
        series = polynomial(rest, [1 / math.factorial(order) for order in range(self.exp_terms)])
        return series * x.graph.apply("low_bits_to_exponent", rounded)

    def log(self, x: Symbol) -> Symbol:
        # The first scaling keeps the second away from subnormal numbers and from overflow.
        small, shift = x < 1, self.bits
        scaled = x * where(small, 2.0**shift, 2.0**-shift)
        exponent = x.graph.apply("exponent", scaled * math.sqrt(2))
        mantissa = scaled * x.graph.apply("low_bits_to_exponent", self._rounder - exponent)
        ratio = (mantissa - 1) / (mantissa + 1)
        terms = [2 / (2 * order + 1) for order in range(self.log_terms)]
        series = ratio * polynomial(ratio * ratio, terms)
        exponent = exponent + where(small, -shift, shift)
        finite = where(x < math.inf, exponent * _LN2_HIGH + (exponent * _LN2_LOW + series), x)
        return where(x > 0, finite, where(x == 0, -math.inf, math.nan))

    def power(self, base: Symbol, exponent: Symbol) -> Symbol:
        size = where(exponent == 0, 1, self.exp(exponent * self.log(abs(base))))
        parity = exponent % 2
        return size * where(base < 0, where(parity == 0, 1, where(parity == 1, -1, math.nan)), 1)


#: At the ends of its range, exp has the bits of 0 and of infinity.
DOUBLE = Precision(64, 52, 1023, (-709.2, 709.9), exp_terms=13, log_terms=10)
#: Only for finding the way to a fit. Models cap their exponents to suit double precision, so exp
#: stops where two of its results can still be multiplied.
SINGLE = Precision(32, 23, 127, (-88.0, 43.0), exp_terms=7, log_terms=4)
