"""Largest and smallest elements. The gradient goes to the winner, and ties are settled two ways.

`x.max(dim)` names one winner, the first, which gets it all. `x.max()` and `amax` name none, and
share it evenly.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

from teachgrad import return_types
from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, Shape, xp
from teachgrad.core.arrays.ordering import as_int64
from teachgrad.core.arrays.reducing import drop_dims
from teachgrad.core.arrays.shapes import Dims
from teachgrad.core.engine.node import Grads
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import along_dims
from teachgrad.core.operators.pointwise.selection import maximum, minimum
from teachgrad.core.operators.reductions.summing import reduced_dim, reduced_dims, restore_dims

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["amax", "amin", "aminmax", "argmax", "argmin", "max", "min"]


def check_has_candidates(
    name: str, input: Tensor, dim: Dims, kind: type[Exception] = RuntimeError
) -> None:
    """Nothing has no maximum. `kind` is the error for when no `dim` was given."""
    if input._array.size:
        return
    if dim is None:
        raise user_error(
            kind,
            f"{name}(): Expected reduction dim to be specified for input.numel() == 0: a tensor "
            f"of shape {list(input.shape)} has no element to choose.",
        )
    for each in reduced_dims(input, dim, False):
        if not input.shape[each]:
            raise user_error(
                IndexError, f"{name}(): Expected reduction dim {each} to have non-zero size."
            )


class OneOfAll(Op):
    """A reduction that picks one element of the whole input, as `max()` does."""

    def d_input(self, grad: Tensor, input: Tensor, result: Tensor) -> Tensor:
        winners = _equal_or_both_nan(input, result)
        return grad.new_zeros(input.shape).masked_fill_(winners, grad / winners.sum())


def _equal_or_both_nan(input: Tensor, result: Tensor) -> Tensor:
    return (input == result) | (input.isnan() & result.isnan())


class AtIndices(Op):
    """Picks elements along a dimension, and says from where."""

    results = ("result", "indices")

    def d_input(
        self, grad: Tensor, input_shape: Shape, dim: int, keepdim: bool, indices: Tensor
    ) -> Tensor:
        if input_shape and not keepdim:
            grad, indices = grad.unsqueeze(dim), indices.unsqueeze(dim)
        return grad.new_zeros(input_shape).scatter_(dim, indices, grad)


def picked(input: Array, indices: Array, dim: int, keepdim: bool) -> tuple[Array, Array]:
    """The values at `indices`, and those. A 0-d input was searched as a row of one element."""
    values = xp(input).take_along_axis(xp(input).atleast_1d(input), indices, dim)
    keepdim = keepdim and input.ndim > 0
    return drop_dims(values, (dim,), keepdim), drop_dims(as_int64(indices), (dim,), keepdim)


class MaxBackward0(AtIndices):
    @staticmethod
    def forward(input: Array, dim: int, keepdim: bool) -> tuple[Array, Array]:
        return picked(input, xp(input).atleast_1d(input).argmax(dim, keepdims=True), dim, keepdim)


class MaxBackward1(OneOfAll):
    @staticmethod
    def forward(input: Array) -> Array:
        return input.max()


class MinBackward0(AtIndices):
    @staticmethod
    def forward(input: Array, dim: int, keepdim: bool) -> tuple[Array, Array]:
        return picked(input, xp(input).atleast_1d(input).argmin(dim, keepdims=True), dim, keepdim)


class MinBackward1(OneOfAll):
    @staticmethod
    def forward(input: Array) -> Array:
        return input.min()


@overload
def max(input: Tensor) -> Tensor: ...
@overload
def max(input: Tensor, other: Tensor, /) -> Tensor: ...
@overload
def max(input: Tensor, dim: int, keepdim: bool = False) -> return_types.Selected: ...
@along_dims
def max(input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Any = None) -> Any:
    """The largest element; or those along `dim`, with their indices; or the larger of two."""
    if other is not None or isinstance(dim, _tensor.Tensor):
        return maximum(input, dim if other is None else other)
    check_has_candidates("max", input, dim)
    if dim is None and not keepdim:
        return MaxBackward1.apply(input)
    dim = reduced_dim(input, dim, keepdim)
    return return_types.max(*MaxBackward0.apply_all(input, dim, keepdim))


@overload
def min(input: Tensor) -> Tensor: ...
@overload
def min(input: Tensor, other: Tensor, /) -> Tensor: ...
@overload
def min(input: Tensor, dim: int, keepdim: bool = False) -> return_types.Selected: ...
@along_dims
def min(input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Any = None) -> Any:
    if other is not None or isinstance(dim, _tensor.Tensor):
        return minimum(input, dim if other is None else other)
    check_has_candidates("min", input, dim)
    if dim is None and not keepdim:
        return MinBackward1.apply(input)
    dim = reduced_dim(input, dim, keepdim)
    return return_types.min(*MinBackward0.apply_all(input, dim, keepdim))


class ArgExtreme(Op):
    @staticmethod
    def forward(input: Array, name: str, dim: int | None, keepdim: bool) -> Array:
        found = getattr(input, name)(dim if input.ndim else None, keepdims=keepdim)
        return xp(input).asarray(found, "int64", order="C")


def _position(name: str, input: Tensor, dim: int | None, keepdim: bool) -> Tensor:
    if input._array.dtype.kind == "b":
        raise user_error(
            RuntimeError, f"{name}(): does not support bool input.", fix="convert with `.int()`."
        )
    dim = None if dim is None else reduced_dim(input, dim, keepdim)
    check_has_candidates(name, input, dim, IndexError)
    return ArgExtreme.apply(input, name, dim, keepdim)


@along_dims
def argmax(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """Where the first of the largest elements is. With no `dim`, in the flattened input."""
    return _position("argmax", input, dim, keepdim)


@along_dims
def argmin(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    return _position("argmin", input, dim, keepdim)


def _shared(grad: Tensor, input: Tensor, extreme: Tensor, dim: Shape, keepdim: bool) -> Tensor:
    winners = input == restore_dims(extreme, dim, keepdim)
    return restore_dims(grad, dim, keepdim) / winners.sum(dim, True) * winners


class AmaxBackward0(Op):
    @staticmethod
    def forward(input: Array, dim: Shape, keepdim: bool) -> Array:
        return drop_dims(input.max(dim, keepdims=True), dim, keepdim)

    def d_input(
        self, grad: Tensor, input: Tensor, result: Tensor, dim: Shape, keepdim: bool
    ) -> Tensor:
        return _shared(grad, input, result, dim, keepdim)


@along_dims
def amax(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """The largest values along any number of dimensions, without their indices."""
    check_has_candidates("amax", input, dim)
    return AmaxBackward0.apply(input, reduced_dims(input, dim, keepdim), keepdim)


class AminBackward0(AmaxBackward0):
    @staticmethod
    def forward(input: Array, dim: Shape, keepdim: bool) -> Array:
        return drop_dims(input.min(dim, keepdims=True), dim, keepdim)


@along_dims
def amin(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    check_has_candidates("amin", input, dim)
    return AminBackward0.apply(input, reduced_dims(input, dim, keepdim), keepdim)


class AminmaxBackward0(Op):
    results = ("min", "max")
    tracked_results = None

    @staticmethod
    def forward(input: Array, dim: Shape, keepdim: bool) -> list[Array]:
        return [op.forward(input, dim, keepdim) for op in (AminBackward0, AmaxBackward0)]

    def d_input(
        self, grads: Grads, input: Tensor, min: Tensor, max: Tensor, dim: Shape, keepdim: bool
    ) -> Tensor:
        first, *rest = [
            _shared(grad, input, extreme, dim, keepdim)
            for grad, extreme in zip(grads, (min, max), strict=True)
            if grad is not None
        ]
        return sum(rest, first)


@along_dims
def aminmax(
    input: Tensor, *, dim: int | None = None, keepdim: bool = False
) -> return_types.aminmax:
    check_has_candidates("aminmax", input, dim)
    dims = reduced_dims(input, dim, keepdim)
    return return_types.aminmax(*AminmaxBackward0.apply_all(input, dims, keepdim))
