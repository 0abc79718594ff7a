"""Linear maps, and measures built on the dot product."""

from __future__ import annotations

import math

from teachgrad._errors import user_error
from teachgrad._tensor import Tensor

__all__ = ["linear"]


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`input @ weight.T + bias`. It has no node of its own: a graph shows the product's."""
    if not isinstance(input, Tensor):
        raise user_error(
            TypeError,
            f"linear(): argument 'input' must be Tensor, not {type(input).__name__}.",
            fix="convert it with `torch.tensor(...)`, or pick the tensor out of it.",
        )
    if not input.ndim or not weight.ndim:
        raise user_error(RuntimeError, "both arguments to linear need to be at least 1D.")
    if bias is None:
        return input.matmul(weight.t())
    if input.ndim == 2:
        return bias.addmm(input, weight.t())
    if input.is_contiguous() and bias.ndim == 1 and bias.is_contiguous():
        *batch, features = input.shape
        rows = input.reshape(math.prod(batch), features)
        result = bias.addmm(rows, weight.t())
        return result.view(*batch, result.shape[1])
    return input.matmul(weight.t()).add_(bias)
