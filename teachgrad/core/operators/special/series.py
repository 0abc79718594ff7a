"""The kernels of the gamma family, as series and integrals. They work in double precision."""

import math
from collections.abc import Callable

import numpy as np

from teachgrad.core.arrays import Array, xp

# The Bernoulli numbers B2, B4, …, of which Stirling's series is made.
BERNOULLI = {2: 1 / 6, 4: -1 / 30, 6: 1 / 42, 8: -1 / 30, 10: 5 / 66, 12: -691 / 2730, 14: 7 / 6}
SHIFT = 12  # the series is accurate from here on, and Γ(x + 1) = x Γ(x) leads there


def log_gamma(x: Array) -> Array:
    """log |Γ(x)|. Below zero it uses Γ(x) Γ(1 - x) = π / sin(πx)."""
    module = xp(x)
    positive = module.where(x < 0, 1 - x, x)
    z = positive + SHIFT
    total = (z - 0.5) * module.log(z) - z + math.log(2 * math.pi) / 2
    for k, number in BERNOULLI.items():
        total = total + number / (k * (k - 1)) * z ** (1 - k)
    for step in range(SHIFT):
        total = total - module.log(positive + step)
    mirrored = module.log(math.pi / abs(module.sin(math.pi * (x - module.rint(x))))) - total
    total = module.where(x < 0, mirrored, total)
    return module.where((x == 1) | (x == 2), 0, module.where(module.isinf(x), math.inf, total))


def polygamma(n: int, x: Array) -> Array:
    """Derivative number `n + 1` of `log_gamma`: each step above, differentiated."""
    module, sign = xp(x), (-1) ** (n + 1)
    positive = module.where(x < 0, 1 - x, x)
    z = positive + SHIFT + n
    total = math.gamma(n) / z**n if n else -module.log(z)
    total = total + math.gamma(n + 1) / (2 * z ** (n + 1))
    for k, number in BERNOULLI.items():
        total = total + number * math.gamma(k + n) / math.gamma(k + 1) / z ** (k + n)
    for step in range(SHIFT + n):  # the first has the sign of a zero, so nothing is added to it
        total = total + math.gamma(n + 1) / (positive + step if step else positive) ** (n + 1)
    # Each derivative of the cotangent is a polynomial in it, since cot' = -(1 + cot²).
    polynomial = np.polynomial.Polynomial([0, 1])
    for _ in range(n):
        polynomial = polynomial.deriv() * [-1, 0, -1]
    fraction = x - module.rint(x)
    cotangent, reflection = 1 / module.tan(math.pi * fraction), 0.0
    for coefficient in reversed(polynomial.coef.tolist()):
        reflection = reflection * cotangent + coefficient * math.pi ** (n + 1)
    mirrored = module.where(fraction == 0, sign * math.inf if n else math.nan, -total - reflection)
    return module.where(x < 0, mirrored, sign * total)


# Points and weights for an integral from 0 to infinity: Takahasi and Mori's exp-sinh rule.
_STEPS = np.arange(-128, 96) / 32
_POINTS = np.exp(math.pi / 2 * np.sinh(_STEPS))
_WEIGHTS = _POINTS * math.pi / 2 * np.cosh(_STEPS) / 32


def _over_tail(slope: Array, curvature: Array, integrand: Callable[[Array], Array]) -> Array:
    """The integral of `integrand(d)` from 0 outwards, in the direction in which a density falls.

    `slope` and `curvature` are those of the log density at 0, and say how wide the tail is. The
    result is negative if the tail is to the left.
    """
    module = xp(slope)
    width = module.where(slope > 0, -1, 1) / (abs(slope) + module.sqrt(curvature))
    total = 0.0
    for part in np.split(np.stack([_POINTS, _WEIGHTS]), 7, 1):  # in parts, to bound the memory
        points, weights = module.asarray(part).reshape(2, -1, *[1] * slope.ndim)
        total = total + (module.nan_to_num(integrand(points * width)) * weights).sum(0)
    return total * width


def _gamma_tail(a: Array, x: Array, factor: Callable[[Array], Array]) -> Array:
    """Over `d = log(t / x)`: the density of Gamma(a), relative to that at `x`, times `factor`."""
    module = xp(x)
    return _over_tail(
        a - x, x + 0 * a, lambda d: module.exp(a * d - x * module.expm1(d)) * factor(d)
    )


def incomplete_gamma(a: Array, x: Array, upper: bool) -> Array:
    """The chance that a draw from Gamma(a) is below `x` or, if `upper`, above it."""
    module = xp(x)
    tail = abs(_gamma_tail(a, x, lambda d: 1)) * module.exp(a * module.log(x) - x - log_gamma(a))
    tail = module.where((x == 0) | (a == 0) | module.isinf(x + a), 0, tail)
    chance = module.where((x >= a) == upper, tail, 1 - tail)
    return module.where((a < 0) | (x < 0) | ((a == 0) & (x == 0)), math.nan, chance)


# A draw `x` stays at the same quantile while a parameter `a` moves, so dx/da = -(dF/da) / (dF/dx).
# And dF/da is the integral, over either tail, of the density times d(log density)/da.


def gamma_draw_slope(a: Array, x: Array) -> Array:
    score = xp(x).log(x) - polygamma(0, a)
    return x * _gamma_tail(a, x, lambda d: score + d)


def beta_draw_slope(a: Array, b: Array, x: Array) -> Array:
    """dx/da of a draw from Beta(a, b), divided by `1 - x`. Here `d` is a step in log odds."""
    module = xp(x)
    log_x, log_rest = module.log(x), module.log1p(-x)
    score = log_x - polygamma(0, a) + polygamma(0, a + b)

    def integrand(d: Array) -> Array:
        growth = module.logaddexp(log_rest, log_x + d)
        return module.exp(a * d - (a + b) * growth) * (score + d - growth)

    return x * _over_tail(a - (a + b) * x, (a + b) * x * (1 - x), integrand)
