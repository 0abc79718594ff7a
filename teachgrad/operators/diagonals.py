"""The triangles and diagonals of matrices, as copies."""

from __future__ import annotations

from typing import TYPE_CHECKING

from teachgrad._errors import user_error
from teachgrad.arrays import Array, Shape, xp
from teachgrad.arrays.shapes import as_int
from teachgrad.engine.op import Op
from teachgrad.operators.arguments import along_dims, check_tensors
from teachgrad.operators.slicing import DiagonalBackwardBackward0, diagonal_arguments
from teachgrad.operators.untied_views import diagonal_copy

if TYPE_CHECKING:
    from teachgrad._tensor import Tensor

__all__ = ["diag", "diag_embed", "diagflat", "trace", "tril", "triu"]


def _matrices(input: Array) -> Array:
    if input.ndim < 2:
        raise user_error(
            RuntimeError, f"input tensor must have at least 2 dimensions, but has {input.ndim}."
        )
    return xp(input).ascontiguousarray(input)


class TrilBackward0(Op):
    @staticmethod
    def forward(input: Array, diagonal: int) -> Array:
        return xp(input).tril(_matrices(input), as_int(diagonal, "diagonal"))

    def d_input(self, grad: Tensor, diagonal: int) -> Tensor:
        return tril(grad, diagonal)


def tril(input: Tensor, diagonal: int = 0) -> Tensor:
    check_tensors("tril", input=input)
    return TrilBackward0.apply(input, diagonal)


def tril_(input: Tensor, diagonal: int = 0) -> Tensor:
    return TrilBackward0.apply_(input, diagonal)


class TriuBackward0(Op):
    @staticmethod
    def forward(input: Array, diagonal: int) -> Array:
        return xp(input).triu(_matrices(input), as_int(diagonal, "diagonal"))

    def d_input(self, grad: Tensor, diagonal: int) -> Tensor:
        return triu(grad, diagonal)


def triu(input: Tensor, diagonal: int = 0) -> Tensor:
    check_tensors("triu", input=input)
    return TriuBackward0.apply(input, diagonal)


def triu_(input: Tensor, diagonal: int = 0) -> Tensor:
    return TriuBackward0.apply_(input, diagonal)


class DiagEmbedBackward0(Op):
    @staticmethod
    def forward(input: Array, offset: int, dim1: int, dim2: int) -> Array:
        shape = list(input.shape[:-1])
        for dim in sorted((dim1, dim2)):
            shape.insert(dim, input.shape[-1] + abs(offset))
        return DiagonalBackwardBackward0.forward(input, tuple(shape), offset, dim1, dim2)

    def d_input(self, grad: Tensor, offset: int, dim1: int, dim2: int) -> Tensor:
        return grad.diagonal(offset, dim1, dim2)


@along_dims
def diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    return DiagEmbedBackward0.apply(input, *diagonal_arguments(input.ndim + 1, offset, dim1, dim2))


def diag(input: Tensor, diagonal: int = 0) -> Tensor:
    """The matrix that has a vector as its diagonal, or the diagonal of a matrix."""
    check_tensors("diag", input=input)
    if input.ndim not in (1, 2):
        raise user_error(RuntimeError, f"diag(): Supports 1D or 2D tensors. Got {input.ndim}D.")
    return diag_embed(input, diagonal) if input.ndim == 1 else diagonal_copy(input, diagonal)


def diagflat(input: Tensor, offset: int = 0) -> Tensor:
    check_tensors("diagflat", input=input)
    return diag_embed(input.ravel(), offset)


def fill_diagonal_(input: Tensor, fill_value: float, wrap: bool = False) -> Tensor:
    """With `wrap`, the diagonal of a tall matrix starts again below each square."""
    if input.ndim < 2 or (input.ndim > 2 and len(set(input.shape)) > 1):
        raise user_error(
            RuntimeError,
            f"fill_diagonal_ needs a matrix, or dimensions of equal length: {list(input.shape)}.",
        )
    (rows, columns), step = input.shape[:2], (sum(input.stride()),)
    input.as_strided((min(rows, columns),), step).fill_(fill_value)
    if wrap and input.ndim == 2 and rows > columns + 1:
        below = input.storage_offset() + input.stride(0) * (columns + 1)
        count = -(-(rows - columns - 1) * columns // (columns + 1))
        input.as_strided((count,), step, below).fill_(fill_value)
    return input


class TraceBackward0(Op):
    @staticmethod
    def forward(input: Array) -> Array:
        if input.ndim != 2:
            raise user_error(RuntimeError, f"trace: expected a matrix, not {list(input.shape)}.")
        return input.trace(dtype=input.dtype if input.dtype.kind == "f" else "int64")

    def d_input(self, grad: Tensor, input_shape: Shape) -> Tensor:
        return DiagonalBackwardBackward0.apply(grad.expand(min(input_shape)), input_shape, 0, 0, 1)


def trace(input: Tensor) -> Tensor:
    check_tensors("trace", input=input)
    return TraceBackward0.apply(input)
