"""Sums and means. Summing and broadcasting are each other's derivative."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from teachgrad.core.arrays import Array, Shape, dtypes, xp
from teachgrad.core.arrays.dtypes import ArrayType, dtype_of
from teachgrad.core.arrays.reducing import count_along, drop_dims, grand_total, total
from teachgrad.core.arrays.shapes import Dims, as_ints, can_expand, wrap_dim, wrap_dims
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import unsupported, user_error
from teachgrad.core.operators.arguments import along_dims
from teachgrad.core.operators.pointwise.arithmetic import div_scalar

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["mean", "nanmean", "nansum", "sum"]

EVERYTHING: Any = object()  # no `dim` was given, which gives another node than `dim=None` does


class SumBackward0(Op):
    @staticmethod
    def forward(input: Array, array_type: ArrayType) -> Array:
        return grand_total(input.astype(array_type, copy=False)).astype(array_type, copy=False)

    def d_input(self, grad: Tensor, input_shape: Shape) -> Tensor:
        return grad.expand(input_shape)


class SumBackward1(Op):
    @staticmethod
    def forward(input: Array, dim: Shape, keepdim: bool, array_type: ArrayType) -> Array:
        sums = total(input.astype(array_type, copy=False), dim)
        return drop_dims(sums.astype(array_type, copy=False), dim, keepdim)

    def d_input(self, grad: Tensor, input_shape: Shape, dim: Shape, keepdim: bool) -> Tensor:
        return restore_dims(grad, dim, keepdim).expand(input_shape)


def reduced_dims(input: Tensor, dim: Dims, keepdim: bool) -> Shape:
    """The dimensions that a reduction runs over, in order and counted from the front."""
    if not isinstance(keepdim, bool):
        raise user_error(
            TypeError,
            f"argument 'keepdim' must be bool, not {type(keepdim).__name__}.",
            fix="to reduce over several dimensions, give them as one tuple: `dim=(0, 1)`.",
        )
    return wrap_dims(None if dim is EVERYTHING else dim, input.ndim)


def reduced_dim(input: Tensor, dim: Any, keepdim: bool) -> int:
    """The dimension of a reduction that runs over exactly one, counted from the front."""
    reduced_dims(input, None, keepdim)  # for its check of `keepdim`
    return wrap_dim(dim, input.ndim)


def restore_dims(reduced: Tensor, dims: Shape, keepdim: bool) -> Tensor:
    """Put back, with size 1, the dimensions that a reduction removed."""
    for dim in () if keepdim else dims:
        reduced = reduced.unsqueeze(dim)
    return reduced


def _checked_type(input: Tensor, dtype: dtypes.dtype) -> ArrayType:
    if input._array.dtype.kind == "c" and not dtype.is_complex:
        raise unsupported(f"reducing complex numbers in {dtype}: take `.real` first")
    return dtype.array_type


def accumulation_type(input: Tensor, dtype: dtypes.dtype | None) -> ArrayType:
    """Integers and booleans are added up as int64, so that they do not overflow."""
    if dtype is not None:
        return _checked_type(input, dtypes.as_dtype(dtype))
    return (input.dtype if input.dtype.is_differentiable else dtypes.int64).array_type


@along_dims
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
    return SumBackward1.apply(input, reduced_dims(input, dim, keepdim), keepdim, array_type)


class SumToSize(Op):
    """The sum and the view in one, where neither would leave a node."""

    @staticmethod
    def forward(input: Array, dims: Shape, shape: Shape) -> Array:
        return total(input, dims).astype(input.dtype, copy=False).reshape(shape)


@lru_cache(256)
def _broadcast_dims(small: Shape, large: Shape) -> Shape:
    if not can_expand(small, large):
        raise user_error(RuntimeError, f"size {list(small)} is not expandable to {list(large)}.")
    added = len(large) - len(small)
    return tuple([dim for dim, n in enumerate(large) if dim < added or n != small[dim - added]])


def sum_to_size(input: Tensor, *size: Any) -> Tensor:
    """Undo broadcasting: sum over every dimension that `size` lacks, or has only once."""
    shape, own = as_ints(size), input._array.shape
    if not shape:
        return sum(input)
    dims = _broadcast_dims(shape, own)
    if dims and not input.requires_grad and input._array.dtype.kind == "f":  # every bias's way
        return SumToSize.apply(input, dims, shape)
    if dims:
        input = sum(input, dims, keepdim=True)
    return input.view(shape) if len(own) > len(shape) else input


class Mean(Op):
    @property
    def _saved_self_sym_numel(self) -> int:
        return math.prod(self._kept_by_name("input_shape"))


class MeanBackward0(Mean):
    @staticmethod
    def forward(input: Array, array_type: ArrayType) -> Array:
        mean = grand_total(input.astype(array_type, copy=False)) / input.size
        return mean.astype(array_type, copy=False)

    def d_input(self, grad: Tensor, input_shape: Shape) -> Tensor:
        return div_scalar(grad.expand(input_shape), math.prod(input_shape))


class MeanBackward1(Mean):
    @staticmethod
    def forward(input: Array, dim: Shape, keepdim: bool, array_type: ArrayType) -> Array:
        mean = total(input.astype(array_type, copy=False), dim) / count_along(input.shape, dim)
        return drop_dims(mean.astype(array_type, copy=False), dim, keepdim)

    def d_input(self, grad: Tensor, input_shape: Shape, dim: Shape, keepdim: bool) -> Tensor:
        spread = restore_dims(grad, dim, keepdim).expand(input_shape)
        return div_scalar(spread, count_along(input_shape, dim))


def _mean_type(input: Tensor, dtype: dtypes.dtype | None) -> ArrayType:
    dtype = dtypes.as_dtype(dtype or input.dtype)
    if not dtype.is_differentiable:
        raise user_error(
            RuntimeError,
            "mean(): could not infer output dtype. Input dtype must be a floating point dtype. "
            f"Got: {dtype.legacy_name}.",
            fix="convert first, as in `(predicted == labels).float().mean()`.",
        )
    return dtype.array_type if dtypes.only_real else _checked_type(input, dtype)


@along_dims
def mean(
    input: Tensor,
    dim: Dims = EVERYTHING,
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    array_type = _mean_type(input, dtype)
    if dim is EVERYTHING and not keepdim:
        return MeanBackward0.apply(input, array_type)
    return MeanBackward1.apply(input, reduced_dims(input, dim, keepdim), keepdim, array_type)


class NansumBackward0(Op):
    @staticmethod
    def forward(input: Array, dim: Shape, keepdim: bool, array_type: ArrayType) -> Array:
        numbers = xp(input).where(xp(input).isnan(input), 0, input)
        return SumBackward1.forward(numbers, dim, keepdim, array_type)

    def d_input(self, grad: Tensor, input: Tensor, dim: Shape, keepdim: bool) -> Tensor:
        return restore_dims(grad, dim, keepdim).expand(input.shape) * ~input.isnan()


@along_dims
def nansum(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None
) -> Tensor:
    dims = reduced_dims(input, dim, keepdim)
    return NansumBackward0.apply(input, dims, keepdim, accumulation_type(input, dtype))


@along_dims
def nanmean(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None
) -> Tensor:
    sums = nansum(input, dim, keepdim, dtype=dtype_of(_mean_type(input, dtype)))
    return sums / sum(~input.isnan(), dim, keepdim)
