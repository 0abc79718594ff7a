"""Copies with the elements in another order, or repeated."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, Shape, xp
from teachgrad.core.arrays.devices import on_device_of
from teachgrad.core.arrays.indices import check_positions
from teachgrad.core.arrays.layout import lay_out_like
from teachgrad.core.arrays.shapes import as_int, as_ints, wrap_dim, wrap_dims
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import along_dims, check_tensors
from teachgrad.core.operators.indexing.slices_by_index import index_select
from teachgrad.core.operators.views.reshaping import sizes_given

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["flip", "fliplr", "flipud", "repeat_interleave", "roll", "rot90", "tile"]


class FlipBackward0(Op):
    @staticmethod
    def forward(input: Array, dims: Shape) -> Array:
        # NumPy's flip is a view with negative strides, which a tensor never has.
        return lay_out_like(xp(input).flip(input, dims).copy("C"), [input])

    def d_input(self, grad: Tensor, dims: Shape) -> Tensor:
        return flip(grad, dims)


@along_dims
def flip(input: Tensor, *which: Any, dims: Sequence[int] | None = None) -> Tensor:
    dims = sizes_given(which, dims, "dims")
    return FlipBackward0.apply(input, wrap_dims(dims, input.ndim) if dims else ())


def _check_has_dims(operation: str, input: Tensor, count: int) -> None:
    check_tensors(operation, input=input)
    if input.ndim < count:
        raise user_error(RuntimeError, f"Input must be >= {count}-d, but is {input.ndim}-d.")


def flipud(input: Tensor) -> Tensor:
    _check_has_dims("flipud", input, 1)
    return flip(input, 0)


def fliplr(input: Tensor) -> Tensor:
    _check_has_dims("fliplr", input, 2)
    return flip(input, 1)


def backwards(input: Tensor) -> Tensor:
    """`reversed(tensor)`"""
    return flip(input, 0) if input.ndim else input


class Rot90Backward0(Op):
    @staticmethod
    def forward(input: Array, k: int, dims: Shape) -> Array:
        turned = xp(input).rot90(input, k, dims)
        if k % 4 == 0:
            return turned.copy("C")
        return lay_out_like(turned.copy("C"), [input.swapaxes(*dims) if k % 2 else input])

    def d_input(self, grad: Tensor, k: int, dims: Shape) -> Tensor:
        return rot90(grad, -k, dims)


def rot90(input: Tensor, k: int = 1, dims: Sequence[int] = (0, 1)) -> Tensor:
    _check_has_dims("rot90", input, 2)
    dims = tuple([wrap_dim(dim, input.ndim) for dim in as_ints([dims], "dims")])
    if len(dims) != 2 or dims[0] == dims[1]:
        raise user_error(RuntimeError, f"expected two rotation dims that differ, not {list(dims)}.")
    return Rot90Backward0.apply(input, as_int(k, "k"), dims)


class RollBackward0(Op):
    @staticmethod
    def forward(input: Array, shifts: Shape, dims: Shape) -> Array:
        if not dims:
            return xp(input).roll(input.reshape(-1), shifts[0]).reshape(input.shape)
        return xp(input).ascontiguousarray(xp(input).roll(input, shifts, dims))

    def d_input(self, grad: Tensor, shifts: Shape, dims: Shape) -> Tensor:
        return roll(grad, [-shift for shift in shifts], dims)


@along_dims
def roll(
    input: Tensor, shifts: int | Sequence[int], dims: int | Sequence[int] | None = None
) -> Tensor:
    """With no `dims`, the tensor is rolled as if it were flat."""
    shifts = as_ints([shifts], "shifts")
    dims = () if dims is None else as_ints([dims], "dims")
    if len(shifts) != max(len(dims), 1):
        raise user_error(RuntimeError, f"shifts and dimensions must align: {shifts} and {dims}.")
    return RollBackward0.apply(input, shifts, tuple([wrap_dim(dim, input.ndim) for dim in dims]))


class RepeatBackward0(Op):
    @staticmethod
    def forward(input: Array, repeats: Shape) -> Array:
        return xp(input).asarray(xp(input).tile(input, repeats), order="C")

    def d_input(self, grad: Tensor, input_shape: Shape, repeats: Shape) -> Tensor:
        added = len(repeats) - len(input_shape)
        for _ in range(added):
            grad = grad.sum(0)
        # Split a repeated dimension in two, "which copy" and "where in it", and sum the copies.
        shape: list[int] = []
        copies = []
        for count, size in zip(repeats[added:], input_shape, strict=True):
            if count != 1:
                copies.append(len(shape))
                shape.append(count)
            shape.append(size)
        return grad.reshape(shape).sum(copies) if copies else grad


def repeat(input: Tensor, *counts: Any, repeats: Sequence[int] | None = None) -> Tensor:
    repeats = sizes_given(counts, repeats, "repeats")
    if len(repeats) < input.ndim or min(repeats, default=0) < 0:
        raise user_error(
            RuntimeError,
            "Number of dimensions of repeat dims can not be smaller than that of the tensor, and "
            f"none can be negative: got {list(repeats)} for shape {list(input.shape)}.",
            fix="give 1 for each dimension that stays as it is.",
        )
    return RepeatBackward0.apply(input, repeats)


def tile(input: Tensor, *counts: Any, dims: Sequence[int] | None = None) -> Tensor:
    check_tensors("tile", input=input)
    repeats = sizes_given(counts, dims, "dims")
    return repeat(input, (1,) * (input.ndim - len(repeats)) + repeats)


@along_dims
def repeat_interleave(
    input: Tensor,
    repeats: Tensor | int | None = None,
    dim: int | None = None,
    *,
    output_size: int | None = None,
) -> Tensor:
    """Repeat each slice where it stands. Given counts alone, it repeats 0, 1, 2, …"""
    if repeats is None:
        result, dim = _repeated_positions(input, input.numel()), 0
    else:
        input, dim = (input.flatten(), 0) if dim is None else (input, wrap_dim(dim, input.ndim))
        if isinstance(repeats, _tensor.Tensor):
            result = index_select(input, dim, _repeated_positions(repeats, input.size(dim)))
        else:
            result = _repeated_evenly(input, as_int(repeats, "repeats"), dim)
    if output_size not in (None, result.shape[dim]):
        raise user_error(
            RuntimeError, f"Invalid output_size: {output_size}, where it is {result.shape[dim]}."
        )
    return result


def _repeated_evenly(input: Tensor, count: int, dim: int) -> Tensor:
    if count < 0:
        raise user_error(RuntimeError, f"Repeats must be non-negative, not {count}.")
    shape = (*input.shape[:dim], input.size(dim), count, *input.shape[dim + 1 :])
    return input.unsqueeze(dim + 1).expand(shape)._contiguous_copy().flatten(dim, dim + 1)


def _repeated_positions(repeats: Tensor, size: int) -> Tensor:
    return _tensor.wrap(on_device_of(repeats._array, _positions_from_counts, size))


def _positions_from_counts(counts: Array, size: int) -> Array:
    module = xp(counts)
    check_positions(counts, NotImplementedError)
    if counts.ndim > 1 or counts.size not in (1, size) or (counts < 0).any():
        raise user_error(
            RuntimeError,
            f"repeats must have the same size as input along dim ({size}), or be one count, and "
            f"can not be negative. It has shape {list(counts.shape)}.",
        )
    ends = module.broadcast_to(counts, (size,)).cumsum()
    places = module.arange(int(ends[-1]) if size else 0)
    return module.searchsorted(ends, places, "right").astype(counts.dtype)
