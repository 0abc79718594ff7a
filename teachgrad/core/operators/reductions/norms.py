"""The lengths of vectors, and the sizes of matrices."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from teachgrad.core.arrays import Array, Number, Shape, dtypes, xp
from teachgrad.core.arrays.dtypes import ArrayType
from teachgrad.core.arrays.promotion import result_type
from teachgrad.core.arrays.reading import as_number
from teachgrad.core.arrays.reducing import count_along, drop_dims, total, widened
from teachgrad.core.arrays.shapes import Dims, as_ints, wrap_dim
from teachgrad.core.engine.autocast import autocasting
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import along_dims, check_tensors
from teachgrad.core.operators.linalg.singular_values import svdvals
from teachgrad.core.operators.reductions.summing import reduced_dims, restore_dims

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["cdist", "dist", "norm"]


def _length(input: Array, ord: Number, dim: Shape) -> Array:
    if ord == 2:
        return xp(input).sqrt(total(input, dim, times=input))
    if ord == 0:
        return (input != 0).sum(dim, keepdims=True)
    if math.isinf(ord):
        return abs(input).max(dim, keepdims=True) if ord > 0 else abs(input).min(dim, keepdims=True)
    return total(abs(input) ** ord, dim) ** (1 / ord)


def _through_length(
    grad: Tensor, input: Tensor, length: Tensor, ord: Number, dim: Shape
) -> Tensor | None:
    """Where the length has a kink, as at the origin, the slope is taken to be zero."""
    if ord == 0:
        return None
    if ord == 1:
        return input.sgn() * grad
    if ord == 2:
        return grad * (input / length).masked_fill_(length == 0, 0)
    if math.isinf(ord):
        winners = (input.abs() == length) | input.isnan()
        return input.sgn() * (grad / winners.sum(dim, True) * winners)
    if ord < 1:
        slopes = input.sgn() * (input.abs() ** (ord - 1)).masked_fill_(input == 0, 0)
        return slopes * grad * length ** (1 - ord)
    slopes = input.sgn() * input.abs() ** (ord - 1)
    return slopes * (grad / length ** (ord - 1)).masked_fill_(length == 0, 0)


class LinalgVectorNormBackward0(Op):
    @staticmethod
    def forward(
        input: Array, ord: Number, dim: Shape, keepdim: bool, array_type: ArrayType
    ) -> Array:
        length = _length(widened(input.astype(array_type, copy=False)), ord, dim)
        return drop_dims(length.astype(array_type, copy=False), dim, keepdim)

    def d_input(
        self, grad: Tensor, input: Tensor, result: Tensor, ord: Number, dim: Shape, keepdim: bool
    ) -> Tensor | None:
        if len(dim) < input.ndim:
            grad, result = restore_dims(grad, dim, keepdim), restore_dims(result, dim, keepdim)
        return _through_length(grad, input, result, ord, dim)


def _length_type(input: Tensor, dtype: dtypes.dtype | None) -> dtypes.dtype:
    wanted = input.dtype if dtype is None else dtypes.as_dtype(dtype)
    if not (input.dtype.is_differentiable and wanted.is_differentiable):
        raise user_error(
            RuntimeError,
            f"Expected a floating point tensor as input to a norm. Got {input.dtype.legacy_name}.",
            fix="convert the tensor first, with `.float()`.",
        )
    if wanted.itemsize < input.dtype.itemsize:
        raise user_error(
            RuntimeError, f"{input.dtype} is not convertible without narrowing to {wanted}."
        )
    return wanted


@along_dims
def vector_norm(
    input: Tensor,
    ord: Number = 2,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    """`sum(abs(x) ** ord) ** (1 / ord)`. Infinity gives the largest, and 0 counts the non-zero."""
    if input._array.dtype.kind == "c":
        input, dtype = input.abs(), dtype and dtypes.as_dtype(dtype).to_real()
    ord, dims = as_number(ord, "ord"), reduced_dims(input, dim, keepdim)
    if (ord < 0 or ord == math.inf) and not count_along(input.shape, dims):
        raise user_error(
            RuntimeError, f"cannot compute the {ord} norm on an empty tensor or dimension."
        )
    array_type = _length_type(input, dtype).array_type
    return LinalgVectorNormBackward0.apply(input, ord, dims, keepdim, array_type)


@along_dims
def matrix_norm(
    input: Tensor,
    ord: Number | str = "fro",
    dim: Dims = (-2, -1),
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    if input.ndim < 2 or len(reduced_dims(input, dim, keepdim)) != 2:
        raise user_error(
            RuntimeError,
            "a matrix norm needs a tensor of at least 2 dimensions, and dim must be a 2-tuple. "
            f"Got shape {list(input.shape)} and dim={dim}.",
        )
    rows, columns = (wrap_dim(each, input.ndim) for each in as_ints([dim], "dim"))
    if ord == "fro":
        return vector_norm(input, 2, dim, keepdim, dtype=dtype)
    if ord in ("nuc", 2, -2):
        values = svdvals(input.to(_length_type(input, dtype)).movedim((rows, columns), (-2, -1)))
        size = values.sum(-1) if ord == "nuc" else values.amax(-1) if ord == 2 else values.amin(-1)
        return restore_dims(size, reduced_dims(input, dim, keepdim), not keepdim)
    if isinstance(ord, str) or abs(ord) not in (1, math.inf):
        raise user_error(RuntimeError, f"Order {ord} not supported for a matrix norm.")
    summed, other = (rows, columns) if abs(ord) == 1 else (columns, rows)
    sums = vector_norm(input, 1, summed, keepdim, dtype=dtype)
    if other > summed and not keepdim:  # it has moved up, into the place of the one that went
        other -= 1
    return sums.amax(other, keepdim) if ord > 0 else sums.amin(other, keepdim)


@along_dims
def norm(
    input: Tensor,
    p: Number | str | None = "fro",
    dim: Dims = None,
    keepdim: bool = False,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    """Unlike `linalg.norm`, this takes a matrix as one long vector, unless `p` is "nuc"."""
    if p is None or p == "fro":
        p = 2
    if isinstance(p, str):
        return matrix_norm(
            input, p, tuple(range(input.ndim)) if dim is None else dim, keepdim, dtype=dtype
        )
    return vector_norm(input, p, dim, keepdim, dtype=dtype)


class DistBackward0(Op):
    differentiable = ("input", "other")

    @staticmethod
    def forward(input: Array, other: Array, p: Number) -> Array:
        common = result_type(input, other)
        gap = xp(input).asarray(input.astype(common) - other.astype(common)).reshape(-1)
        return LinalgVectorNormBackward0.forward(gap, p, (0,), False, common)

    def d_all(
        self, grad: Tensor, input: Tensor, other: Tensor, result: Tensor, p: Number
    ) -> tuple[Tensor | None, Tensor | None]:
        sent = _through_length(grad, input - other, result, p, ())
        return sent, None if sent is None else -sent


def dist(input: Tensor, other: Tensor, p: Number = 2) -> Tensor:
    """The length of `input - other`."""
    check_tensors("dist", input=input, other=other)
    if input.is_complex() or other.is_complex():
        return vector_norm(input - other, p)
    _length_type(other if other.is_floating_point() else input, None)  # one must be a float
    return DistBackward0.apply(input, other, as_number(p, "p"))


@autocasting
def cdist(x1: Tensor, x2: Tensor, p: float = 2.0) -> Tensor:
    """The distance from each row of `x1` to each row of `x2`."""
    check_tensors("cdist", x1=x1, x2=x2)
    if min(x1.ndim, x2.ndim) < 2 or x1.shape[-1] != x2.shape[-1] or p < 0:
        raise user_error(
            RuntimeError,
            "cdist needs matrices with the same number of columns and a non-negative p. "
            f"Got {list(x1.shape)}, {list(x2.shape)} and p={p}.",
        )
    return vector_norm(x1.unsqueeze(-2) - x2.unsqueeze(-3), p, -1)
