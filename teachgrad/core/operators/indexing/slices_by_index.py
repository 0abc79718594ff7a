"""Reading and writing whole slices: one position, in one dimension, for each of them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, Number, Shape, xp
from teachgrad.core.arrays.indices import WHOLE, Key, add_at, check_bounds, check_positions
from teachgrad.core.arrays.layout import dense_copy
from teachgrad.core.arrays.ordering import take
from teachgrad.core.arrays.shapes import wrap_dim
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import along_dims, check_same_type, check_tensors
from teachgrad.core.operators.indexing.subscripts import number_like
from teachgrad.core.operators.kinds import Operand
from teachgrad.core.operators.pointwise.arithmetic import scaled

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["index_add", "index_copy", "index_fill", "index_select"]


def locate_slices(
    input: Array, dim: int, index: Array, from_end: bool = False
) -> tuple[Array, Key]:
    """A view of `input`, and the key that finds in it the slices which `index` names."""
    if index.ndim > 1:
        raise user_error(
            IndexError,
            f"Index is supposed to be a vector, but has shape {list(index.shape)}.",
            fix="flatten it, or index with brackets.",
        )
    check_positions(index)
    input = xp(input).atleast_1d(input)
    check_bounds(index, input.shape[dim], dim, from_end=from_end)
    return input, (*[WHOLE] * dim, index.reshape(-1))


def slices_for(input: Array, dim: int, index: Array, source: Array) -> Array:
    """`source`, once it is known to hold one slice of `input`'s shape for each position."""
    check_same_type(input, source)
    expected = (*input.shape[:dim], index.size, *input.shape[dim + 1 :])
    if (source.shape or (1,)) != expected:
        raise user_error(
            RuntimeError,
            f"source tensor shape must match self tensor shape, with one slice for each index: "
            f"expected {list(expected)}, but got {list(source.shape)}.",
        )
    return source.reshape(expected)


class IndexSelectBackward0(Op):
    @staticmethod
    def forward(input: Array, dim: int, index: Array) -> Array:
        source, key = locate_slices(input, dim, index)
        selected = take(source, key[dim], dim)
        return selected if input.ndim else selected.reshape(())

    def d_input(self, grad: Tensor, input_shape: Shape, dim: int, index: Tensor) -> Tensor:
        return index_add(grad.new_zeros(input_shape), dim, index, grad)


@along_dims
def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    check_tensors("index_select", index=index)
    return IndexSelectBackward0.apply(input, wrap_dim(dim, input.ndim), index)


def _slices_like(source: Tensor, grad: Tensor, dim: int, index: Tensor) -> Tensor:
    """The gradient of the slices that were written."""
    slices = index_select(grad, dim, index)
    return slices.expand_as(source) if source.ndim else slices.reshape(())


class IndexAddBackward0(Op):
    @staticmethod
    def forward(input: Array, dim: int, index: Array, source: Array, alpha: Number) -> Array:
        result = input.copy("C")
        target, key = locate_slices(result, dim, index)
        source = slices_for(input, dim, index, source)
        add_at(target, key, source if alpha == 1 else source * source.dtype.type(alpha))
        return result

    def d_input(self, grad: Tensor) -> Tensor:
        return grad

    def d_source(
        self, grad: Tensor, dim: int, index: Tensor, source: Tensor, alpha: Number
    ) -> Tensor:
        return scaled(_slices_like(source, grad, dim, index), alpha)


@along_dims
def index_add(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Number = 1
) -> Tensor:
    check_tensors("index_add", index=index, source=source)
    return IndexAddBackward0.apply(input, wrap_dim(dim, input.ndim), index, source, alpha)


@along_dims
def index_add_(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Number = 1
) -> Tensor:
    check_tensors("index_add_", index=index, source=source)
    return IndexAddBackward0.apply_(input, wrap_dim(dim, input.ndim), index, source, alpha)


class ReplacesSlices(Op):
    def d_input(self, grad: Tensor, dim: int, index: Tensor) -> Tensor:
        return index_fill(grad, dim, index, 0)


class IndexCopyBackward0(ReplacesSlices):
    @staticmethod
    def forward(input: Array, dim: int, index: Array, source: Array) -> Array:
        result = input.copy("C")
        target, key = locate_slices(result, dim, index)
        if source.ndim == input.ndim > 0 and source.shape[dim] != index.size:
            raise user_error(
                IndexError,
                f"Number of indices ({index.size}) should be equal to source.size(dim) "
                f"({source.shape[dim]}).",
            )
        target[key] = slices_for(input, dim, index, source)
        return result

    def d_source(self, grad: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
        return _slices_like(source, grad, dim, index)


@along_dims
def index_copy(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    check_tensors("index_copy", index=index, source=source)
    return IndexCopyBackward0.apply(input, wrap_dim(dim, input.ndim), index, source)


@along_dims
def index_copy_(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    check_tensors("index_copy_", index=index, source=source)
    return IndexCopyBackward0.apply_(input, wrap_dim(dim, input.ndim), index, source)


class IndexFillBackward0(ReplacesSlices):
    @staticmethod
    def forward(input: Array, dim: int, index: Array, value: Array) -> Array:
        check_positions(index, IndexError)
        result = dense_copy(input)
        target, key = locate_slices(result, dim, index, from_end=True)
        target[key] = value
        return result


class IndexFillBackward1(IndexFillBackward0):
    """The value is a tensor."""

    def d_value(self, grad: Tensor, dim: int, index: Tensor) -> Tensor:
        filled = index_fill(grad.new_zeros(grad.shape), dim, index, 1)  # once, even if named twice
        return grad.masked_fill(filled == 0, 0).sum()


def _filling(input: Tensor, index: Tensor, value: Operand) -> tuple[type[Op], Tensor]:
    check_tensors("index_fill", index=index)
    if not isinstance(value, _tensor.Tensor):
        return IndexFillBackward0, number_like(input, value)
    if value.ndim:
        raise user_error(
            RuntimeError,
            f"index_fill only supports a 0-dimensional value tensor, not {list(value.shape)}.",
            fix="use `index_copy`.",
        )
    return IndexFillBackward1, value


@along_dims
def index_fill(input: Tensor, dim: int, index: Tensor, value: Operand) -> Tensor:
    op, value = _filling(input, index, value)
    return op.apply(input, wrap_dim(dim, input.ndim), index, value)


@along_dims
def index_fill_(input: Tensor, dim: int, index: Tensor, value: Operand) -> Tensor:
    op, value = _filling(input, index, value)
    return op.apply_(input, wrap_dim(dim, input.ndim), index, value)
