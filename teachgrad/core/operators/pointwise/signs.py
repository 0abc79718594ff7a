"""Magnitudes and signs. At its kink, `abs` is given a slope of zero."""

from __future__ import annotations

from typing import TYPE_CHECKING

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, xp
from teachgrad.core.operators.arguments import NUMBERS
from teachgrad.core.operators.creation.factories import zeros_like
from teachgrad.core.operators.kinds import Operand, Pointwise

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["abs", "abs_", "absolute", "copysign", "sgn", "sign"]


class AbsBackward0(Pointwise):
    accepts = NUMBERS

    @staticmethod
    def forward(input: Array) -> Array:
        return xp(input).abs(input)

    def d_input(self, grad: Tensor, input: Tensor) -> Tensor:
        return grad * sgn(input)


def abs(input: Tensor) -> Tensor:
    return AbsBackward0.apply(input)


def abs_(input: Tensor) -> Tensor:
    return AbsBackward0.apply_(input)


absolute = abs


class SignBackward0(Pointwise):
    @staticmethod
    def forward(input: Array) -> Array:
        positive = (input > 0).astype(input.dtype)  # unlike NumPy's sign, this makes NaN zero
        return positive if input.dtype.kind == "b" else positive - (input < 0)

    def d_input(self, grad: Tensor) -> Tensor:
        return zeros_like(grad)


def sign(input: Tensor) -> Tensor:
    return SignBackward0.apply(input)


def sign_(input: Tensor) -> Tensor:
    return SignBackward0.apply_(input)


class SgnBackward0(SignBackward0):
    """`sign`, and for a complex number its direction: `z / |z|`."""

    @staticmethod
    def forward(input: Array) -> Array:
        if input.dtype.kind != "c":
            return SignBackward0.forward(input)
        length = xp(input).abs(input)
        return input / xp(input).where(length == 0, 1, length)

    def d_input(self, grad: Tensor, input: Tensor, result: Tensor) -> Tensor:  # type: ignore[override]
        """Only the part of `grad` that is at right angles to `input` turns it."""
        if not input.is_complex():
            return zeros_like(grad)
        across = (grad - result * result * grad.conj()) / 2
        return (across / input.abs()).masked_fill(input == 0, 0)


def sgn(input: Tensor) -> Tensor:
    return SgnBackward0.apply(input)


def sgn_(input: Tensor) -> Tensor:
    return SgnBackward0.apply_(input)


class CopysignBackward1(Pointwise):
    """`other` is a number."""

    floating = True
    operands = ("input", "other")

    @staticmethod
    def forward(input: Array, other: Array) -> Array:
        return xp(input).copysign(input, other)

    def d_input(self, grad: Tensor, input: Tensor, result: Tensor) -> Tensor:
        return grad * (result / input).masked_fill(input == 0, 0)


class CopysignBackward0(CopysignBackward1):
    def d_other(self, grad: Tensor) -> Tensor:
        return zeros_like(grad)


def copysign(input: Tensor, other: Operand) -> Tensor:
    op = CopysignBackward0 if isinstance(other, _tensor.Tensor) else CopysignBackward1
    return op.apply(input, other)
