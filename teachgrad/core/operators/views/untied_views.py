"""Views that autograd does not tie to a base: they are copied, or the user takes the risk."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from teachgrad.core.arrays.formats import contiguous_format, copy_in_format
from teachgrad.core.arrays.shapes import as_ints, infer_shape
from teachgrad.core.engine.op import Op
from teachgrad.core.operators.views.reshaping import ViewBackward0
from teachgrad.core.operators.views.slicing import DiagonalBackward0, diagonal_arguments
from teachgrad.core.operators.views.splitting import (
    SplitBackward0,
    SplitWithSizesBackward0,
    chunk_size,
    equal_pieces,
    given_pieces,
)

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = [
    "diagonal_copy",
    "split_copy",
    "unsafe_chunk",
    "unsafe_split",
    "unsafe_split_with_sizes",
    "view_copy",
]


class Copied(Op):
    is_view = False

    @classmethod
    def _compute(cls, arrays: list[Any]) -> Any:
        made = cls.forward(*arrays)
        if isinstance(made, list):
            return [copy_in_format(piece, contiguous_format) for piece in made]
        return copy_in_format(made, contiguous_format)


class ViewBackward0_copy(Copied, ViewBackward0):
    pass


def view_copy(input: Tensor, size: Sequence[int]) -> Tensor:
    return ViewBackward0_copy.apply(input, infer_shape(as_ints([size]), input.numel()))


class DiagonalBackward0_copy(Copied, DiagonalBackward0):
    pass


def diagonal_copy(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    return DiagonalBackward0_copy.apply(input, *diagonal_arguments(input.ndim, offset, dim1, dim2))


class SplitBackward0_copy(Copied, SplitBackward0):
    pass


def split_copy(input: Tensor, split_size: int, dim: int = 0) -> tuple[Tensor, ...]:
    return SplitBackward0_copy.apply_all(input, *equal_pieces(input, split_size, dim))


class Unsafe(Op):
    """Each piece has a version of its own, so backward misses a write to the memory it shares."""

    is_view = False


class UnsafeSplitBackward0(Unsafe, SplitBackward0):
    pass


def unsafe_split(input: Tensor, split_size: int, dim: int = 0) -> tuple[Tensor, ...]:
    return UnsafeSplitBackward0.apply_all(input, *equal_pieces(input, split_size, dim))


class UnsafeSplitWithSizesBackward0(Unsafe, SplitWithSizesBackward0):
    pass


def unsafe_split_with_sizes(
    input: Tensor, split_sizes: Sequence[int], dim: int = 0
) -> tuple[Tensor, ...]:
    return UnsafeSplitWithSizesBackward0.apply_all(input, *given_pieces(input, split_sizes, dim))


def unsafe_chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    if size := chunk_size(input, chunks, dim):
        return unsafe_split(input, size, dim)
    return unsafe_split_with_sizes(input, [0] * chunks, dim)
