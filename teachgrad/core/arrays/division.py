"""Dividing to a whole number, and what is left over."""

from teachgrad.core.arrays.backend import Array, xp
from teachgrad.core.arrays.dtypes import REAL_FLOATS
from teachgrad.core.arrays.reducing import widened
from teachgrad.core.errors import user_error


def check_divisor(other: Array) -> None:
    """Integers have no infinity to answer with."""
    if (
        getattr(other, "dtype", None) is not None
        and other.dtype.kind not in REAL_FLOATS
        and not other.all()
    ):
        raise user_error(RuntimeError, "ZeroDivisionError: integer division by zero.")


def floor_remainder(input: Array, other: Array) -> Array:
    """`input % other`, which has the sign of `other`.

    For floats CuPy computes `x - floor(x / y) * y`, by which `1.0 % 0.1` is 0. `fmod` is exact.
    """
    check_divisor(other)
    if input.dtype.kind not in REAL_FLOATS:
        return input % other
    rest = xp(input).fmod(input, other)
    return xp(input).where(_has_wrong_sign(rest, other), rest + other, rest)


def rounded_quotient(input: Array, other: Array, rounding_mode: str) -> Array:
    """Rounded down for "floor", and towards zero for "trunc"."""
    check_divisor(other)
    module = xp(input)
    if input.dtype.kind not in REAL_FLOATS:
        return (input if rounding_mode == "floor" else input - module.fmod(input, other)) // other
    if rounding_mode == "trunc":
        return module.trunc(input / other)
    # `floor(1.0 / 0.1)` would be 10, because the division rounds up to it. 0.1 fits only 9 times.
    wide, other = widened(input), widened(other) if hasattr(other, "dtype") else other
    quotient, rest = wide / other, module.fmod(wide, other)
    whole = module.rint((wide - rest) / other) - _has_wrong_sign(rest, other)
    whole = module.where(other == module.zeros_like(rest), quotient, whole)
    return module.copysign(whole, quotient).astype(input.dtype, copy=False)


def _has_wrong_sign(rest: Array, other: Array) -> Array:
    return (rest != 0) & ((rest < 0) != (other < 0))
