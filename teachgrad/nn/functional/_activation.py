"""Activation functions."""

from typing import Any

from teachgrad.core.arrays import dtypes
from teachgrad.core.arrays.reading import as_number
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error, warn
from teachgrad.core.operators.arguments import along_dims
from teachgrad.core.operators.creation.factories import zeros_like
from teachgrad.core.operators.pointwise import (
    activations,
    gated_activations,
    hard_activations,
    rectifiers,
)
from teachgrad.core.operators.pointwise.activations import relu_, sigmoid, tanh, threshold_
from teachgrad.core.operators.pointwise.gated_activations import gelu, glu
from teachgrad.core.operators.pointwise.hard_activations import hardshrink, softshrink
from teachgrad.core.operators.pointwise.rectifiers import celu_, elu_, leaky_relu_, prelu, selu_
from teachgrad.core.operators.pointwise.soft_activations import logsigmoid, softplus
from teachgrad.core.tensor import Tensor

__all__ = [
    "celu",
    "celu_",
    "elu",
    "elu_",
    "gelu",
    "glu",
    "gumbel_softmax",
    "hardshrink",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "hardtanh_",
    "leaky_relu",
    "leaky_relu_",
    "log_softmax",
    "logsigmoid",
    "mish",
    "prelu",
    "relu",
    "relu6",
    "relu_",
    "rrelu",
    "selu",
    "selu_",
    "sigmoid",
    "silu",
    "softmax",
    "softmin",
    "softplus",
    "softshrink",
    "softsign",
    "tanh",
    "tanhshrink",
    "threshold",
    "threshold_",
]


def _run(op: type[Op], inplace: bool, *args: Any) -> Tensor:
    return op.apply_(*args) if inplace else op.apply(*args)


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    return relu_(input) if inplace else activations.relu(input)


def threshold(input: Tensor, threshold: float, value: float, inplace: bool = False) -> Tensor:
    return (threshold_ if inplace else activations.threshold)(input, threshold, value)


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    return (leaky_relu_ if inplace else rectifiers.leaky_relu)(input, negative_slope)


def rrelu(
    input: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = False,
    inplace: bool = False,
) -> Tensor:
    op = rectifiers.RreluWithNoiseBackward1 if inplace else rectifiers.RreluWithNoiseBackward0
    return _run(op, inplace, input, rectifiers.random_slopes(input, lower, upper, training))


def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    return (elu_ if inplace else rectifiers.elu)(input, alpha)


def celu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    return (celu_ if inplace else rectifiers.celu)(input, alpha)


def selu(input: Tensor, inplace: bool = False) -> Tensor:
    return selu_(input) if inplace else rectifiers.selu(input)


def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """`input * sigmoid(input)`, also known as swish."""
    return _run(gated_activations.SiluBackward0, inplace, input)


def mish(input: Tensor, inplace: bool = False) -> Tensor:
    """`input * tanh(softplus(input))`"""
    return _run(gated_activations.MishBackward0, inplace, input)


def hardtanh(
    input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
) -> Tensor:
    """Like `clamp`, except that an element exactly at a limit gets no gradient."""
    low, high = as_number(min_val, "min_val"), as_number(max_val, "max_val")
    if low > high:
        raise user_error(ValueError, f"min_val ({low}) cannot be greater than max_val ({high}).")
    return _run(hard_activations.HardtanhBackward0, inplace, input, low, high)


def hardtanh_(input: Tensor, min_val: float = -1.0, max_val: float = 1.0) -> Tensor:
    return hardtanh(input, min_val, max_val, inplace=True)


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    return hardtanh(input, 0, 6, inplace)


def hardsigmoid(input: Tensor, inplace: bool = False) -> Tensor:
    return _run(hard_activations.HardsigmoidBackward0, inplace, input)


def hardswish(input: Tensor, inplace: bool = False) -> Tensor:
    return _run(hard_activations.HardswishBackward0, inplace, input)


def softsign(input: Tensor) -> Tensor:
    return input / (input.abs() + 1)


def tanhshrink(input: Tensor) -> Tensor:
    return input - tanh(input)


def _softmax_dim(name: str, input: Tensor, dim: int | None) -> int:
    if dim is not None:
        return dim
    guess = 0 if input.ndim in (0, 1, 3) else 1
    warn(
        f"Implicit dimension choice for {name} has been deprecated. It is dim={guess} for this "
        "input; say which you mean, most often `dim=-1`."
    )
    return guess


@along_dims
def softmax(input: Tensor, dim: int | None = None, *, dtype: dtypes.dtype | None = None) -> Tensor:
    return input.softmax(_softmax_dim("softmax", input, dim), dtype)


@along_dims
def softmin(input: Tensor, dim: int | None = None, *, dtype: dtypes.dtype | None = None) -> Tensor:
    return (-input).softmax(_softmax_dim("softmin", input, dim), dtype)


@along_dims
def log_softmax(
    input: Tensor, dim: int | None = None, *, dtype: dtypes.dtype | None = None
) -> Tensor:
    return input.log_softmax(_softmax_dim("log_softmax", input, dim), dtype)


def gumbel_softmax(logits: Tensor, tau: float = 1, hard: bool = False, *, dim: int = -1) -> Tensor:
    """A differentiable draw from `softmax(logits)`, nearer to one-hot the lower `tau` is."""
    noise = -logits.new_empty(logits.shape).exponential_().log()
    soft = ((logits + noise) / tau).softmax(dim)
    if not hard:
        return soft
    one_hot = zeros_like(soft).scatter_(dim, soft.max(dim, keepdim=True).indices, 1.0)
    return one_hot - soft.detach() + soft  # the value of the one, and the gradient of the other
