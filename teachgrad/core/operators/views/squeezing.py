"""Adding and dropping dimensions of size 1. Each undoes the other."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from teachgrad.core.arrays import Array, Shape
from teachgrad.core.arrays.layout import restride, strides_of
from teachgrad.core.arrays.shapes import Dims, wrap_dim, wrap_dims
from teachgrad.core.operators.arguments import along_dims
from teachgrad.core.operators.kinds import View

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["squeeze", "unsqueeze"]


class UnsqueezeBackward0(View):
    @staticmethod
    def forward(input: Array, dim: int) -> Array:
        shape = (*input.shape[:dim], 1, *input.shape[dim:])
        if input.flags.c_contiguous and 1 not in input.shape:
            return input.reshape(shape)
        strides = list(strides_of(input))  # the new one is never used, but `stride()` shows it
        strides.insert(dim, strides[dim] * input.shape[dim] if dim < input.ndim else 1)
        return restride(input, shape, strides)

    def d_input(self, grad: Tensor, dim: int) -> Tensor:
        return grad.squeeze(dim)


class UnsqueezeBackward1(UnsqueezeBackward0):
    """In place."""


@along_dims
def unsqueeze(input: Tensor, dim: int) -> Tensor:
    return UnsqueezeBackward0.apply(input, wrap_dim(dim, input.ndim + 1))


@along_dims
def unsqueeze_(input: Tensor, dim: int) -> Tensor:
    return UnsqueezeBackward1.apply_(input, wrap_dim(dim, input.ndim + 1))


class SqueezeBackward0(View):
    """Drops every dimension of size 1. PyTorch numbers the five other ways to call it."""

    saves = ("input_shape", "dim")

    @staticmethod
    def forward(input: Array, dim: Dims, dropped: Shape) -> Array:
        return input.squeeze(dropped) if dropped else input.view()

    def d_input(self, grad: Tensor, dropped: Shape) -> Tensor:
        for dim in dropped:
            grad = grad.unsqueeze(dim)
        return grad


class SqueezeBackward1(SqueezeBackward0):
    """Of one dimension."""


class SqueezeBackward2(SqueezeBackward0):
    """Of a list of dimensions."""


class SqueezeBackward3(SqueezeBackward0):
    """In place."""


class SqueezeBackward4(SqueezeBackward0):
    """Of one dimension, in place."""


class SqueezeBackward5(SqueezeBackward0):
    """Of a list of dimensions, in place."""


def _squeezing(input: Tensor, dims: tuple[Any, ...], dim: Dims) -> tuple[int, Dims, Shape]:
    """Whether it names no dimension (0), one (1) or a list (2); those; and the ones that go."""
    if dims:
        dim = dims[0] if len(dims) == 1 else dims
    way = 0 if dim is None else 2 if isinstance(dim, tuple | list) else 1
    candidates = () if way == 2 and not dim else wrap_dims(dim, input.ndim)
    return way, dim, tuple([each for each in candidates if input._array.shape[each] == 1])


@along_dims
def squeeze(input: Tensor, *dims: Any, dim: Dims = None) -> Tensor:
    way, *arguments = _squeezing(input, dims, dim)
    return (SqueezeBackward0, SqueezeBackward1, SqueezeBackward2)[way].apply(input, *arguments)


@along_dims
def squeeze_(input: Tensor, *dims: Any, dim: Dims = None) -> Tensor:
    way, *arguments = _squeezing(input, dims, dim)
    return (SqueezeBackward3, SqueezeBackward4, SqueezeBackward5)[way].apply_(input, *arguments)
