"""Hyperbolic functions and their inverses. `tanh` is with the activations."""

from __future__ import annotations

from typing import TYPE_CHECKING

from teachgrad.core.arrays import Array, xp
from teachgrad.core.operators.kinds import Pointwise
from teachgrad.core.operators.pointwise.arithmetic import add_scalar, sub_scalar

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = [
    "acosh",
    "acosh_",
    "arccosh",
    "arcsinh",
    "arctanh",
    "asinh",
    "asinh_",
    "atanh",
    "atanh_",
    "cosh",
    "cosh_",
    "sinh",
    "sinh_",
]


class SinhBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return xp(input).sinh(input)

    def d_input(self, grad: Tensor, input: Tensor) -> Tensor:
        return grad * cosh(input)


def sinh(input: Tensor) -> Tensor:
    return SinhBackward0.apply(input)


def sinh_(input: Tensor) -> Tensor:
    return SinhBackward0.apply_(input)


class CoshBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return xp(input).cosh(input)

    def d_input(self, grad: Tensor, input: Tensor) -> Tensor:
        return grad * sinh(input)


def cosh(input: Tensor) -> Tensor:
    return CoshBackward0.apply(input)


def cosh_(input: Tensor) -> Tensor:
    return CoshBackward0.apply_(input)


class AsinhBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return xp(input).arcsinh(input)

    def d_input(self, grad: Tensor, input: Tensor) -> Tensor:
        return grad * add_scalar(input**2, 1).rsqrt()


def asinh(input: Tensor) -> Tensor:
    return AsinhBackward0.apply(input)


def asinh_(input: Tensor) -> Tensor:
    return AsinhBackward0.apply_(input)


class AcoshBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return xp(input).arccosh(input)

    def d_input(self, grad: Tensor, input: Tensor) -> Tensor:
        if input.is_complex():  # the root of the product may have the other sign
            return grad * add_scalar(input, 1).rsqrt() * sub_scalar(input, 1).rsqrt()
        return grad * sub_scalar(input * input, 1).rsqrt()


def acosh(input: Tensor) -> Tensor:
    return AcoshBackward0.apply(input)


def acosh_(input: Tensor) -> Tensor:
    return AcoshBackward0.apply_(input)


class AtanhBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return xp(input).arctanh(input)

    def d_input(self, grad: Tensor, input: Tensor) -> Tensor:
        return grad / (1 - input**2)


def atanh(input: Tensor) -> Tensor:
    return AtanhBackward0.apply(input)


def atanh_(input: Tensor) -> Tensor:
    return AtanhBackward0.apply_(input)


arcsinh, arccosh, arctanh = asinh, acosh, atanh
