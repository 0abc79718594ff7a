"""Trigonometric functions and their inverses."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from teachgrad.core.arrays import Array, xp
from teachgrad.core.operators.arguments import check_tensors
from teachgrad.core.operators.kinds import Pointwise
from teachgrad.core.operators.pointwise.arithmetic import add_scalar

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = [
    "acos",
    "acos_",
    "arccos",
    "arcsin",
    "arctan",
    "arctan2",
    "asin",
    "asin_",
    "atan",
    "atan2",
    "atan_",
    "cos",
    "cos_",
    "deg2rad",
    "deg2rad_",
    "rad2deg",
    "rad2deg_",
    "sin",
    "sin_",
    "tan",
    "tan_",
]


class SinBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return xp(input).sin(input)

    def d_input(self, grad: Tensor, input: Tensor) -> Tensor:
        return grad * cos(input)


def sin(input: Tensor) -> Tensor:
    return SinBackward0.apply(input)


def sin_(input: Tensor) -> Tensor:
    return SinBackward0.apply_(input)


class CosBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return xp(input).cos(input)

    def d_input(self, grad: Tensor, input: Tensor) -> Tensor:
        return grad * -sin(input)


def cos(input: Tensor) -> Tensor:
    return CosBackward0.apply(input)


def cos_(input: Tensor) -> Tensor:
    return CosBackward0.apply_(input)


class TanBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return xp(input).tan(input)

    def d_input(self, grad: Tensor, result: Tensor) -> Tensor:
        return grad * add_scalar(result**2, 1)


def tan(input: Tensor) -> Tensor:
    return TanBackward0.apply(input)


def tan_(input: Tensor) -> Tensor:
    return TanBackward0.apply_(input)


class AsinBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return xp(input).arcsin(input)

    def d_input(self, grad: Tensor, input: Tensor) -> Tensor:
        return grad * add_scalar(-input * input, 1).rsqrt()


def asin(input: Tensor) -> Tensor:
    return AsinBackward0.apply(input)


def asin_(input: Tensor) -> Tensor:
    return AsinBackward0.apply_(input)


class AcosBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return xp(input).arccos(input)

    def d_input(self, grad: Tensor, input: Tensor) -> Tensor:
        return grad * -add_scalar(-input * input, 1).rsqrt()


def acos(input: Tensor) -> Tensor:
    return AcosBackward0.apply(input)


def acos_(input: Tensor) -> Tensor:
    return AcosBackward0.apply_(input)


class AtanBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return xp(input).arctan(input)

    def d_input(self, grad: Tensor, input: Tensor) -> Tensor:
        return grad / add_scalar(input * input, 1)


def atan(input: Tensor) -> Tensor:
    return AtanBackward0.apply(input)


def atan_(input: Tensor) -> Tensor:
    return AtanBackward0.apply_(input)


class Atan2Backward0(Pointwise):
    floating = True
    differentiable = ("input", "other")

    @staticmethod
    def forward(input: Array, other: Array) -> Array:
        return xp(input).arctan2(input, other)

    def d_all(self, grad: Tensor, input: Tensor, other: Tensor) -> tuple[Tensor, Tensor]:
        squared_radius = input * input + other * other
        scale = squared_radius.reciprocal().masked_fill(squared_radius == 0, 0)
        return grad * other * scale, grad * -input * scale


def atan2(input: Tensor, other: Tensor) -> Tensor:
    """The angle of the point whose x is `other` and whose y is `input`."""
    check_tensors("atan2", input=input, other=other)
    return Atan2Backward0.apply(input, other)


def atan2_(input: Tensor, other: Tensor) -> Tensor:
    check_tensors("atan2_", other=other)
    return Atan2Backward0.apply_(input, other)


arcsin, arccos, arctan, arctan2 = asin, acos, atan, atan2


class Deg2RadBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return input * (math.pi / 180)

    def d_input(self, grad: Tensor) -> Tensor:
        return grad * (math.pi / 180)


def deg2rad(input: Tensor) -> Tensor:
    return Deg2RadBackward0.apply(input)


def deg2rad_(input: Tensor) -> Tensor:
    return Deg2RadBackward0.apply_(input)


class Rad2DegBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return input * (180 / math.pi)

    def d_input(self, grad: Tensor) -> Tensor:
        return grad * (180 / math.pi)


def rad2deg(input: Tensor) -> Tensor:
    return Rad2DegBackward0.apply(input)


def rad2deg_(input: Tensor) -> Tensor:
    return Rad2DegBackward0.apply_(input)
