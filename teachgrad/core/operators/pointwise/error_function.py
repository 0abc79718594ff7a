"""The error function, which is the area under a bell curve, and its relatives."""

from __future__ import annotations

from typing import TYPE_CHECKING

from teachgrad.core.arrays import Array, gaussian
from teachgrad.core.operators.kinds import Pointwise
from teachgrad.core.operators.pointwise.arithmetic import mul_scalar

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["erf", "erf_", "erfc", "erfc_", "erfinv"]


class ErfBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return gaussian.erf(input)

    def d_input(self, grad: Tensor, input: Tensor) -> Tensor:
        return mul_scalar((-(input**2)).exp(), gaussian.SLOPE_AT_ZERO) * grad


def erf(input: Tensor) -> Tensor:
    return ErfBackward0.apply(input)


def erf_(input: Tensor) -> Tensor:
    return ErfBackward0.apply_(input)


class ErfcBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return gaussian.erfc(input)

    def d_input(self, grad: Tensor, input: Tensor) -> Tensor:
        return mul_scalar((-(input**2)).exp(), -gaussian.SLOPE_AT_ZERO) * grad


def erfc(input: Tensor) -> Tensor:
    return ErfcBackward0.apply(input)


def erfc_(input: Tensor) -> Tensor:
    return ErfcBackward0.apply_(input)


class ErfinvBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return gaussian.erfinv(input)

    def d_input(self, grad: Tensor, input: Tensor) -> Tensor:
        return mul_scalar((erfinv(input) ** 2).exp(), 1 / gaussian.SLOPE_AT_ZERO) * grad


def erfinv(input: Tensor) -> Tensor:
    return ErfinvBackward0.apply(input)


def erfinv_(input: Tensor) -> Tensor:
    return ErfinvBackward0.apply_(input)
