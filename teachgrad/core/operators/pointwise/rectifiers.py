"""ReLU's relatives, which let something through on the negative side.

In place, the input is gone by the time of the backward pass. Those nodes, whose names end in 1,
work from the result.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from teachgrad.core.arrays import Array, Number, xp
from teachgrad.core.arrays.masking import choose
from teachgrad.core.arrays.reading import as_number
from teachgrad.core.engine.autocast import autocasting
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import FLOATS, check_tensors
from teachgrad.core.operators.creation.factories import zeros_like
from teachgrad.core.operators.kinds import Pointwise
from teachgrad.core.operators.pointwise.selection import where

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["celu", "celu_", "prelu", "selu", "selu_"]

# With these, SELU maps a mean of 0 and a variance of 1 to the same (Klambauer et al., 2017).
_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805


def _leaky(values: Array, input: Array, slope: Array) -> Array:
    return choose(input > 0, values, values * slope)


def _check_sign_survives(name: str, factor: Number) -> None:
    if factor < 0:
        raise user_error(
            RuntimeError,
            f"In-place {name} backward calculation is triggered with a negative slope, so the "
            "result no longer tells which inputs were positive.",
            fix="pass `inplace=False`.",
        )


class LeakyReluBackward0(Pointwise):
    accepts = FLOATS

    @staticmethod
    def forward(input: Array, negative_slope: Number) -> Array:
        return _leaky(input, input, negative_slope)

    def d_input(self, grad: Tensor, input: Tensor, negative_slope: Number) -> Tensor:
        return LeakyReluBackwardBackward0.apply(grad, input, negative_slope)


class LeakyReluBackward1(Pointwise):
    accepts = FLOATS
    forward = staticmethod(LeakyReluBackward0.forward)

    def d_input(self, grad: Tensor, result: Tensor, negative_slope: Number) -> Tensor:
        _check_sign_survives("leakyReLu", negative_slope)
        return LeakyReluBackwardBackward0.apply(grad, result, negative_slope)


class LeakyReluBackwardBackward0(Pointwise):
    @staticmethod
    def forward(grad_output: Array, input: Array, negative_slope: Number) -> Array:
        return _leaky(grad_output, input, negative_slope)

    def d_grad_output(self, grad: Tensor, input: Tensor, negative_slope: Number) -> Tensor:
        return LeakyReluBackwardBackward0.apply(grad, input, negative_slope)

    def d_input(self, grad: Tensor) -> Tensor:
        return zeros_like(grad)


def leaky_relu(input: Tensor, negative_slope: Number = 0.01) -> Tensor:
    return LeakyReluBackward0.apply(input, as_number(negative_slope, "negative_slope"))


def leaky_relu_(input: Tensor, negative_slope: Number = 0.01) -> Tensor:
    return LeakyReluBackward1.apply_(input, as_number(negative_slope, "negative_slope"))


class PreluKernelBackward0(Pointwise):
    accepts = FLOATS
    differentiable = ("input", "weight")

    @staticmethod
    def forward(input: Array, weight: Array) -> Array:
        return _leaky(input, input, weight)

    def d_all(self, grad: Tensor, input: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
        positive = input > 0
        return where(positive, grad, grad * weight), where(positive, 0, grad * input)


@autocasting
def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """A leaky ReLU whose slope is learnt: one in all, or one for each channel along dim 1."""
    check_tensors("prelu", input=input, weight=weight)
    channels = input.shape[1] if input.ndim > 1 else 1
    if weight.ndim > 1 or weight.numel() not in (1, channels) or weight.dtype is not input.dtype:
        raise user_error(
            RuntimeError,
            f"Mismatch of parameter numbers and input channel size: prelu needs 1 or {channels} "
            f"weights of {input.dtype}, not {list(weight.shape)} of {weight.dtype}.",
        )
    if weight.ndim != input.ndim:
        weight = weight.reshape([weight.numel() if dim == 1 else 1 for dim in range(input.ndim)])
    return PreluKernelBackward0.apply(input, weight)


class RreluWithNoiseBackward0(Pointwise):
    """A leaky ReLU with a slope of its own for each element."""

    accepts = FLOATS
    saves: ClassVar[Sequence[str]] = ("input",)

    @staticmethod
    def forward(input: Array, noise: Array) -> Array:
        return input * noise

    def d_input(self, grad: Tensor, noise: Tensor) -> Tensor:
        return grad * noise


class RreluWithNoiseBackward1(RreluWithNoiseBackward0):
    saves = ("result",)


def random_slopes(input: Tensor, lower: float, upper: float, training: bool) -> Tensor:
    """1 where `input` is positive. Elsewhere a draw between the bounds, or else their mean."""
    check_tensors("rrelu", input=input)
    if lower > upper:
        raise user_error(
            RuntimeError, f"Lower bound ({lower}) should be less than or equal to upper ({upper})."
        )
    slopes, leaks = input.new_ones(input.shape), input <= 0
    if not training:
        return slopes.masked_fill_(leaks, (lower + upper) / 2)
    draws = input.new_zeros(int(leaks.sum())).double().uniform_(lower, upper)
    return slopes.masked_scatter_(leaks, draws.to(input.dtype))


class EluBackward0(Pointwise):
    accepts = FLOATS

    @staticmethod
    def forward(input: Array, alpha: Number, scale: Number, input_scale: Number) -> Array:
        curve = xp(input).expm1(input * input_scale) * (alpha * scale)
        return choose(input > 0, input * scale, curve)

    def d_input(
        self, grad: Tensor, input: Tensor, alpha: Number, scale: Number, input_scale: Number
    ) -> Tensor:
        return EluBackwardBackward0.apply(grad, input, alpha, scale, input_scale, False)


class EluBackward1(Pointwise):
    accepts = FLOATS
    forward = staticmethod(EluBackward0.forward)

    def d_input(
        self, grad: Tensor, result: Tensor, alpha: Number, scale: Number, input_scale: Number
    ) -> Tensor:
        _check_sign_survives("elu", alpha)
        return EluBackwardBackward0.apply(grad, result, alpha, scale, input_scale, True)


class EluBackwardBackward0(Pointwise):
    """`point` is ELU's result if `is_result`, and otherwise its input."""

    pytorch_names = {"point": "self_or_result"}  # noqa: RUF012

    @staticmethod
    def forward(
        grad_output: Array,
        point: Array,
        alpha: Number,
        scale: Number,
        input_scale: Number,
        is_result: bool,
    ) -> Array:
        depth = alpha * scale  # how far below zero the curve levels off
        height = point + depth if is_result else depth * xp(point).exp(point * input_scale)
        return choose(point <= 0, grad_output * input_scale * height, grad_output * scale)

    def d_grad_output(
        self,
        grad: Tensor,
        point: Tensor,
        alpha: Number,
        scale: Number,
        input_scale: Number,
        is_result: bool,
    ) -> Tensor:
        return EluBackwardBackward0.apply(grad, point, alpha, scale, input_scale, is_result)

    def d_point(
        self,
        grad: Tensor,
        grad_output: Tensor,
        point: Tensor,
        alpha: Number,
        scale: Number,
        input_scale: Number,
        is_result: bool,
    ) -> Tensor:
        sent = grad * grad_output * input_scale
        if not is_result:  # an exponential is its own derivative
            sent = EluBackwardBackward0.apply(sent, point, alpha, scale, input_scale, False)
        return sent * (point < 0)


def elu(input: Tensor, alpha: Number = 1.0) -> Tensor:
    """`input` where it is positive, and `alpha * (exp(input) - 1)` elsewhere."""
    return EluBackward0.apply(input, as_number(alpha, "alpha"), 1, 1)


def elu_(input: Tensor, alpha: Number = 1.0) -> Tensor:
    return EluBackward1.apply_(input, as_number(alpha, "alpha"), 1, 1)


def selu(input: Tensor) -> Tensor:
    return EluBackward0.apply(input, _SELU_ALPHA, _SELU_SCALE, 1)


def selu_(input: Tensor) -> Tensor:
    return EluBackward1.apply_(input, _SELU_ALPHA, _SELU_SCALE, 1)


class CeluBackward0(EluBackward0):
    """ELU with its input divided by `alpha`, which makes its slope continuous."""


class CeluBackward1(EluBackward1):
    pass


def _celu_settings(alpha: Number) -> tuple[Number, Number, Number]:
    if not (alpha := as_number(alpha, "alpha")):
        raise user_error(RuntimeError, "ZeroDivisionError: alpha cannot be 0 for CELU.")
    return alpha, 1, 1 / alpha


def celu(input: Tensor, alpha: Number = 1.0) -> Tensor:
    return CeluBackward0.apply(input, *_celu_settings(alpha))


def celu_(input: Tensor, alpha: Number = 1.0) -> Tensor:
    return CeluBackward1.apply_(input, *_celu_settings(alpha))
