"""The error function, which NumPy lacks, and the normal distribution."""

import importlib
import math
from collections.abc import Sequence

import numpy as np

from teachgrad.core.arrays.backend import Array, xp
from teachgrad.core.arrays.reducing import widened

SLOPE_AT_ZERO = 2 / math.sqrt(math.pi)  # of erf

# erf(x) = tanh(x * P(x²)) to within 1e-7, where P has these coefficients, highest power first.
# They are a minimax fit on [0, 4]. Beyond that P only grows, and erf is 1 in single precision.
_FIT = (
    1.4189305e-07,
    -5.66901581e-06,
    8.76397902e-05,
    -0.000619789356,
    -0.000191827188,
    0.102769055,
    1.12837927,
)
# The same fit for the normal distribution, (1 + erf(x / √2)) / 2. It is computed with `exp`, which
# is twice as quick as `tanh`: (1 + tanh(y)) / 2 = 1 / (1 + exp(-2y)).
_LOG_ODDS_FIT = [-2 * each / math.sqrt(2) ** (13 - 2 * at) for at, each in enumerate(_FIT)]


def _precisely(name: str, x: Array) -> Array:
    if xp(x) is not np:
        function = getattr(importlib.import_module("cupyx.scipy.special"), name)
        return function(x).astype(x.dtype, copy=False)  # it has no half precision
    one_by_one = map(getattr(math, name), x.ravel().tolist())
    return np.fromiter(one_by_one, x.dtype, x.size).reshape(x.shape)


def erf(x: Array) -> Array:
    if x.dtype.itemsize == 8 or xp(x) is not np:
        return _precisely("erf", x)
    return xp(x).tanh(_odd_polynomial(widened(x), _FIT)).astype(x.dtype, copy=False)


def _odd_polynomial(x: Array, coefficients: Sequence[float]) -> Array:
    """`x * P(x²)`, by Horner's rule."""
    square = x * x
    total = coefficients[0] * square
    for coefficient in coefficients[1:-1]:
        total += coefficient
        total *= square
    total += coefficients[-1]
    total *= x
    return total


def erfc(x: Array) -> Array:
    """`1 - erf(x)`, without the cancellation that would make its tail zero."""
    return _precisely("erfc", x)


def erfinv(y: Array) -> Array:
    module, size = xp(y), abs(y).astype("float64")
    tail = -module.log1p(-size * size)
    middle = 2 / (math.pi * 0.147) - tail / 2  # Winitzki's first guess, good to three digits
    x = module.sqrt(module.maximum(module.sqrt(middle * middle + tail / 0.147) - middle, 0))
    for _ in range(4):  # Newton's method
        excess = module.where(size < 0.5, erf(x) - size, (1 - size) - erfc(x))
        x = x - excess * module.exp(x * x) / SLOPE_AT_ZERO
    return module.copysign(module.where(size == 1, math.inf, x), y).astype(y.dtype)


def normal_cdf(x: Array) -> Array:
    """The chance that a standard normal draw is below `x`."""
    if x.dtype.itemsize != 4 or xp(x) is not np:
        return 0.5 + 0.5 * erf(x * math.sqrt(0.5))
    odds_against = np.exp(_odd_polynomial(x, _LOG_ODDS_FIT))
    odds_against += 1
    return 1 / odds_against


def normal_density(x: Array) -> Array:
    exponent = x * x
    exponent *= -0.5
    density = xp(x).exp(exponent)
    density *= 1 / math.sqrt(2 * math.pi)
    return density
