"""Smooth activations that multiply the input by a gate between 0 and 1: GELU, SiLU, Mish, GLU."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from teachgrad.core.arrays import Array, xp
from teachgrad.core.arrays.blocks import in_blocks
from teachgrad.core.arrays.gaussian import normal_cdf, normal_density
from teachgrad.core.arrays.shapes import wrap_dim
from teachgrad.core.engine.modes import state
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import FLOATS, along_dims, check_kind
from teachgrad.core.operators.copies.joining import cat
from teachgrad.core.operators.kinds import Pointwise
from teachgrad.core.operators.pointwise.activations import SigmoidBackward0
from teachgrad.core.operators.pointwise.arithmetic import add_scalar
from teachgrad.core.operators.pointwise.soft_activations import SoftplusBackward0, softplus

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

# GELU's gate is the normal distribution function, or near it (1 + tanh(A x + B x³)) / 2.
_A = math.sqrt(2 / math.pi)
_B = 0.044715 * _A


def _tanh_gate(x: Array) -> Array:
    return 1 / (1 + xp(x).exp(x * (-2 * _A - 2 * _B * (x * x))))  # `exp` is quicker than `tanh`


def _exact_slope(x: Array) -> Array:
    slope = normal_density(x)
    slope *= x
    slope += normal_cdf(x)
    return slope


def _tanh_slope(x: Array) -> Array:
    gate = _tanh_gate(x)
    return gate + x * gate * (1 - gate) * (2 * _A + 6 * _B * (x * x))


_GATES = {"none": normal_cdf, "tanh": _tanh_gate}
_SLOPES = {"none": _exact_slope, "tanh": _tanh_slope}


class GeluBackward0(Pointwise):
    accepts = FLOATS

    @staticmethod
    def forward(input: Array, approximate: str) -> Array:
        return in_blocks(lambda x: x * _GATES[approximate](x), input)

    def d_input(self, grad: Tensor, input: Tensor, approximate: str) -> Tensor:
        return GeluBackwardBackward0.apply(grad, input, approximate)


class GeluBackwardBackward0(Pointwise):
    @staticmethod
    def forward(grad_output: Array, input: Array, approximate: str) -> Array:
        return in_blocks(lambda x, grad: grad * _SLOPES[approximate](x), input, grad_output)

    def d_grad_output(self, grad: Tensor, input: Tensor, approximate: str) -> Tensor:
        return GeluBackwardBackward0.apply(grad, input, approximate)

    def d_input(self, grad: Tensor, grad_output: Tensor, input: Tensor, approximate: str) -> Tensor:
        square = input * input
        if approximate == "none":
            curvature = (square * -0.5).exp() * (_A / 2) * (2 - square)
        else:
            bent, speed = (input * (_A + _B * square)).tanh(), _A + 3 * _B * square
            curvature = (1 - bent * bent) * (speed + 3 * _B * square - input * bent * speed * speed)
        return grad * grad_output * curvature


def gelu(input: Tensor, *, approximate: str = "none") -> Tensor:
    """`input` times the chance that a standard normal draw is below it."""
    if approximate not in ("none", "tanh"):
        raise user_error(
            RuntimeError, f"approximate argument must be either none or tanh, not {approximate!r}."
        )
    return GeluBackward0.apply(input, approximate)


class SiluBackward0(Pointwise):
    accepts = FLOATS

    @staticmethod
    def forward(input: Array) -> Array:
        return input / (1 + xp(input).exp(-input))

    def d_input(self, grad: Tensor, input: Tensor) -> Tensor:
        if not state.grad_enabled:  # no graph is being built, so one kernel will do
            return SiluGradient.apply(grad, input)
        gate = input.sigmoid()
        growth = add_scalar(input * (input.new_ones(()) - gate), 1)
        return grad * gate * growth


class SiluGradient(Pointwise):
    @staticmethod
    def forward(grad_output: Array, input: Array) -> Array:
        gate = SigmoidBackward0.forward(input)
        return grad_output * gate * (1 + input * (1 - gate))


class MishBackward0(Pointwise):
    accepts = FLOATS

    @staticmethod
    def forward(input: Array) -> Array:
        return input * xp(input).tanh(SoftplusBackward0.forward(input, 1, 20))

    def d_input(self, grad: Tensor, input: Tensor) -> Tensor:
        gate = softplus(input).tanh()
        return grad * (gate + input * input.sigmoid() * (1 - gate * gate))


class GluBackward0(Op):
    @staticmethod
    def forward(input: Array, dim: int) -> Array:
        check_kind("glu", input.dtype, FLOATS)
        values, gates = xp(input).split(input, 2, dim)
        return values * SigmoidBackward0.forward(gates)

    def d_input(self, grad: Tensor, input: Tensor, dim: int) -> Tensor:
        values, gates = input.tensor_split(2, dim)
        opened = gates.sigmoid()
        return cat([grad * opened, grad * values * opened * (1 - opened)], dim)


@along_dims
def glu(input: Tensor, dim: int = -1) -> Tensor:
    """The first half along `dim`, times the sigmoid of the second half."""
    dim = wrap_dim(dim, input.ndim)
    if not input.ndim or input.shape[dim] % 2:
        raise user_error(
            RuntimeError,
            f"Halving dimension must be even, but dimension {dim} of {list(input.shape)} is not.",
        )
    return GluBackward0.apply(input, dim)
