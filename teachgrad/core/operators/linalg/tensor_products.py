"""Products of tensors of any rank: over chosen dimensions, block by block, and across."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, xp
from teachgrad.core.arrays.shapes import as_int, as_ints, wrap_dim
from teachgrad.core.engine.autocast import autocasting
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error, warn_once
from teachgrad.core.operators.arguments import along_dims, check_tensors
from teachgrad.core.operators.linalg.products import dot, mm
from teachgrad.core.operators.views.reshaping import UnsafeViewBackward0

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["cross", "inner", "kron", "tensordot"]


@autocasting
def tensordot(a: Tensor, b: Tensor, dims: Any = 2) -> Tensor:
    """Sum over the last `dims` dimensions of `a` and the first of `b`, or over two given lists."""
    check_tensors("tensordot", a=a, b=b)
    if isinstance(dims, _tensor.Tensor) and dims.numel() > 1:
        dims = dims.tolist()
    if not isinstance(dims, Sequence):
        count = as_int(dims, "dims")
        if not 0 <= count <= min(a.ndim, b.ndim):
            raise user_error(RuntimeError, f"tensordot cannot contract {count} dimensions.")
        dims = list(range(-count, 0)), list(range(count))
    of_a = [wrap_dim(dim, a.ndim) for dim in as_ints([dims[0]], "dims")]
    of_b = [wrap_dim(dim, b.ndim) for dim in as_ints([dims[1]], "dims")]
    if len(of_a) != len(of_b):
        raise user_error(RuntimeError, "both dimension lists should have same length.")
    for dim_a, dim_b in zip(of_a, of_b, strict=True):
        if b.shape[dim_b] == 1:  # it is broadcast, so the other side is simply summed
            a = a.sum(dim_a, keepdim=True)
        elif a.shape[dim_a] == 1:
            b = b.sum(dim_b, keepdim=True)
        elif a.shape[dim_a] != b.shape[dim_b]:
            raise user_error(
                RuntimeError,
                f"contracted dimensions need to match, but dimension {dim_a} of {list(a.shape)} "
                f"and dimension {dim_b} of {list(b.shape)} differ.",
            )
    rows = {dim: size for dim, size in enumerate(a.shape) if dim not in of_a}
    columns = {dim: size for dim, size in enumerate(b.shape) if dim not in of_b}
    shared = math.prod(a.shape[dim] for dim in of_a)
    height, width = math.prod(rows.values()), math.prod(columns.values())
    left, right = a.permute([*rows, *of_a]), b.permute([*of_b, *columns])
    if (height, width) != (1, 1) or a.dtype is not b.dtype:
        product = mm(left.reshape(height, shared), right.reshape(shared, width))
    elif left.is_contiguous() and right.is_contiguous():
        product = dot(left.flatten(), right.flatten())
    else:  # flattening would copy
        product = (left.squeeze() * right.squeeze()).sum(dtype=a.dtype)
    return product.reshape([*rows.values(), *columns.values()])


def inner(input: Tensor, other: Tensor) -> Tensor:
    check_tensors("inner", input=input, other=other)
    if not input.ndim or not other.ndim:
        return input * other
    if input.shape[-1] != other.shape[-1]:
        raise user_error(
            RuntimeError,
            f"inner(): the last dimension must match: {list(input.shape)}, {list(other.shape)}.",
        )
    return tensordot(input, other, ([-1], [-1]))


def kron(input: Tensor, other: Tensor) -> Tensor:
    """One copy of `other` for each element of `input`, scaled by that element."""
    check_tensors("kron", input=input, other=other)
    ndim = max(input.ndim, other.ndim)
    blocks, block = ((1,) * (ndim - each.ndim) + tuple(each.shape) for each in (input, other))
    left = UnsafeViewBackward0.apply(input, tuple(chain(*[(size, 1) for size in blocks])))
    right = UnsafeViewBackward0.apply(other, tuple(chain(*[(1, size) for size in block])))
    shape = tuple([m * n for m, n in zip(blocks, block, strict=True)])
    return UnsafeViewBackward0.apply(left * right, shape)


class LinalgCrossBackward0(Op):
    @staticmethod
    def forward(input: Array, other: Array, dim: int) -> Array:
        return xp(input).ascontiguousarray(xp(input).cross(input, other, axis=dim))

    def d_input(self, grad: Tensor, other: Tensor, dim: int) -> Tensor:
        return cross(other, grad, dim)

    def d_other(self, grad: Tensor, input: Tensor, dim: int) -> Tensor:
        return cross(grad, input, dim)


@along_dims
def cross(input: Tensor, other: Tensor, dim: int | None = None) -> Tensor:
    """With no `dim`, the vectors lie along the first dimension of size 3."""
    check_tensors("cross", other=other)
    if dim is None:
        warn_once("Using torch.cross without specifying the dim arg is deprecated.")
        dim = input.shape.index(3) if 3 in input.shape else 0
    same_kind = (input.ndim, input.dtype) == (other.ndim, other.dtype)
    if not same_kind or (input.size(dim), other.size(dim)) != (3, 3):
        raise user_error(
            RuntimeError,
            f"cross: inputs dimension {dim} must have length 3, in tensors of one rank and dtype.",
        )
    return LinalgCrossBackward0.apply(input, other, dim)
