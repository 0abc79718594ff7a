"""`@`. It has no node of its own: it reshapes its operands until one of products.py fits."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays.shapes import broadcast_shape
from teachgrad.core.engine import autocast
from teachgrad.core.engine.modes import state
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import check_tensors
from teachgrad.core.operators.linalg.products import bmm, dot, mm, mv
from teachgrad.core.operators.views.dimensions import matrix_transpose
from teachgrad.core.operators.views.reshaping import UnsafeViewBackward0

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["matmul"]


def matmul(input: Tensor, other: Tensor) -> Tensor:
    check_tensors("matmul", input=input, other=other)
    if state.layers and autocast.applies("matmul", input):
        return autocast.run("matmul", matmul, input, other)
    match input.ndim, other.ndim:
        case 2, 2:
            return mm(input, other)
        case 2, 1:
            return mv(input, other)
        case 1, 2:
            return mm(input.unsqueeze(0), other).squeeze_(0)
        case 1, 1:
            return dot(input, other)
        case (0, _) | (_, 0):
            raise user_error(
                RuntimeError,
                "both arguments to matmul need to be at least 1D.",
                fix="multiply by a number with `*`.",
            )
        # A tracked matrix is always worth a fold: repeated for each batch, it would get a
        # gradient for each batch too.
        case _, 1 | 2 if other.requires_grad or _folds_for_free(input):
            return _folded(input, other)
        case 2, _ if input.requires_grad:
            return matrix_transpose(_folded(other.mT, input.t())).contiguous()
        case 1, _ if input.requires_grad or _folds_for_free(other.mT):
            return _folded(other.mT, input)
        case 3, 3 if len(input) == 1 != len(other) and input.requires_grad:
            return matmul(input.squeeze(0), other)
        case 3, 3 if len(other) == 1 != len(input) and other.requires_grad:
            return matmul(input, other.squeeze(0))
    return _batched(input, other)


def _folds_for_free(batch: Tensor) -> bool:
    shape, strides = batch._array.shape, batch.stride()
    steps = range(batch.ndim - 2)
    return 0 in shape or all(strides[dim] == strides[dim + 1] * shape[dim + 1] for dim in steps)


def _folded(batch: Tensor, other: Tensor) -> Tensor:
    """Stack the rows of all matrices in `batch`, and multiply once."""
    *leading, columns = batch.shape
    rows = batch.reshape(math.prod(leading), columns)
    product = mm(rows, other) if other.ndim == 2 else mv(rows, other)
    return UnsafeViewBackward0.apply(product, (*leading, *other.shape[1:]))


def _batched(input: Tensor, other: Tensor) -> Tensor:
    """Broadcast the leading dimensions, and merge them into the one that `bmm` takes."""
    input_shape, other_shape = input._array.shape, other._array.shape
    batch = broadcast_shape([input_shape[:-2], other_shape[:-2]])

    def merged(tensor: Tensor, last: tuple[int, ...]) -> Tensor:
        return tensor.expand(batch + last).reshape(math.prod(batch), *last)

    left = merged(input, (1, *input_shape)[-2:])
    right = merged(other, other_shape[-2:])
    if other.ndim == 1:
        product, columns = bmm(left, right.unsqueeze(2)).squeeze(-1), other_shape[1:]
    else:
        product, columns = bmm(left, right), other_shape[-1:]
    return UnsafeViewBackward0.apply(product, (*batch, *input_shape[-2:-1], *columns))


def matmul_operator(input: Tensor, other: Any) -> Tensor:
    """`input @ other`, which lets an operand of another type have its turn."""
    if not isinstance(other, _tensor.Tensor):
        return NotImplemented  # type: ignore[no-any-return]
    return matmul(input, other)


def reflected_matmul(input: Tensor, other: Any) -> Tensor:
    return matmul(other, input)
