"""Linear and bilinear maps."""

from __future__ import annotations

import math

from teachgrad.core.engine import autocast
from teachgrad.core.engine.autocast import autocasting
from teachgrad.core.engine.modes import state
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import check_tensors
from teachgrad.core.operators.linalg.trilinear import TrilinearBackward0
from teachgrad.core.tensor import Tensor

__all__ = ["bilinear", "linear"]


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`input @ weight.T + bias`. It has no node of its own: a graph shows the product's."""
    check_tensors("linear", input=input, weight=weight)
    if state.layers and autocast.applies("linear", input):
        return autocast.run("linear", linear, input, weight, bias)
    ndim = input.ndim
    if not ndim or not weight.ndim:
        raise user_error(RuntimeError, "both arguments to linear need to be at least 1D.")
    if bias is None:
        return input.matmul(weight.t())
    if ndim == 2:
        return bias.addmm(input, weight.t())
    if input.is_contiguous() and bias.ndim == 1 and bias.is_contiguous():
        *batch, features = input.shape
        rows = input.reshape(math.prod(batch), features)
        result = bias.addmm(rows, weight.t())
        return result.view(*batch, result.shape[1])
    return input.matmul(weight.t()).add_(bias)


@autocasting
def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Output `k` is `input1 @ weight[k] @ input2 + bias[k]`."""
    check_tensors("bilinear", input1=input1, input2=input2, weight=weight)
    batch, features = input1.shape[:-1], input1.shape[-1:] + input2.shape[-1:]
    fits = weight.ndim == 3 and weight.shape[1:] == features and input2.shape[:-1] == batch
    if not fits or (bias is not None and bias.shape != weight.shape[:1]):
        raise user_error(
            RuntimeError,
            f"bilinear(): the sizes do not match: the inputs are {list(input1.shape)} and "
            f"{list(input2.shape)}, and the weight is {list(weight.shape)}.",
            fix="give inputs (..., m) and (..., n), a weight (out, m, n) and a bias (out,).",
        )
    if not input1.dtype == input2.dtype == weight.dtype:
        raise user_error(RuntimeError, "bilinear(): all tensors must have the same dtype.")
    left, right = (each.reshape(math.prod(batch), each.shape[-1]) for each in (input1, input2))
    result = TrilinearBackward0.apply(left, weight, right, ("bm", "kmn", "bn", "bk"))
    result = result.reshape(*batch, len(weight))
    return result if bias is None else result + bias
