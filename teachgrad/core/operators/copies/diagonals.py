"""The triangles and diagonals of matrices, as copies."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING

from teachgrad.core.arrays import Array, Shape, dtypes, xp
from teachgrad.core.arrays.devices import Device
from teachgrad.core.arrays.promotion import promote_types
from teachgrad.core.arrays.reducing import grand_total
from teachgrad.core.arrays.shapes import as_int
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import along_dims, check_tensors, unpacked
from teachgrad.core.operators.creation.factories import ones
from teachgrad.core.operators.views.slicing import DiagonalBackwardBackward0, diagonal_arguments
from teachgrad.core.operators.views.untied_views import diagonal_copy

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = [
    "block_diag",
    "diag",
    "diag_embed",
    "diagflat",
    "trace",
    "tril",
    "tril_indices",
    "triu",
    "triu_indices",
]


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


def tril_indices(
    row: int, col: int, offset: int = 0, *, dtype: dtypes.dtype | None = None, device: Device = None
) -> Tensor:
    """Two rows: the row and the column of each element in the lower triangle."""
    return _coordinates(tril(ones(row, col, device=device), offset), dtype)


def triu_indices(
    row: int, col: int, offset: int = 0, *, dtype: dtypes.dtype | None = None, device: Device = None
) -> Tensor:
    return _coordinates(triu(ones(row, col, device=device), offset), dtype)


def _coordinates(triangle: Tensor, dtype: dtypes.dtype | None) -> Tensor:
    return triangle.nonzero().t()._contiguous_copy().to(dtype=dtype)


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


def _blocks(shapes: Sequence[Shape]) -> list[tuple[slice, slice]]:
    """The rows and columns of each matrix, set corner to corner. A vector counts as one row."""
    places, top, left = [], 0, 0
    for shape in shapes:
        height, width = (1, 1, *shape)[-2:]
        places.append((slice(top, top + height), slice(left, left + width)))
        top, left = top + height, left + width
    return places


class BlockDiagBackward0(Op):
    differentiable = ("tensors",)

    @staticmethod
    def forward(*tensors: Array) -> Array:
        places = _blocks([each.shape for each in tensors])
        common = reduce(promote_types, (each.dtype for each in tensors))
        result = xp(tensors[0]).zeros([side.stop for side in places[-1]], common)
        for place, each in zip(places, tensors, strict=True):
            result[place] = each
        return result

    def d_all(self, grad: Tensor, tensors_shape: list[Shape]) -> list[Tensor]:
        pairs = zip(_blocks(tensors_shape), tensors_shape, strict=True)
        return [grad[place].reshape(shape) for place, shape in pairs]


def block_diag(*tensors: Tensor) -> Tensor:
    if any(each.ndim > 2 for each in unpacked("block_diag", [tensors])):
        raise user_error(RuntimeError, "block_diag: tensors must have 2 or fewer dimensions.")
    return BlockDiagBackward0.apply(*tensors) if tensors else ones(1, 0)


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
        return grand_total(input.diagonal()).astype(
            input.dtype if input.dtype.kind not in "biu" else "int64"
        )

    def d_input(self, grad: Tensor, input_shape: Shape) -> Tensor:
        return DiagonalBackwardBackward0.apply(grad.expand(min(input_shape)), input_shape, 0, 0, 1)


def trace(input: Tensor) -> Tensor:
    check_tensors("trace", input=input)
    return TraceBackward0.apply(input)
