"""Looking up rows of a table, and reducing each run of them (a bag) to one row."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, Shape, xp
from teachgrad.core.arrays.indices import add_at
from teachgrad.core.engine.op import Op
from teachgrad.core.operators.layers.embedding import EmbeddingDenseBackwardBackward0

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

SUM, MEAN, MAX = range(3)


def _first_largest(rows: Array, bags: Array, counted: Array, count: int) -> Array:
    """For each bag and column, true at the first of its counted rows that has the largest value."""
    module, index = xp(rows), _tensor.wrap(bags)

    def best(scores: Array) -> Array:
        lowest = _tensor.wrap(module.full((count, rows.shape[1]), -math.inf))
        spread = index.unsqueeze(1).expand(scores.shape)
        return lowest.scatter_reduce(0, spread, _tensor.wrap(scores), "amax")._array[bags]

    values = module.where(counted, rows.astype("float64"), -math.inf)
    leading = counted & ((values == best(values)) | module.isnan(values))
    earliness = module.where(leading, -module.arange(len(rows))[:, None], -math.inf)
    return leading & (earliness == best(earliness))


class EmbeddingBagBackward0(Op):
    """Its further results are the bag of each index, and the share that its row has in that bag."""

    results = ("result", "bags", "shares")

    @staticmethod
    def forward(
        weight: Array,
        indices: Array,
        offsets: Array,
        mode: int,
        per_sample_weights: Array | None,
        padding_idx: int,
        scale_grad_by_freq: bool,
    ) -> tuple[Array, Array, Array]:
        module, rows = xp(weight), weight.take(indices, 0)
        bags = module.searchsorted(offsets, module.arange(len(indices)), side="right") - 1
        shares = (indices != padding_idx)[:, None]
        if mode == MAX:
            shares = _first_largest(rows, bags, shares, len(offsets))
        elif mode == MEAN:
            sizes = module.zeros((len(offsets), 1))
            add_at(sizes, (bags,), shares.astype("float64"))
            shares = shares / module.maximum(sizes, 1)[bags]
        shares = shares.astype(weight.dtype)
        if per_sample_weights is not None:
            rows = rows * per_sample_weights[:, None]
        result = module.zeros((len(offsets), weight.shape[1]), weight.dtype)
        add_at(result, (bags,), module.where(shares == 0, 0, rows * shares))
        return result, bags, shares

    def d_weight(
        self,
        grad: Tensor,
        weight_shape: Shape,
        indices: Tensor,
        bags: Tensor,
        shares: Tensor,
        per_sample_weights: Tensor | None,
        padding_idx: int,
        scale_grad_by_freq: bool,
    ) -> Tensor:
        for_rows = grad[bags] * shares
        if per_sample_weights is not None:
            for_rows = for_rows * per_sample_weights.unsqueeze(1)
        op = EmbeddingDenseBackwardBackward0
        return op.apply(for_rows, indices, weight_shape, padding_idx, scale_grad_by_freq)

    def d_per_sample_weights(
        self, grad: Tensor, weight: Tensor, indices: Tensor, bags: Tensor, shares: Tensor
    ) -> Tensor:
        return (grad[bags] * shares * weight[indices]).sum(1)
