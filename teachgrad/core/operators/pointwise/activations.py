"""The classic activations: tanh, sigmoid and ReLU.

Each gradient is one operation, as in PyTorch. So a double backward meets nodes with names such
as `TanhBackwardBackward0`: the way back through the way back through tanh.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from teachgrad.core.arrays import Array, Number, xp
from teachgrad.core.arrays.masking import zero_unless
from teachgrad.core.arrays.reading import as_number
from teachgrad.core.operators.arguments import NUMBERS
from teachgrad.core.operators.creation.factories import zeros_like
from teachgrad.core.operators.kinds import Pointwise
from teachgrad.core.operators.pointwise.arithmetic import add_scalar, mul_scalar
from teachgrad.core.operators.pointwise.selection import where

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = [
    "logit",
    "relu",
    "relu_",
    "sigmoid",
    "sigmoid_",
    "tanh",
    "tanh_",
    "threshold",
    "threshold_",
]


class TanhBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return xp(input).tanh(input)

    def d_input(self, grad: Tensor, result: Tensor) -> Tensor:
        return TanhBackwardBackward0.apply(grad, result)


class TanhBackwardBackward0(Pointwise):
    @staticmethod
    def forward(grad_output: Array, output: Array) -> Array:
        return grad_output * (1 - output * output)

    def d_grad_output(self, grad: Tensor, output: Tensor) -> Tensor:
        return TanhBackwardBackward0.apply(grad, output)

    def d_output(self, grad: Tensor, grad_output: Tensor, output: Tensor) -> Tensor:
        return grad * (mul_scalar(output, -2) * grad_output)


def tanh(input: Tensor) -> Tensor:
    return TanhBackward0.apply(input)


def tanh_(input: Tensor) -> Tensor:
    return TanhBackward0.apply_(input)


class SigmoidBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return 1 / (1 + xp(input).exp(-input))

    def d_input(self, grad: Tensor, result: Tensor) -> Tensor:
        return SigmoidBackwardBackward0.apply(grad, result)


class SigmoidBackwardBackward0(Pointwise):
    @staticmethod
    def forward(grad_output: Array, output: Array) -> Array:
        return grad_output * (1 - output) * output

    def d_grad_output(self, grad: Tensor, output: Tensor) -> Tensor:
        return SigmoidBackwardBackward0.apply(grad, output)

    def d_output(self, grad: Tensor, grad_output: Tensor, output: Tensor) -> Tensor:
        slope = add_scalar(mul_scalar(output, -2), 1)
        return grad * grad_output * slope


def sigmoid(input: Tensor) -> Tensor:
    return SigmoidBackward0.apply(input)


def sigmoid_(input: Tensor) -> Tensor:
    return SigmoidBackward0.apply_(input)


class LogitBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array, eps: float | None) -> Array:
        chance = input if eps is None else input.clip(eps, 1 - eps)
        return xp(input).log(chance / (1 - chance))

    def d_input(self, grad: Tensor, input: Tensor, eps: float | None) -> Tensor:
        inside = (input >= (eps or 0)) & (input <= 1 - (eps or 0))
        return where(inside, grad / (input * (1 - input)), math.nan if eps is None else 0)


def logit(input: Tensor, eps: float | None = None) -> Tensor:
    """The inverse of `sigmoid`. The input is first kept `eps` away from 0 and 1."""
    return LogitBackward0.apply(input, None if eps is None else as_number(eps, "eps"))


class ReluBackward0(Pointwise):
    accepts = NUMBERS

    @staticmethod
    def forward(input: Array) -> Array:
        if input.size > 4096 and input.dtype.kind == "f":
            return input.clip(0, math.inf)  # NumPy's `maximum` with a number is half as quick
        return xp(input).maximum(input, 0)

    def d_input(self, grad: Tensor, result: Tensor) -> Tensor:
        return ThresholdBackwardBackward0.apply(grad, result, 0)


def relu(input: Tensor) -> Tensor:
    return ReluBackward0.apply(input)


def relu_(input: Tensor) -> Tensor:
    return ReluBackward0.apply_(input)


class ThresholdBackward0(Pointwise):
    accepts = NUMBERS

    @staticmethod
    def forward(input: Array, threshold: Number, value: Number) -> Array:
        threshold, value = input.dtype.type(threshold), input.dtype.type(value)
        return xp(input).where(input <= threshold, value, input)

    def d_input(self, grad: Tensor, input: Tensor, threshold: Number) -> Tensor:
        return ThresholdBackwardBackward0.apply(grad, input, threshold)


class ThresholdBackward1(ThresholdBackward0):
    """In place."""


class ThresholdBackwardBackward0(Pointwise):
    @staticmethod
    def forward(grad_output: Array, input: Array, threshold: Number) -> Array:
        return zero_unless(~(input <= threshold), grad_output)  # NaN lets the gradient through

    def d_grad_output(self, grad: Tensor, input: Tensor, threshold: Number) -> Tensor:
        return ThresholdBackwardBackward0.apply(grad, input, threshold)

    def d_input(self, grad: Tensor) -> Tensor:
        return zeros_like(grad)


def threshold(input: Tensor, threshold: Number, value: Number) -> Tensor:
    """`input` where it is above `threshold`, and `value` elsewhere."""
    limit, value = as_number(threshold, "threshold"), as_number(value, "value")
    return ThresholdBackward0.apply(input, limit, value)


def threshold_(input: Tensor, threshold: Number, value: Number) -> Tensor:
    limit, value = as_number(threshold, "threshold"), as_number(value, "value")
    return ThresholdBackward1.apply_(input, limit, value)
