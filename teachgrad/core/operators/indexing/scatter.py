"""Reading and writing with one position per element: `gather` and `scatter` undo each other.

Along dimension 1, `gather` reads `input[i, index[i, j]]` and `scatter` writes there.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, Number, xp
from teachgrad.core.arrays.indices import (
    Key,
    add_at,
    check_bounds,
    check_positions,
    elementwise_key,
    multiply_at,
)
from teachgrad.core.arrays.shapes import broadcast_shape, wrap_dim
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import unsupported, user_error
from teachgrad.core.operators.arguments import along_dims, check_same_type, check_tensors
from teachgrad.core.operators.indexing.advanced import index_put
from teachgrad.core.operators.indexing.subscripts import number_like
from teachgrad.core.operators.kinds import Operand

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["gather", "scatter", "scatter_add", "take", "take_along_dim"]


def _check_index_shape(index: Array, other: Array, apart_from: int | None = None) -> None:
    own, room = index.shape or (1,), other.shape or (1,)
    if len(own) != len(room):
        raise user_error(
            RuntimeError,
            "Index tensor must have the same number of dimensions as the tensors it is used with, "
            f"but has shape {list(index.shape)} against {list(other.shape)}.",
            fix="add the missing dimension with `unsqueeze`.",
        )
    if any(own[dim] > room[dim] for dim in range(len(own)) if dim != apart_from):
        raise user_error(
            RuntimeError,
            f"Size does not match: expected index {list(own)} to be no larger than {list(room)}"
            + ("." if apart_from is None else f" apart from dimension {apart_from}."),
        )


def locate_elements(input: Array, dim: int, index: Array) -> tuple[Array, Key]:
    """A view of `input`, and the key that finds in it the elements which `index` names."""
    if not index.size:
        return input.reshape(-1), (xp(input).zeros(0, "int64"),)
    check_positions(index)
    _check_index_shape(index, input, apart_from=dim)
    input, index = xp(input).atleast_1d(input, index)
    check_bounds(index, input.shape[dim], dim, RuntimeError)
    return input, elementwise_key(index, dim)


def values_for(input: Array, index: Array, src: Array) -> Array:
    """The corner of `src` that `index` covers."""
    check_same_type(input, src)
    if not index.size:
        return xp(src).zeros(0, src.dtype)
    _check_index_shape(index, src)
    return xp(src).atleast_1d(src)[tuple([slice(size) for size in index.shape or (1,)])]


def combined(input: Array, dim: int, index: Array, src: Array, how: Callable[..., None]) -> Array:
    """A copy of `input`, with `src` worked in by a kernel such as `add_at`."""
    result = input.copy("C")
    how(*locate_elements(result, dim, index), values_for(input, index, src))
    return result


class GatherBackward0(Op):
    _saved_sparse_grad = False

    @staticmethod
    def forward(input: Array, dim: int, index: Array) -> Array:
        source, key = locate_elements(input, dim, index)
        return xp(input).ascontiguousarray(source[key]).reshape(index.shape)

    def d_input(self, grad: Tensor, input: Tensor, dim: int, index: Tensor) -> Tensor:
        return scatter_add(grad.new_zeros(input.shape), dim, index, grad)


@along_dims
def gather(input: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Tensor:
    if sparse_grad:
        raise unsupported("sparse gradients")
    check_tensors("gather", index=index)
    return GatherBackward0.apply(input, wrap_dim(dim, input.ndim), index)


class ScatterAddBackward0(Op):
    @staticmethod
    def forward(input: Array, dim: int, index: Array, src: Array) -> Array:
        return combined(input, dim, index, src, add_at)

    def d_input(self, grad: Tensor) -> Tensor:
        return grad

    def d_src(self, grad: Tensor, dim: int, index: Tensor) -> Tensor:
        return gather(grad, dim, index)


@along_dims
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    check_tensors("scatter_add", index=index, src=src)
    return ScatterAddBackward0.apply(input, wrap_dim(dim, input.ndim), index, src)


@along_dims
def scatter_add_(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    check_tensors("scatter_add_", index=index, src=src)
    return ScatterAddBackward0.apply_(input, wrap_dim(dim, input.ndim), index, src)


class ScatterBackward1(Op):
    """Writes one number everywhere."""

    @staticmethod
    def forward(input: Array, dim: int, index: Array, src: Array) -> Array:
        result = input.copy("C")
        target, key = locate_elements(result, dim, index)
        target[key] = src
        return result

    def d_input(self, grad: Tensor, dim: int, index: Tensor) -> Tensor:
        return ScatterBackward1.apply(grad, dim, index, 0)


class ScatterBackward0(ScatterBackward1):
    @staticmethod
    def forward(input: Array, dim: int, index: Array, src: Array) -> Array:
        return ScatterBackward1.forward(input, dim, index, values_for(input, index, src))

    def d_src(self, grad: Tensor, dim: int, index: Tensor) -> Tensor:
        return gather(grad, dim, index)


class ScatterCombining(Op):
    """`scatter(reduce=…)`, which has no derivative in PyTorch either."""

    differentiable = ("input", "src")
    forward = staticmethod(combined)

    def d_all(self) -> NoReturn:
        raise user_error(
            RuntimeError,
            "derivative for scatter with `reduce` is not implemented.",
            fix="use `scatter_reduce`.",
        )


def _scattering(
    input: Tensor, dim: int, index: Tensor, src: Operand | None, reduce: str | None
) -> tuple[type[Op], tuple[Any, ...]]:
    """The operation that a call of `scatter` means, and its arguments."""
    check_tensors("scatter", index=index)
    dim = wrap_dim(dim, input.ndim)
    values = src if isinstance(src, _tensor.Tensor) else number_like(input, src)
    if reduce is None:
        return ScatterBackward0 if values is src else ScatterBackward1, (dim, index, values)
    if reduce not in ("add", "multiply"):
        raise user_error(RuntimeError, f"reduce must be 'add' or 'multiply', not {reduce!r}.")
    values = values if values is src else values.expand(index.shape)
    return ScatterCombining, (dim, index, values, add_at if reduce == "add" else multiply_at)


@along_dims
def scatter(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Operand | None = None,
    *,
    value: Number | None = None,
    reduce: str | None = None,
) -> Tensor:
    op, args = _scattering(input, dim, index, value if src is None else src, reduce)
    return op.apply(input, *args)


@along_dims
def scatter_(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Operand | None = None,
    *,
    value: Number | None = None,
    reduce: str | None = None,
) -> Tensor:
    op, args = _scattering(input, dim, index, value if src is None else src, reduce)
    return op.apply_(input, *args)


class TakeBackward0(Op):
    @staticmethod
    def forward(input: Array, index: Array) -> Array:
        if index.dtype != "int64":
            raise user_error(RuntimeError, f"Expected a long tensor for index, not {index.dtype}.")
        check_bounds(index, input.size, 0, from_end=True)
        return input.reshape(-1)[index.reshape(-1)].reshape(index.shape)

    def d_input(self, grad: Tensor, input: Tensor, index: Tensor) -> Tensor:
        row = index_put(grad.new_zeros(input.numel()), (index,), grad, accumulate=True)
        return row.view(input.shape)


def take(input: Tensor, index: Tensor) -> Tensor:
    """Index `input` as if it were flat."""
    check_tensors("take", input=input, index=index)
    return TakeBackward0.apply(input, index)


@along_dims
def take_along_dim(input: Tensor, indices: Tensor, dim: int | None = None) -> Tensor:
    """`gather`, with the other dimensions broadcast."""
    check_tensors("take_along_dim", indices=indices)
    if dim is None:
        return gather(input.reshape(-1), 0, indices.reshape(-1))
    if input.ndim != indices.ndim:
        raise user_error(
            RuntimeError, "input and indices should have the same number of dimensions."
        )
    dim = wrap_dim(dim, input.ndim)
    others = broadcast_shape(each.shape[:dim] + each.shape[dim + 1 :] for each in (input, indices))
    shape = (*others[:dim], -1, *others[dim:])
    return gather(input.expand(shape), dim, indices.expand(shape) % input.shape[dim])
