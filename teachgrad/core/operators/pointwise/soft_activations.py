"""Softplus, which is ReLU with its corner rounded, and its mirror image, the log of a sigmoid."""

from __future__ import annotations

from typing import TYPE_CHECKING

from teachgrad.core.arrays import Array, Number, xp
from teachgrad.core.arrays.masking import choose
from teachgrad.core.arrays.reading import as_number
from teachgrad.core.engine.op import Op
from teachgrad.core.operators.arguments import FLOATS, check_kind, check_tensors
from teachgrad.core.operators.kinds import Pointwise
from teachgrad.core.operators.pointwise.activations import SigmoidBackward0

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor


def _sigmoid_slope(input: Tensor) -> Tensor:
    return input.sigmoid() * (-input).sigmoid()


class SoftplusBackward0(Pointwise):
    accepts = FLOATS

    @staticmethod
    def forward(input: Array, beta: Number, threshold: Number) -> Array:
        module, scaled = xp(input), input * beta
        return choose(scaled > threshold, input, module.log1p(module.exp(scaled)) / beta)

    def d_input(self, grad: Tensor, input: Tensor, beta: Number, threshold: Number) -> Tensor:
        return SoftplusBackwardBackward0.apply(grad, input, beta, threshold)


class SoftplusBackwardBackward0(Pointwise):
    @staticmethod
    def forward(grad_output: Array, input: Array, beta: Number, threshold: Number) -> Array:
        scaled = input * beta
        through_curve = grad_output * SigmoidBackward0.forward(scaled)
        return choose(scaled > threshold, grad_output, through_curve)

    def d_grad_output(self, grad: Tensor, input: Tensor, beta: Number, threshold: Number) -> Tensor:
        return SoftplusBackwardBackward0.apply(grad, input, beta, threshold)

    def d_input(
        self, grad: Tensor, grad_output: Tensor, input: Tensor, beta: Number, threshold: Number
    ) -> Tensor:
        scaled = input * beta
        return grad * grad_output * _sigmoid_slope(scaled) * (scaled < threshold) * beta


def softplus(input: Tensor, beta: Number = 1, threshold: Number = 20) -> Tensor:
    """`log(1 + exp(beta * input)) / beta`; just `input` once `beta * input` passes `threshold`."""
    beta, threshold = as_number(beta, "beta"), as_number(threshold, "threshold")
    return SoftplusBackward0.apply(input, beta, threshold)


class LogSigmoidBackward0(Op):
    results = ("result", "buffer")

    @staticmethod
    def forward(input: Array) -> tuple[Array, Array]:
        check_kind("logsigmoid", input.dtype, FLOATS)
        module = xp(input)
        decay = module.exp(-abs(input))  # at most 1, so it cannot overflow
        return module.minimum(input, 0) - module.log1p(decay), decay

    def d_input(self, grad: Tensor, input: Tensor, buffer: Tensor) -> Tensor:
        return LogSigmoidBackwardBackward0.apply(grad, input, buffer)


class LogSigmoidBackwardBackward0(Pointwise):
    @staticmethod
    def forward(grad_output: Array, input: Array, buffer: Array) -> Array:
        share = buffer / (1 + buffer)
        return grad_output * choose(input < 0, 1 - share, share)

    def d_grad_output(self, grad: Tensor, input: Tensor, buffer: Tensor) -> Tensor:
        return LogSigmoidBackwardBackward0.apply(grad, input, buffer)

    def d_input(self, grad: Tensor, grad_output: Tensor, input: Tensor) -> Tensor:
        return grad * grad_output * -_sigmoid_slope(input)


def logsigmoid(input: Tensor) -> Tensor:
    check_tensors("logsigmoid", input=input)
    return LogSigmoidBackward0.apply_all(input)[0]
