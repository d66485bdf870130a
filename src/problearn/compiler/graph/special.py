"""Special functions, composed of a recurrence's operations so that they can be differentiated.

Each keeps NaN, and has the right slope where two of its formulas meet.
"""

import math

from problearn.compiler.graph.elementary import polynomial
from problearn.compiler.graph.symbols import Symbol, where

# A Chebyshev fit to exp(z²) erfc(z) / t for z from 0 to 28, in powers of 2t - 1, where
# t = 4 / (4 + z). Its relative error is below 2e-15.
_SCALED_TAIL = (
    *(0.27399891525012277, 0.24413718227022513, 0.1933021755663304, 0.13521345782788613),
    *(0.08271289696849428, 0.04350273432147207, 0.019095378744507015, 0.006592513190866738),
    *(0.0015280137797192832, 7.024071554742069e-05, -0.00011376266548681964),
    *(-4.420734957382703e-05, -9.094780980252076e-07, 4.725800638144518e-06),
    *(1.1723974356285195e-06, -3.723489517523553e-07, -2.0590594269225257e-07),
    *(3.281382132393834e-08, 2.341681308020546e-08, -5.3158257341205345e-09),
)
_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156)
_STIRLING_FROM = 10


def _size(x: Symbol) -> Symbol:
    """abs, with a slope of 1 at 0."""
    return where(x < 0, -x, x)


def erfc(x: Symbol) -> Symbol:
    size = where(_size(x) > 28, 28, _size(x))
    t = 4 / (4 + size)
    tail = t * polynomial(2 * t - 1, _SCALED_TAIL) * (-size * size).exp()
    return where(x < 0, 2 - tail, tail)


def erf(x: Symbol) -> Symbol:
    terms = [(-1) ** n / (math.factorial(n) * (n + 0.5) * math.sqrt(math.pi)) for n in range(12)]
    return where(abs(x) < 0.5, x * polynomial(x * x, terms), 1 - erfc(x))


def lgamma(x: Symbol) -> Symbol:
    """Stirling's series, after reflecting a negative argument and raising a small one."""
    positive = where(x < 0, 1 - x, x)
    small = positive < _STIRLING_FROM
    z = where(small, positive + _STIRLING_FROM, positive)
    raised_by = where(small, math.prod(positive + step for step in range(_STIRLING_FROM)), 1)
    stirling = (z - 0.5) * (z.log() - 1) + polynomial(1 / (z * z), _STIRLING) / z
    stirling += (math.log(2 * math.pi) - 1) / 2

    rest = x - (x + 0.5).__floor__()
    terms = [(-(math.pi**2)) ** n / math.factorial(2 * n + 1) for n in range(12)]
    sine_over_pi = abs(rest) * polynomial(rest * rest, terms)
    correction = where(x < 0, raised_by / sine_over_pi, 1 / abs(raised_by)).log()
    return where(abs(x) == math.inf, math.inf, correction + where(x < 0, -stirling, stirling))


def expit(x: Symbol) -> Symbol:
    odds = (-_size(x)).exp()
    return where(x < 0, odds, 1) / (1 + odds)


def logit(p: Symbol) -> Symbol:
    return where(abs(p - 0.5) < 0.2, ((2 * p - 1) / (1 - p)).log1p(), (p / (1 - p)).log())


def logaddexp(first: Symbol, second: Symbol) -> Symbol:
    high, low = where(first < second, second, first), where(first < second, first, second)
    both_infinite = (first == second) * (abs(first) == math.inf)
    return where(both_infinite, first, high + (low - high).exp().log1p())
