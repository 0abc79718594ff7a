"""Views that show the same elements in another shape or order."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from teachgrad import _tensor
from teachgrad._errors import user_error
from teachgrad.arrays import Array, Shape, dtypes
from teachgrad.arrays.layout import can_view, restride, strides_of
from teachgrad.arrays.shapes import Dims, as_ints, can_expand, infer_shape, wrap_dim, wrap_dims
from teachgrad.engine.op import Op
from teachgrad.operators.kinds import View

if TYPE_CHECKING:
    from teachgrad._tensor import Tensor

__all__ = ["flatten", "permute", "reshape", "squeeze", "t", "transpose", "unsqueeze"]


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
        return _tensor.wrap(input._array.view(dtype.array_type), input._version_counter)
    except ValueError:
        raise user_error(
            RuntimeError,
            f"To view {input.dtype} as {dtype}, the last dimension must be contiguous and hold a "
            "whole number of the new elements.",
        ) from None


def reshape(input: Tensor, *sizes: Any, shape: Sequence[int] | None = None) -> Tensor:
    shape = infer_shape(sizes_given(sizes, shape, "shape"), input._array.size)
    if input._array.flags.c_contiguous:
        return ViewBackward0.apply(input, shape)
    if can_view(input._array, shape):
        return ReshapeAliasBackward0.apply(input, shape)
    return UnsafeViewBackward0.apply(input.contiguous(), shape)


def view_as(input: Tensor, other: Tensor) -> Tensor:
    return view(input, other.shape)


def reshape_as(input: Tensor, other: Tensor) -> Tensor:
    return reshape(input, other.shape)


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
        # A stride of 0 repeats an element without copying it.
        added = len(shape) - input.ndim
        kept = zip(strides_of(input), input.shape, shape[added:], strict=True)
        strides = [stride if old == new else 0 for stride, old, new in kept]
        return restride(input, shape, [0] * added + strides)

    def d_input(self, grad: Tensor, input_shape: Shape) -> Tensor:
        return grad.sum_to_size(input_shape)


def expand(input: Tensor, *sizes: Any, size: Sequence[int] | None = None) -> Tensor:
    asked, own = sizes_given(sizes, size, "size"), input._array.shape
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
    return expand(input, other.shape)


class UnsqueezeBackward0(View):
    @staticmethod
    def forward(input: Array, dim: int) -> Array:
        return input.reshape((*input.shape[:dim], 1, *input.shape[dim:]))

    def d_input(self, grad: Tensor, dim: int) -> Tensor:
        return grad.squeeze(dim)


class UnsqueezeBackward1(UnsqueezeBackward0):
    """In place."""


def unsqueeze(input: Tensor, dim: int) -> Tensor:
    return UnsqueezeBackward0.apply(input, wrap_dim(dim, input.ndim + 1))


def unsqueeze_(input: Tensor, dim: int) -> Tensor:
    return UnsqueezeBackward1.apply_(input, wrap_dim(dim, input.ndim + 1))


class SqueezeBackward0(View):
    saves = ("input_shape",)

    @staticmethod
    def forward(input: Array, dim: Shape) -> Array:
        return input.squeeze(dim) if dim else input.view()

    def d_input(self, grad: Tensor, dim: Shape) -> Tensor:
        for each in dim:
            grad = grad.unsqueeze(each)
        return grad


# PyTorch numbers the ways to call it: with no dim, one, or several; then the same three in place.
_SQUEEZES = [
    SqueezeBackward0,
    *(type(f"SqueezeBackward{n}", (SqueezeBackward0,), {}) for n in range(1, 6)),
]


def _squeezing(input: Tensor, dims: tuple[Any, ...], dim: Dims) -> tuple[int, Shape]:
    if dims:
        dim = dims[0] if len(dims) == 1 else dims
    way = 0 if dim is None else 2 if isinstance(dim, tuple | list) else 1
    candidates = () if way == 2 and not dim else wrap_dims(dim, input.ndim)
    return way, tuple([each for each in candidates if input._array.shape[each] == 1])


def squeeze(input: Tensor, *dims: Any, dim: Dims = None) -> Tensor:
    way, dropped = _squeezing(input, dims, dim)
    return _SQUEEZES[way].apply(input, dropped)


def squeeze_(input: Tensor, *dims: Any, dim: Dims = None) -> Tensor:
    way, dropped = _squeezing(input, dims, dim)
    return _SQUEEZES[way + 3].apply_(input, dropped)


class TransposeBackward0(View):
    @staticmethod
    def forward(input: Array, dim0: int, dim1: int) -> Array:
        return input.swapaxes(dim0, dim1) if input.ndim else input.view()

    def d_input(self, grad: Tensor, dim0: int, dim1: int) -> Tensor:
        return grad.transpose(dim0, dim1)


class TransposeBackward1(TransposeBackward0):
    """In place."""


def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    return TransposeBackward0.apply(input, wrap_dim(dim0, input.ndim), wrap_dim(dim1, input.ndim))


def transpose_(input: Tensor, dim0: int, dim1: int) -> Tensor:
    return TransposeBackward1.apply_(input, wrap_dim(dim0, input.ndim), wrap_dim(dim1, input.ndim))


class TBackward0(View):
    @staticmethod
    def forward(input: Array) -> Array:
        if input.ndim > 2:
            raise user_error(
                RuntimeError,
                f"t() expects a tensor with <= 2 dimensions, and this one has {input.ndim}.",
                fix="name the two dimensions with `transpose(dim0, dim1)`.",
            )
        return input.T

    def d_input(self, grad: Tensor) -> Tensor:
        return grad.t()


class TBackward1(TBackward0):
    """In place."""


def t(input: Tensor) -> Tensor:
    return TBackward0.apply(input)


def t_(input: Tensor) -> Tensor:
    return TBackward1.apply_(input)


class PermuteBackward0(View):
    @staticmethod
    def forward(input: Array, dims: Shape) -> Array:
        return input.transpose(dims)

    def d_input(self, grad: Tensor, dims: Shape) -> Tensor:
        return grad.permute([dims.index(dim) for dim in range(len(dims))])


def permute(input: Tensor, *order: Any, dims: Sequence[int] | None = None) -> Tensor:
    dims = tuple([wrap_dim(dim, input.ndim) for dim in sizes_given(order, dims, "dims")])
    if sorted(dims) != list(range(input.ndim)):
        raise user_error(
            RuntimeError,
            f"permute(): {list(dims)} must name each of the {input.ndim} dimensions exactly once.",
        )
    return PermuteBackward0.apply(input, dims)
