"""exp, log and powers from arithmetic alone, since the C library takes one number at a time.

Each is within a few units in the last place, and keeps NaN and the infinities.
"""

import math
from collections.abc import Callable, Sequence

from problearn.compiler.graph.symbols import Symbol, where

# Adding this rounds to a whole number k, and leaves the biased exponent of 2^k in the lowest bits.
_ROUNDER = 1.5 * 2**52 + 1023
# ln 2 in two parts. The first has so few digits that its product with an exponent is exact.
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10


def polynomial(x: Symbol, coefficients: Sequence[float]) -> Symbol:
    """Even and odd terms are summed apart, which halves the chain of dependent steps."""
    square = x * x

    def horner(terms: Sequence[float]) -> Symbol:
        total = x.graph.symbol(terms[-1])
        for term in terms[-2::-1]:
            total = total * square + term
        return total

    return horner(coefficients[1::2]) * x + horner(coefficients[::2])


def exp(x: Symbol) -> Symbol:
    # At these limits the power of two has the bits of 0 and of infinity.
    x = where(x < -709.2, -709.2, x)
    x = where(x > 709.9, 709.9, x)
    rounded = x * math.log2(math.e) + _ROUNDER
    exponent = rounded - _ROUNDER
    rest = x - exponent * _LN2_HIGH - exponent * _LN2_LOW
    series = polynomial(rest, [1 / math.factorial(order) for order in range(13)])
    return series * x.graph.apply("low_bits_to_exponent", rounded)


def log(x: Symbol) -> Symbol:
    # The first scaling keeps the second away from subnormal numbers and from overflow.
    small = x < 1
    scaled = x * where(small, 2.0**64, 2.0**-64)
    exponent = x.graph.apply("exponent", scaled * math.sqrt(2))
    mantissa = scaled * x.graph.apply("low_bits_to_exponent", _ROUNDER - exponent)
    ratio = (mantissa - 1) / (mantissa + 1)
    series = ratio * polynomial(ratio * ratio, [2 / (2 * order + 1) for order in range(10)])
    exponent = exponent + where(small, -64, 64)
    finite = where(x < math.inf, exponent * _LN2_HIGH + (exponent * _LN2_LOW + series), x)
    return where(x > 0, finite, where(x == 0, -math.inf, math.nan))


def power(base: Symbol, exponent: Symbol) -> Symbol:
    size = where(exponent == 0, 1, exp(exponent * log(abs(base))))
    parity = exponent % 2
    return size * where(base < 0, where(parity == 0, 1, where(parity == 1, -1, math.nan)), 1)


EXPANSIONS: dict[str, Callable[..., Symbol]] = {"exp": exp, "log": log, "power": power}
