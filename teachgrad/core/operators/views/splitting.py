"""Cutting one tensor into several views. Their gradients are joined back into one."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

from teachgrad.core.arrays import Array, Shape
from teachgrad.core.arrays.shapes import as_int, as_ints, wrap_dim
from teachgrad.core.engine.node import Grads, filled
from teachgrad.core.engine.views import Restriction
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import along_dims, check_tensors
from teachgrad.core.operators.copies.joining import cat, stack
from teachgrad.core.operators.kinds import View
from teachgrad.core.operators.views.slicing import along

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["chunk", "split", "split_with_sizes", "unbind"]


class Splitting(View):
    """One node with several outputs. An output that was not used gets no gradient."""

    tracked_results = None
    restriction = Restriction.MULTIPLE_VIEWS

    def _or_zeros(self, grads: Grads) -> list[Tensor]:
        specs = [spec for spec in self._specs if spec is not None]
        return [filled(spec, 0) if g is None else g for g, spec in zip(grads, specs, strict=True)]


class UnbindBackward0(Splitting):
    @staticmethod
    def forward(input: Array, dim: int) -> list[Array]:
        return [input[along(dim, index)] for index in range(input.shape[dim])]

    def d_input(self, grads: Grads, dim: int) -> Tensor:
        return stack(self._or_zeros(grads), dim)


@along_dims
def unbind(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    if not input.ndim:
        raise user_error(IndexError, f"Dimension specified as {dim} but tensor has no dimensions.")
    return UnbindBackward0.apply_all(input, wrap_dim(dim, input.ndim))


class SplitWithSizesBackward0(Splitting):
    saves = ("input_shape", "split_sizes")

    @staticmethod
    def forward(input: Array, split_sizes: Shape, dim: int) -> list[Array]:
        bounds = pairwise(accumulate(split_sizes, initial=0))
        return [input[along(dim, slice(start, end))] for start, end in bounds]

    def d_input(self, grads: Grads, dim: int) -> Tensor:
        return cat(self._or_zeros(grads), dim)


class SplitBackward0(SplitWithSizesBackward0):
    """Pieces of one size, but for the last."""

    @property
    def _saved_split_size(self) -> int:
        return int(self._kept_by_name("split_sizes")[0])


def size_to_split(tensor: Tensor, dim: int) -> int:
    check_tensors("split", tensor=tensor)
    if not tensor.ndim:
        raise user_error(RuntimeError, "split and chunk expect at least a 1-dimensional tensor.")
    return tensor.shape[wrap_dim(dim, tensor.ndim)]


def given_pieces(input: Tensor, split_sizes: Sequence[int], dim: int) -> tuple[Shape, int]:
    """The sizes of the pieces and their dimension, both checked."""
    total, sizes = size_to_split(input, dim), as_ints([split_sizes], "split_sizes")
    if sum(sizes) != total or min(sizes, default=0) < 0:
        raise user_error(
            RuntimeError, f"split_sizes must sum exactly to {total}, but are {list(sizes)}."
        )
    return sizes, wrap_dim(dim, input.ndim)


def equal_pieces(input: Tensor, split_size: int, dim: int) -> tuple[Shape, int]:
    total, size = size_to_split(input, dim), as_int(split_size, "split_size")
    if size < (1 if total else 0):
        raise user_error(RuntimeError, f"split_size must be positive, not {size}.")
    sizes = tuple([min(size, total - start) for start in range(0, total, size or 1)])
    return sizes or (0,), wrap_dim(dim, input.ndim)


@along_dims
def split_with_sizes(input: Tensor, split_sizes: Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    return SplitWithSizesBackward0.apply_all(input, *given_pieces(input, split_sizes, dim))


def split(
    tensor: Tensor, split_size_or_sections: int | Sequence[int], dim: int = 0
) -> tuple[Tensor, ...]:
    if isinstance(split_size_or_sections, Sequence):
        return split_with_sizes(tensor, split_size_or_sections, dim)
    return SplitBackward0.apply_all(tensor, *equal_pieces(tensor, split_size_or_sections, dim))


def split_method(
    input: Tensor, split_size: int | Sequence[int], dim: int = 0
) -> tuple[Tensor, ...]:
    """`Tensor.split`, whose argument PyTorch names differently."""
    return split(input, split_size, dim)


def chunk_size(input: Tensor, chunks: int, dim: int) -> int:
    total = size_to_split(input, dim)
    if as_int(chunks, "chunks") < 1:
        raise user_error(RuntimeError, f"chunk expects `chunks` to be greater than 0: {chunks}.")
    return -(-total // chunks)


@along_dims
def chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    return split(input, chunk_size(input, chunks, dim) or [0] * chunks, dim)
