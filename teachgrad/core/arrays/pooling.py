"""Pooling: which positions each pool holds, and the mean or the maximum of each pool."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache, reduce

import numpy as np

from teachgrad.core.arrays.backend import Array, Shape, xp
from teachgrad.core.arrays.devices import constant
from teachgrad.core.arrays.ordering import as_int64
from teachgrad.core.arrays.resampling import Links, Resampling, planes_first, planes_last


@dataclass(frozen=True)
class Pools(Resampling):
    """As a resampling, it is the mean of each pool."""

    def members(self, axis: int, position: int) -> range:
        raise NotImplementedError

    def count(self, axis: int, position: int) -> int:
        return len(self.members(axis, position))

    def links(self, axis: int, position: int) -> Links:
        return [(member, 1) for member in self.members(axis, position)]

    def divisors(self) -> Array:
        return _counts(self)


@dataclass(frozen=True)
class AdaptivePools(Pools):
    """The input cut into equal parts. Two pools share a position that lies on their border."""

    def members(self, axis: int, position: int) -> range:
        old, new = self.input_size[axis], self.output_size[axis]
        return range(position * old // new, math.ceil((position + 1) * old / new))


@dataclass(frozen=True)
class SlidingPools(Pools):
    kernel_size: Shape
    stride: Shape
    padding: Shape
    dilation: Shape
    ceil_mode: bool
    count_include_pad: bool = True
    divisor_override: int | None = None

    def members(self, axis: int, position: int) -> range:
        return self._within(0, axis, position)

    def count(self, axis: int, position: int) -> int:
        if self.divisor_override is not None:
            return self.divisor_override if axis == 0 else 1
        return len(self._within(self.padding[axis] * self.count_include_pad, axis, position))

    def _within(self, margin: int, axis: int, position: int) -> range:
        """What the window covers, up to `margin` beyond the edges."""
        start, step = position * self.stride[axis] - self.padding[axis], self.dilation[axis]
        stop = min(start + self.kernel_size[axis] * step, self.input_size[axis] + margin)
        return range(start if start >= -margin else start % step, stop, step)


@lru_cache(maxsize=256)
def _counts(pools: Pools) -> Array:
    axes = enumerate(pools.output_size)
    counts = [np.array([pools.count(axis, at) for at in range(size)]) for axis, size in axes]
    return reduce(np.multiply.outer, counts)


@lru_cache(maxsize=256)
def _member_table(pools: Pools) -> Array:
    """(member, pool) -> position in the flattened plane. A small pool repeats its last member."""
    table = np.zeros((1, 1), np.intp)
    for axis, size in enumerate(pools.output_size):
        rows = [pools.members(axis, at) for at in range(size)]
        longest = max(map(len, rows), default=1)
        own = np.array([[row[min(i, len(row) - 1)] for row in rows] for i in range(longest)], int)
        joined = table[:, None, :, None] * pools.input_size[axis] + own[None, :, None, :]
        table = joined.reshape(len(table) * longest, table.shape[1] * size)
    return table


def pool_maxima(array: Array, pools: Pools) -> tuple[Array, Array]:
    """Each pool's maximum, and where in its plane that is: the first of equals, or the last NaN."""
    module, table = xp(array), constant(_member_table(pools), array)
    planes = planes_last(array, pools.input_size)
    planes = planes.reshape(math.prod(pools.input_size), planes.shape[-1])
    small = np.min_scalar_type(len(table)).type  # bytes, for the usual pool: much the fastest
    best = planes.take(table[0], 0)
    winner = module.zeros(best.shape, small)
    for member in range(1, len(table)):
        rival = planes.take(table[member], 0)
        wins = (rival > best) | (rival != rival)
        module.maximum(winner, wins * small(member), out=winner)
        module.maximum(best, rival, out=best)
    shape = (*pools.output_size, planes.shape[-1])
    best, winner = (planes_first(each.reshape(shape), array.shape) for each in (best, winner))
    first_of_pool = module.arange(0, table.size, len(table)).reshape(pools.output_size)
    return best, as_int64(table.T.ravel().take(first_of_pool + winner))


def add_into_planes(values: Array, indices: Array, size: Shape) -> Array:
    """Planes of zeros, with each value added at the position that `indices` gives for it."""
    if values.dtype.kind == "V":  # a GPU has no atomic sum of bfloat16
        return add_into_planes(values.astype("float32"), indices, size).astype(values.dtype)
    planes = xp(values).zeros((*values.shape[: -len(size)], *size), values.dtype)
    xp(values).add.at(planes.reshape(-1), _flat(indices, size).ravel(), values.ravel())
    return planes


def put_into_planes(values: Array, indices: Array, size: Shape) -> Array:
    planes = xp(values).zeros((*values.shape[: -len(size)], *size), values.dtype)
    planes.reshape(-1)[_flat(indices, size)] = values
    return planes


def _flat(indices: Array, size: Shape) -> Array:
    """Positions within planes of `size`, as positions in all those planes laid end to end."""
    others = indices.shape[: -len(size)]
    starts = xp(indices).arange(math.prod(others)) * math.prod(size)
    return indices + starts.reshape(*others, *[1] * len(size))
