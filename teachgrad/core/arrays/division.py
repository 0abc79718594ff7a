"""Dividing to a whole number."""

from teachgrad.core.arrays.backend import Array, xp
from teachgrad.core.errors import user_error


def check_divisor(other: Array) -> None:
    """Integers have no infinity to answer with."""
    if getattr(other, "dtype", None) is not None and other.dtype.kind != "f" and not other.all():
        raise user_error(RuntimeError, "ZeroDivisionError: integer division by zero.")


def rounded_quotient(input: Array, other: Array, rounding_mode: str) -> Array:
    """Rounded down for "floor", and towards zero for "trunc"."""
    check_divisor(other)
    if rounding_mode == "floor":
        return input // other
    if input.dtype.kind == "f":
        return xp(input).trunc(input / other)
    return (input - xp(input).fmod(input, other)) // other
