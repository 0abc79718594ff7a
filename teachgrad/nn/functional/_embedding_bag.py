"""From bags of indices to one vector each."""

from __future__ import annotations

from teachgrad.core.arrays import dtypes
from teachgrad.core.arrays.indices import extremes
from teachgrad.core.errors import unsupported, user_error
from teachgrad.core.operators.arguments import check_tensors
from teachgrad.core.operators.creation.distributions import require
from teachgrad.core.operators.creation.patterns import arange
from teachgrad.core.operators.layers.embedding import NO_PADDING
from teachgrad.core.operators.layers.embedding_bag import EmbeddingBagBackward0
from teachgrad.core.tensor import Tensor
from teachgrad.nn.functional._embedding import _shorten_rows

__all__ = ["embedding_bag"]

MODES = "sum", "mean", "max"


def _starts(input: Tensor, offsets: Tensor | None, include_last_offset: bool) -> Tensor:
    """Where each bag starts among the flattened indices."""
    if input.ndim == 2 and offsets is None:
        return arange(len(input), device=input.device) * input.shape[1]
    if input.ndim != 1 or offsets is None or offsets.ndim != 1:
        raise user_error(
            ValueError,
            "embedding_bag takes a 2D input with a bag in each row and offsets=None, or a 1D input "
            "with 1D offsets that say where each bag starts.",
        )
    require(not offsets.is_floating_point(), "Expected 'offsets' to be Long or Int")
    ordered = (offsets[:1] == 0).all() & (offsets.diff() >= 0).all() & (offsets <= len(input)).all()
    require(bool(ordered), "offsets[0] has to be 0, and the offsets must rise within the input")
    starts = offsets[:-1] if include_last_offset else offsets
    require(len(starts) > 0 or len(input) == 0, "the offsets must start at least one bag")
    return starts


def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    """The sum, mean or maximum of each bag's rows. An empty bag gives zeros."""
    if sparse:
        raise unsupported("sparse gradients")
    check_tensors("embedding_bag", input=input, weight=weight)
    if mode not in MODES or weight.ndim != 2 or (mode == "max" and scale_grad_by_freq):
        raise user_error(
            ValueError,
            "embedding_bag needs a 2D weight, and mode has to be one of sum, mean or max. "
            "Max does not go with scale_grad_by_freq.",
        )
    if per_sample_weights is not None:
        if per_sample_weights.shape != input.shape:
            raise user_error(ValueError, "per_sample_weights must have the shape of the input.")
        if mode != "sum":
            raise user_error(NotImplementedError, "per_sample_weights needs mode='sum'.")
        require(per_sample_weights.dtype is weight.dtype, "per_sample_weights needs weight's dtype")
        per_sample_weights = per_sample_weights.flatten()
    require(input.dtype in (dtypes.int64, dtypes.int32), "Expected 'indices' to be Long or Int")
    starts, indices, rows = (
        _starts(input, offsets, include_last_offset),
        input.flatten(),
        len(weight),
    )
    if include_last_offset and offsets is not None:
        require(int(offsets[-1]) == len(indices), "the last offset must be the input's length")
    require(
        all(0 <= each < rows for each in extremes(indices._array)),
        f"an index is out of bounds for an embedding with {rows} rows",
    )
    require(
        -rows <= (padding_idx or 0) < rows, "padding_idx must be within the number of embeddings"
    )
    padding = NO_PADDING if padding_idx is None else padding_idx % rows
    if max_norm is not None:
        _shorten_rows(weight, indices, max_norm, norm_type)
    settings = MODES.index(mode), per_sample_weights, padding, scale_grad_by_freq
    return EmbeddingBagBackward0.apply_all(weight, indices, starts, *settings)[0]
