"""NumPy's ways to join and to split. These have no nodes: they call `cat`, or they slice."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays.shapes import as_int, as_ints, wrap_dim
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import along_dims
from teachgrad.core.operators.copies.joining import cat, shapes_to_join, stack
from teachgrad.core.operators.views.dimensions import meshgrid, with_dims
from teachgrad.core.operators.views.slicing import SliceBackward0
from teachgrad.core.operators.views.splitting import size_to_split

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = [
    "cartesian_prod",
    "column_stack",
    "dsplit",
    "dstack",
    "hsplit",
    "hstack",
    "row_stack",
    "tensor_split",
    "vsplit",
    "vstack",
]


def _all_with_dims(name: str, tensors: Sequence[Tensor], count: int) -> list[Tensor]:
    shapes_to_join(name, tensors)
    return [with_dims(each, count) for each in tensors]


def hstack(tensors: Sequence[Tensor]) -> Tensor:
    tensors = _all_with_dims("hstack", tensors, 1)
    return cat(tensors, 0 if tensors[0].ndim == 1 else 1)


def vstack(tensors: Sequence[Tensor]) -> Tensor:
    return cat(_all_with_dims("vstack", tensors, 2), 0)


row_stack = vstack


def dstack(tensors: Sequence[Tensor]) -> Tensor:
    return cat(_all_with_dims("dstack", tensors, 3), 2)


def column_stack(tensors: Sequence[Tensor]) -> Tensor:
    shapes_to_join("column_stack", tensors)
    return cat([each.reshape(each.numel(), 1) if each.ndim < 2 else each for each in tensors], 1)


def cartesian_prod(*tensors: Tensor) -> Tensor:
    if any(each.ndim != 1 for each in tensors):
        raise user_error(RuntimeError, "cartesian_prod(): Expect a 1D vector for each argument.")
    if len(tensors) == 1:
        return tensors[0]
    return stack([grid.flatten() for grid in meshgrid(*tensors, indexing="ij")], 1)


@along_dims
def tensor_split(
    input: Tensor,
    indices_or_sections: int | Sequence[int] | Tensor | None = None,
    dim: int = 0,
    *,
    indices: Sequence[int] | None = None,
    sections: int | None = None,
) -> tuple[Tensor, ...]:
    """Cut before each of the given positions, or into so many pieces of nearly one size."""
    total, dim = size_to_split(input, dim), wrap_dim(dim, input.ndim)
    cuts = next((each for each in (indices_or_sections, indices) if each is not None), sections)
    if isinstance(cuts, _tensor.Tensor):
        cuts = cuts.tolist()
    if isinstance(cuts, Sequence):
        bounds = [0, *as_ints([cuts], "indices"), total]
    elif (count := as_int(cuts, "sections")) > 0:
        size, longer = divmod(total, count)
        bounds = [piece * size + min(piece, longer) for piece in range(count + 1)]
    else:
        raise user_error(RuntimeError, f"number of sections must be larger than 0, not {count}.")
    return tuple([SliceBackward0.apply(input, dim, *each, 1) for each in pairwise(bounds)])


def _split_exactly(input: Tensor, cuts: int | Sequence[int], dim: int) -> tuple[Tensor, ...]:
    if input.ndim <= dim:
        raise user_error(RuntimeError, f"this split requires at least {dim + 1} dimensions.")
    if isinstance(cuts, int) and cuts and input.shape[dim] % cuts:
        raise user_error(
            RuntimeError,
            f"the size of dimension {dim}, {input.shape[dim]}, is not divisible by {cuts}.",
            fix="use `tensor_split`, which allows pieces of different sizes.",
        )
    return tensor_split(input, cuts, dim)


def vsplit(input: Tensor, indices_or_sections: int | Sequence[int]) -> tuple[Tensor, ...]:
    if input.ndim == 1:
        raise user_error(RuntimeError, "vsplit requires at least 2 dimensions.")
    return _split_exactly(input, indices_or_sections, 0)


def hsplit(input: Tensor, indices_or_sections: int | Sequence[int]) -> tuple[Tensor, ...]:
    return _split_exactly(input, indices_or_sections, 1 if input.ndim > 1 else 0)


def dsplit(input: Tensor, indices_or_sections: int | Sequence[int]) -> tuple[Tensor, ...]:
    return _split_exactly(input, indices_or_sections, 2)
