"""Views with the dimensions in another order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, Shape
from teachgrad.core.arrays.shapes import inverse_order, wrap_dim
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import along_dims, check_tensors
from teachgrad.core.operators.kinds import View
from teachgrad.core.operators.views.reshaping import sizes_given

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["permute", "t", "transpose"]


class TransposeBackward0(View):
    @staticmethod
    def forward(input: Array, dim0: int, dim1: int) -> Array:
        return input.swapaxes(dim0, dim1) if input.ndim else input.view()

    def d_input(self, grad: Tensor, dim0: int, dim1: int) -> Tensor:
        return grad.transpose(dim0, dim1)


class TransposeBackward1(TransposeBackward0):
    """In place."""


@along_dims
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
    if not isinstance(input, _tensor.Tensor):
        check_tensors("t", input=input)
    return TBackward0.apply(input)


def t_(input: Tensor) -> Tensor:
    return TBackward1.apply_(input)


class PermuteBackward0(View):
    @staticmethod
    def forward(input: Array, dims: Shape) -> Array:
        return input.transpose(dims)

    def d_input(self, grad: Tensor, dims: Shape) -> Tensor:
        return grad.permute(inverse_order(dims))


@along_dims
def permute(input: Tensor, *order: Any, dims: Sequence[int] | None = None) -> Tensor:
    dims, ndim = sizes_given(order, dims, "dims"), input.ndim
    if len(dims) == ndim:
        dims = tuple([wrap_dim(dim, ndim) for dim in dims])
    if sorted(dims) != list(range(ndim)):
        raise user_error(
            RuntimeError,
            f"permute(): the number of dimensions is {ndim}, and {list(dims)} must name each of "
            "them exactly once.",
        )
    return PermuteBackward0.apply(input, dims)
