"""Finding where values belong in a sorted sequence."""

from __future__ import annotations

from typing import TYPE_CHECKING

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, xp
from teachgrad.core.arrays.promotion import result_type
from teachgrad.core.arrays.reading import as_array_of
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import unsupported, user_error
from teachgrad.core.operators.arguments import check_tensors
from teachgrad.core.operators.kinds import Operand

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["bucketize", "searchsorted"]


class SearchSorted(Op):
    @staticmethod
    def forward(sequence: Array, values: Array, side: str, index_type: str) -> Array:
        module, common = xp(sequence), result_type(sequence, values)
        sequence, values = (as_array_of(module, each, common) for each in (sequence, values))
        if sequence.ndim == 1:
            return module.searchsorted(sequence, values, side=side).astype(index_type)
        # Each row of values has a sequence of its own: count the entries that come before.
        entries, values = sequence[..., None, :], values[..., None]
        comes_after = entries >= values if side == "left" else entries > values
        return (~comes_after).sum(-1).astype(index_type)


def searchsorted(
    sorted_sequence: Tensor,
    input: Operand,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """The first position at which each value could be inserted, or with `right` the last."""
    check_tensors("searchsorted", sorted_sequence=sorted_sequence)
    if sorter is not None:
        raise unsupported("`sorter` in `searchsorted`")
    if side not in (None, "left", "right") or (right and side == "left"):
        raise user_error(
            RuntimeError, "side can only be 'left' or 'right', and agree with `right`."
        )
    rows = input.shape[:-1] if isinstance(input, _tensor.Tensor) else None
    if sorted_sequence.ndim != 1 and (not rows or rows != sorted_sequence.shape[:-1]):
        raise user_error(
            RuntimeError, "boundaries tensor should be 1 dimension, or have the rows of the input."
        )
    side = side or ("right" if right else "left")
    return SearchSorted.apply(sorted_sequence, input, side, "int32" if out_int32 else "int64")


def bucketize(
    input: Operand, boundaries: Tensor, *, out_int32: bool = False, right: bool = False
) -> Tensor:
    """The number of the interval between `boundaries` that each value falls in."""
    check_tensors("bucketize", boundaries=boundaries)
    if boundaries.ndim != 1:
        raise user_error(RuntimeError, "boundaries tensor must be 1 dimension.")
    return searchsorted(boundaries, input, out_int32=out_int32, right=right)
