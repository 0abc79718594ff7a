"""Exponentials and logarithms."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, xp
from teachgrad.core.arrays.reading import as_array_of
from teachgrad.core.operators.arguments import FLOATS, check_tensors
from teachgrad.core.operators.kinds import Operand, Pointwise
from teachgrad.core.operators.pointwise.arithmetic import add_scalar, mul_scalar

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = [
    "exp",
    "exp2",
    "exp2_",
    "exp_",
    "expm1",
    "expm1_",
    "log",
    "log1p",
    "log1p_",
    "log2",
    "log2_",
    "log10",
    "log10_",
    "log_",
    "logaddexp",
    "xlogy",
]


class ExpBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return xp(input).exp(input)

    def d_input(self, grad: Tensor, result: Tensor) -> Tensor:
        return grad * result


def exp(input: Tensor) -> Tensor:
    return ExpBackward0.apply(input)


def exp_(input: Tensor) -> Tensor:
    return ExpBackward0.apply_(input)


class Exp2Backward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return xp(input).exp2(input)

    def d_input(self, grad: Tensor, result: Tensor) -> Tensor:
        return mul_scalar(grad * result, math.log(2))


def exp2(input: Tensor) -> Tensor:
    return Exp2Backward0.apply(input)


def exp2_(input: Tensor) -> Tensor:
    return Exp2Backward0.apply_(input)


class Expm1Backward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return xp(input).expm1(input)

    def d_input(self, grad: Tensor, result: Tensor) -> Tensor:
        return grad * add_scalar(result, 1)


def expm1(input: Tensor) -> Tensor:
    return Expm1Backward0.apply(input)


def expm1_(input: Tensor) -> Tensor:
    return Expm1Backward0.apply_(input)


class LogBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return xp(input).log(input)

    def d_input(self, grad: Tensor, input: Tensor) -> Tensor:
        return grad / input


def log(input: Tensor) -> Tensor:
    return LogBackward0.apply(input)


def log_(input: Tensor) -> Tensor:
    return LogBackward0.apply_(input)


class Log2Backward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return xp(input).log2(input)

    def d_input(self, grad: Tensor, input: Tensor) -> Tensor:
        return grad / mul_scalar(input, math.log(2))


def log2(input: Tensor) -> Tensor:
    return Log2Backward0.apply(input)


def log2_(input: Tensor) -> Tensor:
    return Log2Backward0.apply_(input)


class Log10Backward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return xp(input).log10(input)

    def d_input(self, grad: Tensor, input: Tensor) -> Tensor:
        return grad / mul_scalar(input, math.log(10))


def log10(input: Tensor) -> Tensor:
    return Log10Backward0.apply(input)


def log10_(input: Tensor) -> Tensor:
    return Log10Backward0.apply_(input)


class Log1PBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return xp(input).log1p(input)

    def d_input(self, grad: Tensor, input: Tensor) -> Tensor:
        return grad / add_scalar(input, 1)


def log1p(input: Tensor) -> Tensor:
    return Log1PBackward0.apply(input)


def log1p_(input: Tensor) -> Tensor:
    return Log1PBackward0.apply_(input)


class LogaddexpBackward0(Pointwise):
    accepts = FLOATS

    @staticmethod
    def forward(input: Array, other: Array) -> Array:
        return xp(input).logaddexp(input, other)

    def d_input(self, grad: Tensor, input: Tensor, other: Tensor) -> Tensor:
        return grad / add_scalar(exp(other - input), 1)

    def d_other(self, grad: Tensor, input: Tensor, other: Tensor) -> Tensor:
        return grad / add_scalar(exp(input - other), 1)


def logaddexp(input: Tensor, other: Tensor) -> Tensor:
    check_tensors("logaddexp", input=input, other=other)
    return LogaddexpBackward0.apply(input, other)


class Xlogy(Pointwise):
    """`input * log(other)`, except that a factor of zero wins over an infinite logarithm."""

    floating = True
    operands = ("input", "other")

    @staticmethod
    def forward(input: Array, other: Array) -> Array:
        module = xp(input)
        other = as_array_of(module, other, input.dtype)
        return module.where((input == 0) & ~module.isnan(other), 0, input * module.log(other))


class XlogyBackward1(Xlogy):
    """`input` is a number."""

    def d_other(self, grad: Tensor, input: Operand, other: Tensor) -> Tensor:
        return grad * input / other


class XlogyBackward2(Xlogy):
    """`other` is a number."""

    def d_input(self, grad: Tensor, input: Tensor, other: Operand) -> Tensor:
        return xlogy(grad, other).masked_fill((input == 0) & (other <= 0), 0)


class XlogyBackward0(XlogyBackward1, XlogyBackward2):
    pass


def xlogy(input: Operand, other: Operand) -> Tensor:
    if not isinstance(other, _tensor.Tensor):
        return XlogyBackward2.apply(input, other)
    op = XlogyBackward0 if isinstance(input, _tensor.Tensor) else XlogyBackward1
    return op.apply(input, other)
