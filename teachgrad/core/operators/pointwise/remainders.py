"""What is left after dividing: `remainder` has the divisor's sign, and `fmod` the dividend's."""

from __future__ import annotations

from typing import TYPE_CHECKING

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, xp
from teachgrad.core.arrays.division import check_divisor, floor_remainder, rounded_quotient
from teachgrad.core.operators.arguments import NUMBERS
from teachgrad.core.operators.kinds import Operand, Pointwise
from teachgrad.core.operators.pointwise.arithmetic import div
from teachgrad.core.operators.pointwise.underivable import Underivable

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["floor_divide", "fmod", "remainder"]


class RemainderBackward0(Pointwise):
    """The divisor is a number."""

    accepts = NUMBERS
    operands = ("input", "other")

    @staticmethod
    def forward(input: Array, other: Array) -> Array:
        return floor_remainder(input, other)

    def d_input(self, grad: Tensor) -> Tensor:
        return grad


class RemainderBackward1(RemainderBackward0):
    def d_other(self, grad: Tensor, input: Tensor, other: Tensor) -> Tensor:
        return -grad * div(input, other, rounding_mode="floor")


class RemainderOfNumber(Underivable):
    name_in_errors = "remainder"
    accepts = NUMBERS
    operands = ("input", "other")
    forward = staticmethod(RemainderBackward0.forward)


def remainder(input: Operand, other: Operand) -> Tensor:
    if not isinstance(other, _tensor.Tensor):
        return RemainderBackward0.apply(input, other)
    op = RemainderBackward1 if isinstance(input, _tensor.Tensor) else RemainderOfNumber
    return op.apply(input, other)


def remainder_(input: Tensor, other: Operand) -> Tensor:
    op = RemainderBackward1 if isinstance(other, _tensor.Tensor) else RemainderBackward0
    return op.apply_(input, other)


class FmodBackward0(RemainderBackward0):
    @staticmethod
    def forward(input: Array, other: Array) -> Array:
        check_divisor(other)
        return xp(input).fmod(input, other)


class FmodBackward1(FmodBackward0):
    def d_other(self, grad: Tensor, input: Tensor, other: Tensor) -> Tensor:
        return -grad * div(input, other, rounding_mode="trunc")


def fmod(input: Tensor, other: Operand) -> Tensor:
    op = FmodBackward1 if isinstance(other, _tensor.Tensor) else FmodBackward0
    return op.apply(input, other)


def fmod_(input: Tensor, other: Operand) -> Tensor:
    op = FmodBackward1 if isinstance(other, _tensor.Tensor) else FmodBackward0
    return op.apply_(input, other)


class FloorDivide(Underivable):
    name_in_errors = "floor_divide"
    unrounded = ("other",)
    accepts = NUMBERS
    operands = ("input", "other")

    @staticmethod
    def forward(input: Array, other: Array) -> Array:
        return rounded_quotient(input, other, "floor")


def floor_divide(input: Operand, other: Operand) -> Tensor:
    """`input // other`. To get a gradient (of zero), use `div` with `rounding_mode="floor"`."""
    return FloorDivide.apply(input, other)


def floor_divide_(input: Tensor, other: Operand) -> Tensor:
    return FloorDivide.apply_(input, other)
