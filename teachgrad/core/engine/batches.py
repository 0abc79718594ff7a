"""The two ends of `vmap`: hiding a dimension as a batch, and bringing it back.

Each is the other's derivative, so a gradient that flows back into a mapped function is batched too.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from teachgrad.core.arrays import Array, xp
from teachgrad.core.arrays.batched import Level, aligned, batched, data_of, levels_of, open_vmaps
from teachgrad.core.engine.op import Op
from teachgrad.core.engine.versions import counter_of
from teachgrad.core.engine.views import Restriction
from teachgrad.core.errors import unsupported

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor


@contextmanager
def batch_level(size: int, randomness: str = "error") -> Iterator[Level]:
    if not size:
        raise unsupported("vmap over a dimension of size 0")
    outer, level = open_vmaps.levels, Level(size, randomness)
    open_vmaps.levels = (*outer, level)
    try:
        yield level
    finally:
        open_vmaps.levels = outer


class AddBatchDimBackward0(Op):
    handles_batches = is_view = True
    restriction = Restriction.VMAP

    @staticmethod
    def forward(input: Array, dim: int, level: Level) -> Array:
        data, levels = data_of(input), levels_of([input], [level])
        return batched(xp(data).moveaxis(data, len(levels) - 1 + dim, levels.index(level)), levels)

    def d_input(self, grad: Tensor, dim: int, level: Level) -> Tensor:
        return remove_batch_dim(grad, dim, level)


def add_batch_dim(input: Tensor, dim: int, level: Level) -> Tensor:
    return AddBatchDimBackward0.apply(input, dim, level)


class RemoveBatchDimBackward0(Op):
    handles_batches = True

    @staticmethod
    def forward(input: Array, dim: int, level: Level) -> Array:
        levels = levels_of([input], [level])
        data, at = aligned(input, levels), levels.index(level)
        if data.shape[at] != level.size:  # it is the same for every example
            data = xp(data).broadcast_to(
                data, (*data.shape[:at], level.size, *data.shape[at + 1 :])
            )
        others = levels[:at] + levels[at + 1 :]
        return batched(xp(data).moveaxis(data, at, len(others) + dim), others)

    def d_input(self, grad: Tensor, dim: int, level: Level) -> Tensor:
        return add_batch_dim(grad, dim, level)


def remove_batch_dim(input: Tensor, dim: int, level: Level) -> Tensor:
    result = RemoveBatchDimBackward0.apply(input, dim, level)
    result._version_counter = counter_of(input)  # they share memory
    return result
