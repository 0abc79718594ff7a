"""Powers and roots."""

from __future__ import annotations

import cmath
import math
from typing import TYPE_CHECKING, Any

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, Number, xp
from teachgrad.core.arrays.dtypes import dtype_of
from teachgrad.core.arrays.promotion import result_type
from teachgrad.core.arrays.reading import as_number
from teachgrad.core.engine.complex_numbers import is_complex
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import FLOATS, NUMBERS, check_tensors
from teachgrad.core.operators.creation.factories import zeros_like
from teachgrad.core.operators.kinds import Operand, Pointwise
from teachgrad.core.operators.pointwise.arithmetic import mul_scalar, sub_scalar
from teachgrad.core.operators.pointwise.selection import where

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = [
    "hypot",
    "pow",
    "reciprocal",
    "reciprocal_",
    "rsqrt",
    "rsqrt_",
    "sqrt",
    "sqrt_",
    "square",
    "square_",
]


class PowBackward0(Pointwise):
    """A tensor to the power of a number."""

    @staticmethod
    def forward(input: Array, exponent: Number) -> Array:
        if input.dtype.kind in "biu" or type(exponent) is complex:
            input = input.astype(result_type(input, exponent))
        if input.dtype.kind in "biu" and exponent < 0:
            raise user_error(
                RuntimeError,
                f"Integers to negative integer powers are not allowed, and this is {exponent}.",
                fix=f"write the exponent as a float: `{float(exponent)}`.",
            )
        if exponent == 3:  # far faster than the general routine
            return input * input * input
        return (input**exponent).astype(input.dtype, copy=False)

    def d_input(self, grad: Tensor, input: Tensor, exponent: Number) -> Tensor:
        if exponent == 0:
            return zeros_like(input)
        return grad * mul_scalar(input ** (exponent - 1), exponent)


class PowBackward1(Pointwise):
    """A tensor to the power of a tensor."""

    accepts = NUMBERS

    @staticmethod
    def forward(input: Array, exponent: Array) -> Array:
        if input.dtype.kind != "i":
            return input**exponent
        # The array library refuses negative integer powers. Only those of 1 and -1 do not vanish.
        return input ** abs(exponent) * ((exponent >= 0) | (abs(input) == 1))

    def d_input(self, grad: Tensor, input: Tensor, exponent: Tensor) -> Tensor:
        return where(exponent == 0, 0.0, grad * (exponent * input ** sub_scalar(exponent, 1)))

    def d_exponent(self, grad: Tensor, input: Tensor, exponent: Tensor, result: Tensor) -> Tensor:
        flat = (input == 0) & (exponent.real >= 0)  # where the formula would give 0 * log(0)
        return grad * where(flat, 0.0, result * input.to(result.dtype).log())


class PowBackward2(Pointwise):
    """A number to the power of a tensor."""

    operands = ("input", "exponent")
    forward = staticmethod(PowBackward1.forward)

    def d_exponent(self, grad: Tensor, input: Number, exponent: Tensor, result: Tensor) -> Tensor:
        if isinstance(input, complex) and input:
            return grad * result.new_tensor(cmath.log(input)) * result
        if input == 0:
            return grad * where(exponent.real >= 0, 0.0, mul_scalar(result, -math.inf))
        return grad * mul_scalar(result, math.log(input) if input > 0 else math.nan)


def _as_complex_base(input: Any, exponent: Any) -> Any:
    """A negative base has two logarithms, and only as a complex number can it be conjugated."""
    if not isinstance(input, _tensor.Tensor):
        return complex(as_number(input, "input"))
    return input.to(dtype_of(result_type(input._array, getattr(exponent, "_array", exponent))))


def pow(input: Operand, exponent: Operand) -> Tensor:
    if type(exponent) is not int and type(exponent) is not float and is_complex(exponent):
        input = _as_complex_base(input, exponent)
    if not isinstance(exponent, _tensor.Tensor):
        return PowBackward0.apply(input, as_number(exponent, "exponent"))
    if isinstance(input, _tensor.Tensor):
        return PowBackward1.apply(input, exponent)
    return PowBackward2.apply(as_number(input, "input"), exponent)


def pow_(input: Tensor, exponent: Operand) -> Tensor:
    if isinstance(exponent, _tensor.Tensor):
        return PowBackward1.apply_(input, exponent)
    return PowBackward0.apply_(input, as_number(exponent, "exponent"))


def square(input: Tensor) -> Tensor:
    return pow(input, 2)


def square_(input: Tensor) -> Tensor:
    return pow_(input, 2)


class SqrtBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return xp(input).sqrt(input)

    def d_input(self, grad: Tensor, result: Tensor) -> Tensor:
        return grad / mul_scalar(result, 2)


def sqrt(input: Tensor) -> Tensor:
    return SqrtBackward0.apply(input)


def sqrt_(input: Tensor) -> Tensor:
    return SqrtBackward0.apply_(input)


class RsqrtBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return 1 / xp(input).sqrt(input)

    def d_input(self, grad: Tensor, result: Tensor) -> Tensor:
        cube = result**3
        return mul_scalar(grad, -0.5) * cube


def rsqrt(input: Tensor) -> Tensor:
    return RsqrtBackward0.apply(input)


def rsqrt_(input: Tensor) -> Tensor:
    return RsqrtBackward0.apply_(input)


class ReciprocalBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return 1 / input

    def d_input(self, grad: Tensor, result: Tensor) -> Tensor:
        squared = result * result
        return -grad * squared


def reciprocal(input: Tensor) -> Tensor:
    return ReciprocalBackward0.apply(input)


def reciprocal_(input: Tensor) -> Tensor:
    return ReciprocalBackward0.apply_(input)


def rdiv(input: Tensor, other: Operand) -> Tensor:
    """`other / input`, which is what `1 / x` calls."""
    return reciprocal(input) * other


class HypotBackward0(Pointwise):
    accepts = FLOATS

    @staticmethod
    def forward(input: Array, other: Array) -> Array:
        return xp(input).hypot(input, other)

    def d_input(self, grad: Tensor, input: Tensor, result: Tensor) -> Tensor:
        return grad * (input / result)

    def d_other(self, grad: Tensor, other: Tensor, result: Tensor) -> Tensor:
        return grad * (other / result)


def hypot(input: Tensor, other: Tensor) -> Tensor:
    check_tensors("hypot", input=input, other=other)
    return HypotBackward0.apply(input, other)
