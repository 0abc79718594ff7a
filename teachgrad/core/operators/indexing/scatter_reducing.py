"""Scattering in which all the values that land on one element are reduced to one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from teachgrad.core.arrays import Array, xp
from teachgrad.core.arrays.indices import add_at, maximum_at, minimum_at, multiply_at
from teachgrad.core.arrays.limits import range_of
from teachgrad.core.arrays.shapes import wrap_dim
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import along_dims
from teachgrad.core.operators.indexing.scatter import (
    ScatterBackward1,
    combined,
    gather,
    scatter,
    scatter_add,
)
from teachgrad.core.operators.indexing.slices_by_index import locate_slices, slices_for

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["index_reduce", "scatter_reduce"]

REDUCTIONS = ("sum", "prod", "mean", "amax", "amin")


class ScatterReduceBackward0(Op):
    differentiable = ("input", "src")

    @staticmethod
    def forward(
        input: Array, dim: int, index: Array, src: Array, reduce: str, include_self: bool
    ) -> Array:
        module = xp(input)
        if reduce in ("amax", "amin"):
            lowest, highest = range_of(input.dtype)
            loser, how = (lowest, maximum_at) if reduce == "amax" else (highest, minimum_at)
            start = input if include_self else ScatterBackward1.forward(input, dim, index, loser)
            return combined(start, dim, index, src, how)
        neutral = int(reduce == "prod")
        start = input if include_self else ScatterBackward1.forward(input, dim, index, neutral)
        result = combined(start, dim, index, src, multiply_at if reduce == "prod" else add_at)
        if reduce != "mean":
            return result
        counts = module.full_like(input, include_self)
        counts = combined(counts, dim, index, module.ones_like(src), add_at).clip(1, None)
        return result / counts if result.dtype.kind not in "biu" else result // counts

    def d_all(
        self,
        grad: Tensor,
        input: Tensor,
        dim: int,
        index: Tensor,
        src: Tensor,
        reduce: str,
        include_self: bool,
        result: Tensor,
    ) -> tuple[Tensor, Tensor]:
        index = self._for_each_element(index, dim, src)
        if reduce == "prod":
            slopes = _slopes_of_product(input, dim, index, src, include_self, result)
        elif reduce in ("amax", "amin"):
            winners = (input == result), (src == gather(result, dim, index))
            slopes = _equal_shares(winners[0].to(grad.dtype), dim, index, winners[1].to(grad.dtype))
        elif reduce == "mean":
            members = scatter(grad.new_ones(grad.shape), dim, index, int(include_self))
            slopes = _equal_shares(members, dim, index, grad.new_ones(index.shape))
        else:
            slopes = grad.new_ones(()), grad.new_ones(())
        for_input, for_src = grad * slopes[0], gather(grad, dim, index) * slopes[1]
        return for_input if include_self else scatter(for_input, dim, index, 0), for_src

    def _for_each_element(self, index: Tensor, dim: int, src: Tensor) -> Tensor:
        return index


def _equal_shares(own: Tensor, dim: int, index: Tensor, others: Tensor) -> tuple[Tensor, Tensor]:
    """Split each gradient evenly among the values that are marked with a 1."""
    counts = scatter_add(own, dim, index, others)
    return own / counts, others / gather(counts, dim, index)


def _slopes_of_product(
    input: Tensor, dim: int, index: Tensor, src: Tensor, include_self: bool, result: Tensor
) -> tuple[Tensor, Tensor]:
    """For each factor, the product of the others. Dividing finds it, unless the factor is 0."""

    def product(first: Tensor, rest: Tensor) -> Tensor:
        return scatter_reduce(first, dim, index, rest, "prod", include_self=include_self)

    is_zero = src == 0
    zeros = scatter_add(input.new_zeros(input.shape), dim, index, is_zero.to(input.dtype))
    is_only_zero = is_zero & (gather(zeros, dim, index) == 1)
    without_it = gather(product(input, src.masked_fill(is_only_zero, 1)), dim, index)
    divided = gather(result, dim, index) / src.masked_fill(is_zero, 1)
    return product(input.new_ones(input.shape), src), without_it.where(is_only_zero, divided)


class IndexReduceBackward0(ScatterReduceBackward0):
    """A reducing scatter with one position for each slice."""

    pytorch_names = {"input": "self", "src": "source"}  # noqa: RUF012

    @staticmethod
    def forward(
        input: Array, dim: int, index: Array, src: Array, reduce: str, include_self: bool
    ) -> Array:
        locate_slices(input, dim, index)
        src = slices_for(input, dim, index, src)
        index = xp(src).broadcast_to(
            index.reshape(index.size, *[1] * (src.ndim - dim - 1)), src.shape
        )
        return ScatterReduceBackward0.forward(input, dim, index, src, reduce, include_self)

    def _for_each_element(self, index: Tensor, dim: int, src: Tensor) -> Tensor:
        if not src.ndim:
            return index.reshape(())
        return index.reshape(index.numel(), *[1] * (src.ndim - dim - 1)).expand_as(src)


def _known(reduce: str, choices: tuple[str, ...]) -> str:
    reduce = {"max": "amax", "min": "amin"}.get(reduce, reduce)
    if reduce not in choices:
        raise user_error(
            RuntimeError, f"reduce argument must be one of {', '.join(choices)}, not {reduce!r}."
        )
    return reduce


@along_dims
def scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    dim, reduce = wrap_dim(dim, input.ndim), _known(reduce, REDUCTIONS)
    return ScatterReduceBackward0.apply(input, dim, index, src, reduce, include_self)


@along_dims
def scatter_reduce_(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    dim, reduce = wrap_dim(dim, input.ndim), _known(reduce, REDUCTIONS)
    return ScatterReduceBackward0.apply_(input, dim, index, src, reduce, include_self)


@along_dims
def index_reduce(
    input: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    reduce: str,
    *,
    include_self: bool = True,
) -> Tensor:
    dim, reduce = wrap_dim(dim, input.ndim), _known(reduce, REDUCTIONS[1:])
    return IndexReduceBackward0.apply(input, dim, index, source, reduce, include_self)


@along_dims
def index_reduce_(
    input: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    reduce: str,
    *,
    include_self: bool = True,
) -> Tensor:
    dim, reduce = wrap_dim(dim, input.ndim), _known(reduce, REDUCTIONS[1:])
    return IndexReduceBackward0.apply_(input, dim, index, source, reduce, include_self)
