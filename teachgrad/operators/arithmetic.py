"""Adding, subtracting, multiplying and dividing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from teachgrad import _tensor
from teachgrad.arrays import Array, Number
from teachgrad.operators.kinds import Operand, Pointwise

if TYPE_CHECKING:
    from teachgrad._tensor import Tensor

__all__ = ["add", "div", "mul", "neg", "rsub", "sub"]


class AddBackward0(Pointwise):
    @staticmethod
    def forward(input: Array, other: Array, alpha: Number) -> Array:
        return input + (other if alpha == 1 else alpha * other)

    def d_input(self, grad: Tensor) -> Tensor:
        return grad

    def d_other(self, grad: Tensor, alpha: Number) -> Tensor:
        return scaled(grad, alpha)


def add(input: Tensor, other: Operand, *, alpha: Number = 1) -> Tensor:
    return AddBackward0.apply(input, other, alpha)


def add_(input: Tensor, other: Operand, *, alpha: Number = 1) -> Tensor:
    return AddBackward0.apply_(input, other, alpha)


class SubBackward0(Pointwise):
    @staticmethod
    def forward(input: Array, other: Array, alpha: Number) -> Array:
        return input - (other if alpha == 1 else alpha * other)

    def d_input(self, grad: Tensor) -> Tensor:
        return grad

    def d_other(self, grad: Tensor, alpha: Number) -> Tensor:
        return scaled(-grad, alpha)


def sub(input: Tensor, other: Operand, *, alpha: Number = 1) -> Tensor:
    return SubBackward0.apply(input, other, alpha)


def sub_(input: Tensor, other: Operand, *, alpha: Number = 1) -> Tensor:
    return SubBackward0.apply_(input, other, alpha)


class RsubBackward1(Pointwise):
    operands = ("input", "other")

    @staticmethod
    def forward(input: Array, other: Number, alpha: Number) -> Array:
        return other - (input if alpha == 1 else alpha * input)

    def d_input(self, grad: Tensor, alpha: Number) -> Tensor:
        return scaled(-grad, alpha)


class RsubBackward0(RsubBackward1):
    def d_other(self, grad: Tensor) -> Tensor:
        return grad


def rsub(input: Tensor, other: Operand, *, alpha: Number = 1) -> Tensor:
    """`other - input`, which is what `1 - x` calls."""
    op = RsubBackward0 if isinstance(other, _tensor.Tensor) else RsubBackward1
    return op.apply(input, other, alpha)


class NegBackward0(Pointwise):
    @staticmethod
    def forward(input: Array) -> Array:
        return -input

    def d_input(self, grad: Tensor) -> Tensor:
        return -grad


def neg(input: Tensor) -> Tensor:
    return NegBackward0.apply(input)


def neg_(input: Tensor) -> Tensor:
    return NegBackward0.apply_(input)


class MulBackward0(Pointwise):
    @staticmethod
    def forward(input: Array, other: Array) -> Array:
        return input * other

    def d_input(self, grad: Tensor, other: Tensor) -> Tensor:
        return grad * other

    def d_other(self, grad: Tensor, input: Tensor) -> Tensor:
        return grad * input


def mul(input: Tensor, other: Operand) -> Tensor:
    return MulBackward0.apply(input, other)


def mul_(input: Tensor, other: Operand) -> Tensor:
    return MulBackward0.apply_(input, other)


class DivBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array, other: Array) -> Array:
        return input / other

    def d_input(self, grad: Tensor, other: Tensor) -> Tensor:
        return grad / other

    def d_other(self, grad: Tensor, input: Tensor, other: Tensor) -> Tensor:
        slope = div(div(input, other), other)
        return -grad * slope


def div(input: Tensor, other: Operand) -> Tensor:
    return DivBackward0.apply(input, other)


def div_(input: Tensor, other: Operand) -> Tensor:
    return DivBackward0.apply_(input, other)


# In the user's code a number takes an edge, as an untracked tensor would (`next-functions`).
# Inside PyTorch's own formulas it does not, and the node's name ends in 1.


class MulBackward1(Pointwise):
    @staticmethod
    def forward(input: Array, other: Number) -> Array:
        return input * other

    def d_input(self, grad: Tensor, other: Number) -> Tensor:
        return mul_scalar(grad, other)


def mul_scalar(input: Tensor, other: Number) -> Tensor:
    return MulBackward1.apply(input, other)


def scaled(input: Tensor, factor: Number) -> Tensor:
    return input if factor == 1 else mul_scalar(input, factor)


class DivBackward1(Pointwise):
    @staticmethod
    def forward(input: Array, other: Number) -> Array:
        return input / other

    def d_input(self, grad: Tensor, other: Number) -> Tensor:
        return div_scalar(grad, other)


def div_scalar(input: Tensor, other: Number) -> Tensor:
    return DivBackward1.apply(input, other)


class AddBackward1(Pointwise):
    @staticmethod
    def forward(input: Array, other: Number) -> Array:
        return input + other

    def d_input(self, grad: Tensor) -> Tensor:
        return grad


def add_scalar(input: Tensor, other: Number) -> Tensor:
    return AddBackward1.apply(input, other)


class SubBackward1(AddBackward1):
    @staticmethod
    def forward(input: Array, other: Number) -> Array:
        return input - other


def sub_scalar(input: Tensor, other: Number) -> Tensor:
    return SubBackward1.apply(input, other)
