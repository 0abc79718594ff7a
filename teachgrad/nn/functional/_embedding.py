"""From indices to vectors."""

from __future__ import annotations

from teachgrad.core.arrays import dtypes
from teachgrad.core.arrays.indices import extremes
from teachgrad.core.engine.modes import no_grad
from teachgrad.core.errors import unsupported, user_error
from teachgrad.core.operators.arguments import check_tensors
from teachgrad.core.operators.creation.patterns import arange
from teachgrad.core.operators.layers.embedding import NO_PADDING, EmbeddingBackward0, check_rows
from teachgrad.core.tensor import Tensor

__all__ = ["embedding", "one_hot"]


def padding_row(padding_idx: int, rows: int) -> int:
    if not -rows <= padding_idx < rows:
        raise user_error(
            AssertionError,
            f"Padding_idx must be within num_embeddings ({rows}), not {padding_idx}.",
        )
    return padding_idx % rows


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """The rows of `weight` that `input` names. Row `padding_idx` gets no gradient."""
    if sparse:
        raise unsupported("sparse gradients")
    check_tensors("embedding", indices=input, weight=weight)
    if input.dtype not in (dtypes.int64, dtypes.int32):
        raise user_error(
            RuntimeError,
            f"Expected tensor for argument 'indices' to be Long or Int, but got {input.dtype}.",
            fix="pass `input.long()`.",
        )
    if weight.ndim != 2:
        raise user_error(RuntimeError, f"'weight' must be 2-D, not {list(weight.shape)}.")
    padding = NO_PADDING if padding_idx is None else padding_row(padding_idx, len(weight))
    if max_norm is not None:
        _shorten_rows(weight, input, max_norm, norm_type)
    return EmbeddingBackward0.apply(weight, input, padding, scale_grad_by_freq)


def _shorten_rows(weight: Tensor, indices: Tensor, max_norm: float, norm_type: float) -> None:
    """Overwrite those of the named rows that are longer than `max_norm`."""
    check_rows(indices._array, len(weight))
    with no_grad():
        rows = weight[indices]
        norms = rows.norm(norm_type, dim=-1, keepdim=True)
        weight[indices] = rows * (max_norm / (norms + 1e-7)).masked_fill(norms <= max_norm, 1)


def one_hot(tensor: Tensor, num_classes: int = -1) -> Tensor:
    """A new last dimension, with a 1 at each label. By default the highest label is the last."""
    check_tensors("one_hot", input=tensor)
    if tensor.dtype is not dtypes.int64:
        raise user_error(
            RuntimeError,
            f"one_hot is only applicable to index tensor of type LongTensor, not {tensor.dtype}.",
            fix="pass `tensor.long()`.",
        )
    labels = tensor._array
    if labels.size == 0 and num_classes <= 0:
        raise user_error(RuntimeError, "Can not infer total number of classes from empty tensor.")
    if labels.size:
        lowest, highest = extremes(labels)
        num_classes = highest + 1 if num_classes == -1 else num_classes
        if lowest < 0:
            raise user_error(RuntimeError, f"Class values must be non-negative: one is {lowest}.")
        if highest >= num_classes:
            raise user_error(
                RuntimeError,
                f"Class values must be smaller than num_classes ({num_classes}): one is {highest}.",
            )
    return (tensor.unsqueeze(-1) == arange(num_classes, device=tensor.device)).long()
