"""Sums. Summing and broadcasting are each other's derivative, so the engine itself needs these."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from teachgrad._errors import user_error
from teachgrad.arrays import Array, Shape, dtypes
from teachgrad.arrays.dtypes import ArrayType
from teachgrad.arrays.shapes import Dims, as_ints, can_expand, wrap_dims
from teachgrad.engine.op import Op

if TYPE_CHECKING:
    from teachgrad._tensor import Tensor

__all__ = ["sum"]

EVERYTHING: Any = object()  # no `dim` was given, which gives another node than `dim=None` does


class SumBackward0(Op):
    @staticmethod
    def forward(input: Array, array_type: ArrayType) -> Array:
        return input.sum(dtype=array_type)

    def d_input(self, grad: Tensor, input_shape: Shape) -> Tensor:
        return grad.expand(input_shape)


class SumBackward1(Op):
    @staticmethod
    def forward(input: Array, dim: Shape, keepdim: bool, array_type: ArrayType) -> Array:
        return input.sum(dim, dtype=array_type, keepdims=keepdim).copy("C")

    def d_input(self, grad: Tensor, input_shape: Shape, dim: Shape, keepdim: bool) -> Tensor:
        return restore_dims(grad, dim, keepdim).expand(input_shape)


def restore_dims(reduced: Tensor, dims: Shape, keepdim: bool) -> Tensor:
    """Put back, with size 1, the dimensions that a reduction removed."""
    for dim in () if keepdim else dims:
        reduced = reduced.unsqueeze(dim)
    return reduced


def accumulation_type(input: Tensor, dtype: dtypes.dtype | None) -> ArrayType:
    """Integers and booleans are added up as int64, so that they do not overflow."""
    if dtype is not None:
        return dtypes.as_dtype(dtype).array_type
    return (input.dtype if input.dtype.is_floating_point else dtypes.int64).array_type


def sum(
    input: Tensor,
    dim: Dims = EVERYTHING,
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    array_type = accumulation_type(input, dtype)
    if dim is EVERYTHING and not keepdim:
        return SumBackward0.apply(input, array_type)
    dims = wrap_dims(None if dim is EVERYTHING else dim, input.ndim)
    return SumBackward1.apply(input, dims, keepdim, array_type)


def sum_to_size(input: Tensor, *size: Any) -> Tensor:
    """Undo broadcasting: sum over every dimension that `size` lacks, or has only once."""
    shape, own = as_ints(size), input._array.shape
    if not can_expand(shape, own):
        raise user_error(RuntimeError, f"size {list(shape)} is not expandable to {list(own)}.")
    if not shape:
        return sum(input)
    added = len(own) - len(shape)
    dims = [dim for dim, n in enumerate(own) if dim < added or n != shape[dim - added]]
    if dims:
        input = sum(input, dims, keepdim=True)
    return input.view(shape) if added else input
