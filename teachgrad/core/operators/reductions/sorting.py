"""Sorting, and choosing elements by rank. The gradient returns to where each one came from.

Equal elements always keep their order. PyTorch promises that only for `stable=True`.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, overload

from teachgrad import return_types
from teachgrad.core.arrays import Array, Shape, xp
from teachgrad.core.arrays.layout import lay_out_like
from teachgrad.core.arrays.ordering import running_best, sorting_order
from teachgrad.core.arrays.reading import as_array_of
from teachgrad.core.arrays.shapes import as_int, wrap_dim
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import NUMBERS, along_dims, check_kind
from teachgrad.core.operators.reductions.extremes import (
    AtIndices,
    OneOfAll,
    check_has_candidates,
    picked,
)
from teachgrad.core.operators.reductions.summing import reduced_dim
from teachgrad.core.operators.views.slicing import along

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["argsort", "kthvalue", "median", "mode", "msort", "nanmedian", "sort", "topk"]


class Reordering(Op):
    results = ("result", "indices")

    def d_input(self, grad: Tensor, input_shape: Shape, dim: int, indices: Tensor) -> Tensor:
        return grad.new_zeros(input_shape).scatter_(dim, indices, grad)


class SortBackward0(Reordering):
    @staticmethod
    def forward(input: Array, dim: int, descending: bool) -> tuple[Array, Array]:
        values, indices = picked(input, sorting_order(input, dim, descending), dim, True)
        return lay_out_like(values, [input]), lay_out_like(indices, [input])


class SortBackward1(SortBackward0):
    """`stable` was given."""


@along_dims
def sort(
    input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool | None = None
) -> return_types.Selected:
    op = SortBackward0 if stable is None else SortBackward1
    return return_types.sort(*op.apply_all(input, wrap_dim(dim, input.ndim), descending))


@along_dims
def argsort(
    input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = False
) -> Tensor:
    return sort(input, dim, descending, stable=stable).indices


def msort(input: Tensor) -> Tensor:
    return sort(input, 0).values


def _length(input: Tensor, dim: int) -> int:
    return input.shape[dim] if input.ndim else 1


class TopkBackward0(Reordering):
    @staticmethod
    def forward(input: Array, k: int, dim: int, largest: bool) -> tuple[Array, Array]:
        check_kind("topk", input.dtype, NUMBERS)
        order = sorting_order(input, dim, largest)
        return picked(input, order[along(dim, slice(k))], dim, True)


@along_dims
def topk(
    input: Tensor,
    k: int,
    dim: int = -1,
    largest: bool = True,
    sorted: bool = True,  # False allows any order, and sorted is one
) -> return_types.Selected:
    k, dim = as_int(k, "k"), wrap_dim(dim, input.ndim)
    if not 0 <= k <= _length(input, dim):
        raise user_error(
            RuntimeError,
            f"selected index k out of range: k is {k}, and dimension {dim} has "
            f"{_length(input, dim)} elements.",
        )
    return return_types.topk(*TopkBackward0.apply_all(input, k, dim, largest))


class KthvalueBackward0(AtIndices):
    @staticmethod
    def forward(input: Array, k: int, dim: int, keepdim: bool) -> tuple[Array, Array]:
        check_kind("kthvalue", input.dtype, NUMBERS)
        order = sorting_order(input, dim)
        return picked(input, order[along(dim, slice(k - 1, k))], dim, keepdim)


@along_dims
def kthvalue(input: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> return_types.Selected:
    """The `k`th smallest, counting from 1."""
    k, dim = as_int(k, "k"), reduced_dim(input, dim, keepdim)
    check_has_candidates("kthvalue", input, dim)
    if not 1 <= k <= _length(input, dim):
        raise user_error(
            RuntimeError, f"kthvalue(): selected number k ({k}) out of range for dimension {dim}."
        )
    return return_types.kthvalue(*KthvalueBackward0.apply_all(input, k, dim, keepdim))


class MedianBackward1(AtIndices):
    @staticmethod
    def forward(input: Array, skip_nan: bool, dim: int, keepdim: bool) -> tuple[Array, Array]:
        check_kind("median", input.dtype, NUMBERS)
        module, order = xp(input), sorting_order(input, dim)
        numbers = module.atleast_1d(input == input).sum(dim, keepdims=True)  # NaN sorts after them
        rank = module.maximum(numbers - 1, 0) // 2
        if not skip_nan:
            rank = module.where(numbers < order.shape[dim], numbers, rank)
        return picked(input, module.take_along_axis(order, rank, dim), dim, keepdim)


class MedianBackward0(OneOfAll):
    @staticmethod
    def forward(input: Array, skip_nan: bool) -> Array:
        if not input.size:
            return as_array_of(xp(input), math.nan, input.dtype)
        return MedianBackward1.forward(input.reshape(-1), skip_nan, 0, False)[0]


class NanmedianBackward1(MedianBackward1):
    pass


class NanmedianBackward0(MedianBackward0):
    pass


@overload
def median(input: Tensor) -> Tensor: ...
@overload
def median(input: Tensor, dim: int, keepdim: bool = False) -> return_types.Selected: ...
@along_dims
def median(input: Tensor, dim: Any = None, keepdim: bool = False) -> Any:
    """Of two middle elements, the lower. If any element is NaN, so is the median."""
    if dim is None and not keepdim:
        return MedianBackward0.apply(input, False)
    dim = reduced_dim(input, dim, keepdim)
    check_has_candidates("median", input, dim)
    return return_types.median(*MedianBackward1.apply_all(input, False, dim, keepdim))


@overload
def nanmedian(input: Tensor) -> Tensor: ...
@overload
def nanmedian(input: Tensor, dim: int, keepdim: bool = False) -> return_types.Selected: ...
@along_dims
def nanmedian(input: Tensor, dim: Any = None, keepdim: bool = False) -> Any:
    if dim is None and not keepdim:
        return NanmedianBackward0.apply(input, True)
    dim = reduced_dim(input, dim, keepdim)
    check_has_candidates("nanmedian", input, dim)
    return return_types.nanmedian(*NanmedianBackward1.apply_all(input, True, dim, keepdim))


class ModeBackward0(AtIndices):
    @staticmethod
    def forward(input: Array, dim: int, keepdim: bool) -> tuple[Array, Array]:
        module, order = xp(input), sorting_order(input, dim)
        ranked = module.take_along_axis(module.atleast_1d(input), order, dim)
        place = module.ones_like(order).cumsum(dim) - 1
        starts_a_run = ranked != module.roll(ranked, 1, dim)
        run_start, _ = running_best(place * starts_a_run, dim, largest=True)
        end_of_longest = (place - run_start).argmax(dim, keepdims=True)
        return picked(input, module.take_along_axis(order, end_of_longest, dim), dim, keepdim)


@along_dims
def mode(input: Tensor, dim: int = -1, keepdim: bool = False) -> return_types.Selected:
    """The smallest of the commonest values, and the last place where it is."""
    dim = reduced_dim(input, dim, keepdim)
    check_has_candidates("mode", input, dim)
    return return_types.mode(*ModeBackward0.apply_all(input, dim, keepdim))
