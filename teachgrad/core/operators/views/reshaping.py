"""Views that show the same elements in another shape, or repeated."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, Shape, dtypes
from teachgrad.core.arrays.layout import can_view, restride, strides_of
from teachgrad.core.arrays.shapes import as_ints, can_expand, infer_shape, wrap_dim
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import along_dims, check_tensors
from teachgrad.core.operators.kinds import View

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["flatten", "reshape"]


def sizes_given(positional: Sequence[Any], keyword: Sequence[int] | None, what: str) -> Shape:
    """A list of integers, whether written `f(2, 3)`, `f((2, 3))` or `f(size=(2, 3))`."""
    if (keyword is None) == (not positional):
        raise user_error(TypeError, f"expected exactly one '{what}', as integers or as a tuple.")
    return as_ints(positional or [keyword], what)


class ViewBackward0(View):
    @staticmethod
    def forward(input: Array, shape: Shape) -> Array:
        return input.reshape(shape)

    def d_input(self, grad: Tensor, input_shape: Shape) -> Tensor:
        return grad.reshape(input_shape)


class ReshapeAliasBackward0(ViewBackward0):
    """`reshape` of a tensor that is not contiguous, where a view is still possible."""


class UnsafeViewBackward0(Op):
    """A view of a temporary that nobody else holds, so it need not count as a view."""

    forward = staticmethod(ViewBackward0.forward)
    d_input = ViewBackward0.d_input


class AliasBackward0(View):
    @staticmethod
    def forward(input: Array) -> Array:
        return input.view()

    def d_input(self, grad: Tensor) -> Tensor:
        return grad


def view(
    input: Tensor, *sizes: Any, size: Sequence[int] | None = None, dtype: dtypes.dtype | None = None
) -> Tensor:
    if dtype is not None or (sizes and isinstance(sizes[0], dtypes.dtype)):
        return _reinterpret(input, dtype or sizes[0])
    shape = infer_shape(sizes_given(sizes, size, "size"), input._array.size)
    if not can_view(input._array, shape):
        raise user_error(
            RuntimeError,
            f"view size is not compatible with input tensor's size and stride: with shape "
            f"{list(input.shape)} and strides {input.stride()}, no view has shape {list(shape)}.",
            fix="use `reshape`, which copies when it has to.",
        )
    return ViewBackward0.apply(input, shape)


def _reinterpret(input: Tensor, dtype: dtypes.dtype) -> Tensor:
    """The same bytes as elements of another type. No gradient can follow that."""
    try:
        return _tensor.wrap(input._array.view(dtype.array_type), input)
    except ValueError:
        raise user_error(
            RuntimeError,
            f"To view {input.dtype} as {dtype}, the last dimension must be contiguous and hold a "
            "whole number of the new elements.",
        ) from None


def reshape(input: Tensor, *sizes: Any, shape: Sequence[int] | None = None) -> Tensor:
    check_tensors("reshape", input=input)
    shape = infer_shape(sizes_given(sizes, shape, "shape"), input._array.size)
    if input._array.flags.c_contiguous:
        return ViewBackward0.apply(input, shape)
    if can_view(input._array, shape):
        return ReshapeAliasBackward0.apply(input, shape)
    return UnsafeViewBackward0.apply(input.contiguous(), shape)


def view_as(input: Tensor, other: Tensor) -> Tensor:
    check_tensors("view_as", other=other)
    return view(input, other.shape)


def reshape_as(input: Tensor, other: Tensor) -> Tensor:
    check_tensors("reshape_as", other=other)
    return reshape(input, other.shape)


@along_dims
def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    shape = input._array.shape
    start, end = wrap_dim(start_dim, len(shape)), wrap_dim(end_dim, len(shape))
    if start > end:
        raise user_error(RuntimeError, "flatten(): start_dim cannot come after end_dim.")
    if shape and start == end:
        return input
    return reshape(input, (*shape[:start], math.prod(shape[start : end + 1]), *shape[end + 1 :]))


class ExpandBackward0(View):
    @staticmethod
    def forward(input: Array, shape: Shape) -> Array:
        if shape == input.shape:
            return input.view()
        # A stride of 0 repeats an element without copying it.
        added = len(shape) - input.ndim
        kept = zip(strides_of(input), input.shape, shape[added:], strict=True)
        strides = [stride if old == new else 0 for stride, old, new in kept]
        for dim in reversed(range(added)):
            strides.insert(0, shape[dim + 1] * strides[0] if shape[dim] == 1 and strides else 0)
        return restride(input, shape, strides)

    def d_input(self, grad: Tensor, input_shape: Shape) -> Tensor:
        return grad.sum_to_size(input_shape)


def expand(input: Tensor, *sizes: Any, size: Sequence[int] | None = None) -> Tensor:
    asked, own = sizes_given(sizes, size, "size"), input._array.shape
    if asked == own:
        return ExpandBackward0.apply(input, own)
    added = len(asked) - len(own)
    shape = tuple([own[at - added] if n == -1 and at >= added else n for at, n in enumerate(asked)])
    if min(shape, default=0) < 0 or not can_expand(own, shape):
        raise user_error(
            RuntimeError,
            f"The expanded size of the tensor {list(asked)} must match the existing size "
            f"{list(own)}: only dimensions of size 1 can grow, and new ones go in front.",
        )
    return ExpandBackward0.apply(input, shape)


def expand_as(input: Tensor, other: Tensor) -> Tensor:
    check_tensors("expand_as", other=other)
    return expand(input, other.shape)
