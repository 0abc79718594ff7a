"""Operations on three tensors, of which the optimizers' updates are made."""

from __future__ import annotations

from typing import TYPE_CHECKING

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, Number, xp
from teachgrad.core.arrays.reading import as_number
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import FLOATS, NUMBERS, check_tensors
from teachgrad.core.operators.kinds import Operand, Pointwise
from teachgrad.core.operators.pointwise.arithmetic import mul_scalar

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["addcdiv", "addcmul", "lerp"]


class LerpBackward0(Pointwise):
    """The weight is a number. Starting from the nearer end makes 0 and 1 give the ends exactly."""

    accepts = FLOATS

    @staticmethod
    def forward(input: Array, end: Array, weight: Number) -> Array:
        if abs(weight) < 0.5:
            return input + weight * (end - input)
        return end - (1 - weight) * (end - input)

    def d_input(self, grad: Tensor, weight: Number) -> Tensor:
        return mul_scalar(grad, 1 - weight)

    def d_end(self, grad: Tensor, weight: Number) -> Tensor:
        return mul_scalar(grad, weight)


class LerpBackward1(Pointwise):
    accepts = FLOATS

    @staticmethod
    def forward(input: Array, end: Array, weight: Array) -> Array:
        gap = end - input
        return xp(input).where(abs(weight) < 0.5, input + weight * gap, end - (1 - weight) * gap)

    def d_input(self, grad: Tensor, weight: Tensor) -> Tensor:
        return grad * (1 - weight)

    def d_end(self, grad: Tensor, weight: Tensor) -> Tensor:
        return grad * weight

    def d_weight(self, grad: Tensor, input: Tensor, end: Tensor) -> Tensor:
        return grad * (end - input)


def _interpolation(input: Tensor, end: Tensor, weight: Operand) -> tuple[type[Op], Operand]:
    check_tensors("lerp", input=input, end=end)
    if end._array.dtype != input._array.dtype:
        raise user_error(
            RuntimeError, f"expected dtype {input.dtype} for `end` but got dtype {end.dtype}."
        )
    if isinstance(weight, _tensor.Tensor):
        return LerpBackward1, weight
    return LerpBackward0, as_number(weight, "weight")


def lerp(input: Tensor, end: Tensor, weight: Operand) -> Tensor:
    """`input + weight * (end - input)`"""
    op, weight = _interpolation(input, end, weight)
    return op.apply(input, end, weight)


def lerp_(input: Tensor, end: Tensor, weight: Operand) -> Tensor:
    op, weight = _interpolation(input, end, weight)
    return op.apply_(input, end, weight)


class AddcmulBackward0(Pointwise):
    accepts = NUMBERS

    @staticmethod
    def forward(input: Array, tensor1: Array, tensor2: Array, value: Number) -> Array:
        return input + input.dtype.type(value) * tensor1 * tensor2

    def d_input(self, grad: Tensor) -> Tensor:
        return grad

    def d_tensor1(self, grad: Tensor, tensor2: Tensor, value: Number) -> Tensor:
        return grad * mul_scalar(tensor2, value)

    def d_tensor2(self, grad: Tensor, tensor1: Tensor, value: Number) -> Tensor:
        return grad * mul_scalar(tensor1, value)


def addcmul(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Operand = 1) -> Tensor:
    """`input + value * tensor1 * tensor2`"""
    check_tensors("addcmul", tensor1=tensor1, tensor2=tensor2)
    return AddcmulBackward0.apply(input, tensor1, tensor2, as_number(value, "value"))


def addcmul_(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Operand = 1) -> Tensor:
    check_tensors("addcmul_", tensor1=tensor1, tensor2=tensor2)
    return AddcmulBackward0.apply_(input, tensor1, tensor2, as_number(value, "value"))


class AddcdivBackward0(Pointwise):
    accepts = FLOATS

    @staticmethod
    def forward(input: Array, tensor1: Array, tensor2: Array, value: Number) -> Array:
        return input + value * tensor1 / tensor2

    def d_input(self, grad: Tensor) -> Tensor:
        return grad

    def d_tensor1(self, grad: Tensor, tensor2: Tensor, value: Number) -> Tensor:
        return grad * (value / tensor2)

    def d_tensor2(self, grad: Tensor, tensor1: Tensor, tensor2: Tensor, value: Number) -> Tensor:
        return -grad * (mul_scalar(tensor1, value) / (tensor2 * tensor2))


def addcdiv(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Operand = 1) -> Tensor:
    """`input + value * tensor1 / tensor2`"""
    check_tensors("addcdiv", tensor1=tensor1, tensor2=tensor2)
    return AddcdivBackward0.apply(input, tensor1, tensor2, as_number(value, "value"))


def addcdiv_(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Operand = 1) -> Tensor:
    check_tensors("addcdiv_", tensor1=tensor1, tensor2=tensor2)
    return AddcdivBackward0.apply_(input, tensor1, tensor2, as_number(value, "value"))
