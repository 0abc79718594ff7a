"""Finding, reading and writing the elements at which a mask is true."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Literal, overload

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, Shape, xp
from teachgrad.core.arrays.devices import on_device_of
from teachgrad.core.arrays.ordering import as_int64
from teachgrad.core.arrays.shapes import broadcast_shape
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import check_same_type, check_tensors
from teachgrad.core.operators.copies.joining import cat

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["argwhere", "masked_scatter", "masked_select", "nonzero"]


def argwhere(input: Tensor) -> Tensor:
    """One row of coordinates for each element that is not zero."""
    check_tensors("nonzero", input=input)
    return _tensor.wrap(on_device_of(input._array, lambda a: as_int64(xp(a).argwhere(a))))


@overload
def nonzero(input: Tensor, *, as_tuple: Literal[False] = False) -> Tensor: ...
@overload
def nonzero(input: Tensor, *, as_tuple: Literal[True]) -> tuple[Tensor, ...]: ...
def nonzero(input: Tensor, *, as_tuple: bool = False) -> Tensor | tuple[Tensor, ...]:
    if as_tuple:
        return argwhere(input if input.ndim else input.detach().unsqueeze(0)).unbind(1)
    return argwhere(input)


def _broadcast(input: Array, mask: Array) -> list[Array]:
    if mask.dtype.kind != "b":
        raise user_error(
            RuntimeError,
            f"expected BoolTensor for mask, but got {mask.dtype}.",
            fix="convert the mask with `.bool()`.",
        )
    shape = broadcast_shape([input.shape, mask.shape])
    return [xp(input).broadcast_to(each, shape) for each in (input, mask)]


class MaskedSelectBackward0(Op):
    @staticmethod
    def forward(input: Array, mask: Array) -> Array:
        input, mask = _broadcast(input, mask)
        return input[mask]

    def d_input(self, grad: Tensor, input: Tensor, mask: Tensor) -> Tensor:
        return masked_scatter(grad.new_zeros(input.shape), mask, grad)


def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    check_tensors("masked_select", input=input, mask=mask)
    return MaskedSelectBackward0.apply(input, mask)


class MaskedScatterBackward0(Op):
    @staticmethod
    def forward(input: Array, mask: Array, source: Array) -> Array:
        check_same_type(input, source)
        input, mask = _broadcast(input, mask)
        count = int(mask.sum())
        if count > source.size:
            raise user_error(
                RuntimeError,
                f"Number of elements of source ({source.size}) < number of ones in mask ({count}).",
            )
        result = input.copy("C")
        result[mask] = source.reshape(-1)[:count]
        return result

    def d_input(self, grad: Tensor, mask: Tensor) -> Tensor:
        return grad.masked_fill(mask, 0)

    def d_source(self, grad: Tensor, mask: Tensor, source_shape: Shape) -> Tensor:
        used = masked_select(grad, mask)
        return cat([used, grad.new_zeros(math.prod(source_shape) - len(used))]).view(source_shape)


def masked_scatter(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    """Fill the true places, in order, with the first elements of `source`."""
    check_tensors("masked_scatter", input=input, mask=mask, source=source)
    return MaskedScatterBackward0.apply(input, mask, source)


def masked_scatter_(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    check_tensors("masked_scatter_", mask=mask, source=source)
    return MaskedScatterBackward0.apply_(input, mask, source)
