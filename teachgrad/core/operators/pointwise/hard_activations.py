"""Activations made of straight pieces, which are cheap stand-ins for the smooth ones."""

from __future__ import annotations

from typing import TYPE_CHECKING

from teachgrad.core.arrays import Array, Number, xp
from teachgrad.core.arrays.masking import zero_unless
from teachgrad.core.arrays.reading import as_number
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import FLOATS, NUMBERS
from teachgrad.core.operators.creation.factories import zeros_like
from teachgrad.core.operators.kinds import Pointwise
from teachgrad.core.operators.pointwise.selection import where

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["hardshrink"]

_SIXTH = 0.1666666716337204  # PyTorch rounds it to float32, whatever the type of the gradient


class HardtanhBackward0(Pointwise):
    accepts = NUMBERS

    @staticmethod
    def forward(input: Array, min_val: Number, max_val: Number) -> Array:
        return input.clip(input.dtype.type(min_val), input.dtype.type(max_val))

    def d_input(self, grad: Tensor, input: Tensor, min_val: Number, max_val: Number) -> Tensor:
        return HardtanhBackwardBackward0.apply(grad, input, min_val, max_val)


class HardtanhBackwardBackward0(Pointwise):
    @staticmethod
    def forward(grad_output: Array, input: Array, min_val: Number, max_val: Number) -> Array:
        return zero_unless((input > min_val) & (input < max_val), grad_output)

    def d_grad_output(
        self, grad: Tensor, input: Tensor, min_val: Number, max_val: Number
    ) -> Tensor:
        return HardtanhBackwardBackward0.apply(grad, input, min_val, max_val)

    def d_input(self, grad: Tensor) -> Tensor:
        return zeros_like(grad)


class HardsigmoidBackward0(Pointwise):
    accepts = FLOATS

    @staticmethod
    def forward(input: Array) -> Array:
        return (input + 3).clip(0, 6) / 6

    def d_input(self, grad: Tensor, input: Tensor) -> Tensor:
        return where(input.abs() < 3, grad * _SIXTH, 0)


class HardswishBackward0(Pointwise):
    accepts = FLOATS

    @staticmethod
    def forward(input: Array) -> Array:
        return input * HardsigmoidBackward0.forward(input)

    def d_input(self, grad: Tensor, input: Tensor) -> Tensor:
        return where(input <= -3, 0, where(input < 3, grad * (input / 3 + 0.5), grad))


class HardshrinkBackward0(Pointwise):
    accepts = FLOATS

    @staticmethod
    def forward(input: Array, lambd: Number) -> Array:
        return zero_unless(~(abs(input) <= lambd), input)  # NaN stays

    def d_input(self, grad: Tensor, input: Tensor, lambd: Number) -> Tensor:
        return where(input.abs() <= lambd, 0, grad)


def hardshrink(input: Tensor, lambd: Number = 0.5) -> Tensor:
    """Zero where `input` is within `lambd` of it."""
    return HardshrinkBackward0.apply(input, as_number(lambd, "lambd"))


class SoftshrinkBackward0(HardshrinkBackward0):
    @staticmethod
    def forward(input: Array, lambd: Number) -> Array:
        return input - xp(input).clip(input, -lambd, lambd)


def softshrink(input: Tensor, lambd: Number = 0.5) -> Tensor:
    """Move every element `lambd` towards zero, and no further than zero."""
    if (lambd := as_number(lambd, "lambd")) < 0:
        raise user_error(RuntimeError, f"lambda must be greater or equal to 0, not {lambd}.")
    return SoftshrinkBackward0.apply(input, lambd)
