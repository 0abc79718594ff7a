"""A weight written as a length `g` times a direction `v`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from teachgrad.core.arrays import Array, Shape, xp
from teachgrad.core.arrays.reducing import total
from teachgrad.core.engine.op import Op

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

WHOLE_TENSOR = -1  # as `dim`: one length for the whole tensor, and not one for each slice


def _all_but(dim: int, ndim: int) -> Shape:
    return tuple(each for each in range(ndim) if each != dim)


class WeightNormInterfaceBackward0(Op):
    """As in PyTorch, the saved norms count as constants, so its second derivative is inexact."""

    differentiable = ("v", "g")
    results = ("result", "result1")

    @staticmethod
    def forward(v: Array, g: Array, dim: int) -> tuple[Array, Array]:
        norms = xp(v).sqrt(total(v, _all_but(dim, v.ndim), times=v))
        return (v * (g / norms)).astype(v.dtype, copy=False), norms

    def d_all(
        self, grad: Tensor, v: Tensor, g: Tensor, result1: Tensor, dim: int
    ) -> tuple[Tensor, Tensor]:
        norms, along = result1, grad * v
        if v.ndim > 1:
            along = along.sum(_all_but(dim, v.ndim), keepdim=True)
        # Only the part of the gradient across `v` turns it. The part along it belongs to `g`.
        return g / norms * (grad - v * (along / (norms * norms))), along / norms


def norm_except_dim(v: Tensor, dim: int) -> Tensor:
    """The length of each slice of `v` along `dim`, shaped to broadcast against it."""
    if dim == WHOLE_TENSOR:
        return v.norm()
    if dim != 0 and dim == v.ndim - 1:
        return v.contiguous().view(-1, v.shape[-1]).norm(2, 0).view(*[1] * dim, -1)
    if dim != 0:
        return norm_except_dim(v.transpose(0, dim), 0).transpose(0, dim)
    return v.contiguous().view(len(v), -1).norm(2, 1).view(-1, *[1] * (v.ndim - 1))


def weight_norm(v: Tensor, g: Tensor, dim: int) -> Tensor:
    if dim in (0, v.ndim - 1):
        return WeightNormInterfaceBackward0.apply_all(v.contiguous(), g.contiguous(), dim)[0]
    return v * (g / norm_except_dim(v, dim))
