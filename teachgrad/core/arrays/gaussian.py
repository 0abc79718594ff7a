"""The error function, which NumPy lacks, and the normal distribution."""

import importlib
import math

import numpy as np

from teachgrad.core.arrays.backend import Array, xp
from teachgrad.core.arrays.reducing import widened

SLOPE_AT_ZERO = 2 / math.sqrt(math.pi)  # of erf

# erf(x) = tanh(x * P(x²)) to within 1e-7, where P has these coefficients, highest power first.
# They are a minimax fit on [0, 4]. Beyond that, erf is 1 in single precision.
_FIT = (
    1.4189305e-07, -5.66901581e-06, 8.76397902e-05, -0.000619789356, -0.000191827188, 0.102769055,
    1.12837927,
)  # fmt: skip
_FIT_LIMIT = 4.2


def _precisely(name: str, x: Array) -> Array:
    if xp(x) is not np:
        function = getattr(importlib.import_module("cupyx.scipy.special"), name)
        return function(x).astype(x.dtype, copy=False)  # it has no half precision
    one_by_one = map(getattr(math, name), x.ravel().tolist())
    return np.fromiter(one_by_one, x.dtype, x.size).reshape(x.shape)


def erf(x: Array) -> Array:
    if x.dtype.itemsize == 8 or xp(x) is not np:
        return _precisely("erf", x)
    near = widened(x).clip(-_FIT_LIMIT, _FIT_LIMIT)
    square = near * near
    total = _FIT[0] * square
    for coefficient in _FIT[1:-1]:  # Horner's rule, in place
        total += coefficient
        total *= square
    total += _FIT[-1]
    total *= near
    return xp(x).tanh(total).astype(x.dtype, copy=False)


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
    chance = erf(x * math.sqrt(0.5))
    chance += 1
    chance *= 0.5
    return chance


def normal_density(x: Array) -> Array:
    exponent = x * x
    exponent *= -0.5
    density = xp(x).exp(exponent)
    density *= 1 / math.sqrt(2 * math.pi)
    return density
