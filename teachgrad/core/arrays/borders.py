"""Ways to continue an array beyond its edges. A negative amount of padding cuts the edge off."""

from __future__ import annotations

from dataclasses import dataclass

from teachgrad.core.arrays.backend import Array, Number, Shape, xp
from teachgrad.core.arrays.resampling import Links, Resampling


def margins(pad: Shape) -> list[tuple[int, int]]:
    """(before, after) for each padded dimension in order. `pad` itself starts with the last."""
    return list(zip(pad[::2], pad[1::2], strict=True))[::-1]


def padded_size(shape: Shape, pad: Shape) -> Shape:
    """The new sizes of the dimensions that `pad` is about."""
    sizes = zip(shape[len(shape) - len(pad) // 2 :], margins(pad), strict=True)
    return tuple([before + size + after for size, (before, after) in sizes])


def _without(array: Array, pad: Shape) -> Array:
    """A view that leaves out the positive amounts of `pad`."""
    sizes = zip(array.shape[array.ndim - len(pad) // 2 :], margins(pad), strict=True)
    return array[..., *[slice(max(a, 0), size - max(b, 0)) for size, (a, b) in sizes]]


def pad_with_constant(array: Array, pad: Shape, value: Number) -> Array:
    shape = array.shape[: array.ndim - len(pad) // 2] + padded_size(array.shape, pad)
    result = xp(array).full(shape, value, array.dtype)
    _without(result, pad)[...] = _without(array, tuple([-amount for amount in pad]))
    return result


@dataclass(frozen=True)
class Replication(Resampling):
    """a a | a b c | c c"""

    padding: Shape

    def links(self, axis: int, position: int) -> Links:
        before, _ = margins(self.padding)[axis]
        return [(self.source(position - before, self.input_size[axis] - 1), 1)]

    def source(self, position: int, last: int) -> int:
        return min(max(position, 0), last)


class Reflection(Replication):
    """c b | a b c | b a"""

    def source(self, position: int, last: int) -> int:
        return last - abs(last - abs(position))
