"""Looking up rows of a table. Its gradient adds rows back, and each is the other's derivative."""

from __future__ import annotations

from typing import TYPE_CHECKING

from teachgrad.core.arrays import Array, Shape, xp
from teachgrad.core.arrays.indices import add_at, extremes
from teachgrad.core.arrays.ordering import take
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

NO_PADDING = -1


def check_rows(indices: Array, count: int) -> None:
    for extreme in extremes(indices):
        if not 0 <= extreme < count:
            raise user_error(
                IndexError,
                f"index out of range in self: the embedding has {count} rows, and was asked for "
                f"row {extreme}.",
                fix=f"keep the indices from 0 to {count - 1}, or raise `num_embeddings`.",
            )


class EmbeddingBackward0(Op):
    @staticmethod
    def forward(weight: Array, indices: Array, padding_idx: int, scale_grad_by_freq: bool) -> Array:
        check_rows(indices, len(weight))
        return take(weight, indices, 0)

    def d_weight(
        self,
        grad: Tensor,
        weight_shape: Shape,
        indices: Tensor,
        padding_idx: int,
        scale_grad_by_freq: bool,
    ) -> Tensor:
        op = EmbeddingDenseBackwardBackward0
        return op.apply(grad, indices, weight_shape, padding_idx, scale_grad_by_freq)


class EmbeddingDenseBackwardBackward0(Op):
    @staticmethod
    def forward(
        grad_output: Array, indices: Array, shape: Shape, padding_idx: int, scale_grad_by_freq: bool
    ) -> Array:
        module, rows = xp(grad_output), indices.reshape(-1)
        table = module.zeros(shape, grad_output.dtype)
        add_at(table, (rows,), grad_output.reshape(len(rows), shape[1]))
        if scale_grad_by_freq:
            counts = module.zeros(shape[0], "int64")  # `bincount` would wait for a GPU
            add_at(counts, (rows,), 1)
            table /= module.maximum(counts, 1)[:, None]
        if padding_idx != NO_PADDING:
            table[padding_idx] = 0
        return table

    def d_grad_output(self, grad: Tensor, indices: Tensor, padding_idx: int) -> Tensor:
        """As in PyTorch, this leaves `scale_grad_by_freq` out."""
        rows = EmbeddingBackward0.apply(grad, indices, NO_PADDING, False)
        if padding_idx == NO_PADDING:
            return rows
        return rows.masked_fill((indices == padding_idx).unsqueeze(-1), 0)
