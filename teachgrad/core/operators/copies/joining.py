"""Joining several tensors into one. The gradient is cut back into their pieces."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, Shape, xp
from teachgrad.core.arrays.formats import (
    apparent_format,
    contiguous_format,
    copy_in_format,
    has_format,
)
from teachgrad.core.arrays.promotion import promote_types
from teachgrad.core.arrays.shapes import wrap_dim
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["cat", "concat", "concatenate", "stack"]


def _common_type(arrays: Sequence[Array]) -> list[Array]:
    common = reduce(promote_types, {array.dtype for array in arrays})
    return [array.astype(common, copy=False) for array in arrays]


class CatBackward0(Op):
    differentiable = ("tensors",)

    @staticmethod
    def forward(dim: int, *tensors: Array) -> Array:
        arrays = _common_type(tensors)
        # An empty 1-D tensor joins with anything.
        arrays = [array for array in arrays if array.shape != (0,)] or arrays
        joined = xp(arrays[0]).concatenate(arrays, dim)
        format, *others = {apparent_format(array) for array in arrays}
        format = contiguous_format if others else format  # channels last only if all are
        return joined if has_format(joined, format) else copy_in_format(joined, format)

    def d_all(self, grad: Tensor, dim: int, tensors_shape: list[Shape]) -> list[Tensor]:
        parts, start = [], 0
        for shape in tensors_shape:
            if shape == (0,):
                parts.append(grad.new_zeros(0))
            else:
                parts.append(grad.narrow(dim, start, shape[dim]))
                start += shape[dim]
        return parts


class StackBackward0(Op):
    differentiable = ("tensors",)

    @staticmethod
    def forward(dim: int, *tensors: Array) -> Array:
        return xp(tensors[0]).ascontiguousarray(xp(tensors[0]).stack(_common_type(tensors), dim))

    def d_all(self, grad: Tensor, dim: int) -> list[Tensor]:
        return [grad.select(dim, index) for index in range(grad.shape[dim])]


def shapes_to_join(name: str, tensors: Sequence[Tensor]) -> list[Shape]:
    listed = isinstance(tensors, tuple | list)
    if not listed or not all(isinstance(each, _tensor.Tensor) for each in tensors):
        raise user_error(TypeError, f"{name}(): argument 'tensors' must be a list of Tensors.")
    if not tensors:
        kind = ValueError if name == "cat" else RuntimeError
        raise user_error(kind, f"{name}() expected a non-empty list of Tensors.")
    return [each._array.shape for each in tensors]


def cat(tensors: Sequence[Tensor], dim: int = 0, *, axis: int | None = None) -> Tensor:
    shapes = [shape for shape in shapes_to_join("cat", tensors) if shape != (0,)]
    if () in shapes:
        raise user_error(
            RuntimeError, "zero-dimensional tensor cannot be concatenated.", fix="use `stack`."
        )
    dim = wrap_dim(dim if axis is None else axis, len(shapes[0])) if shapes else 0
    if len({(len(shape), shape[:dim], shape[dim + 1 :]) for shape in shapes}) > 1:
        raise user_error(
            RuntimeError,
            f"Sizes of tensors must match except in dimension {dim}, but they are "
            f"{', '.join(str(list(shape)) for shape in dict.fromkeys(shapes))}.",
        )
    return CatBackward0.apply(dim, *tensors)


concat = concatenate = cat


def stack(tensors: Sequence[Tensor], dim: int = 0, *, axis: int | None = None) -> Tensor:
    first, *others = dict.fromkeys(shapes_to_join("stack", tensors))
    if others:
        raise user_error(
            RuntimeError,
            f"stack expects each tensor to be equal size, but got {list(first)} and "
            f"{list(others[0])}.",
        )
    return StackBackward0.apply(wrap_dim(dim if axis is None else axis, len(first) + 1), *tensors)
