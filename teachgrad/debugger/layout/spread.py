"""Line things up in a given order, without overlap, each as near as it can be to its wish.

Both boxes in a rank and pins on a box are placed this way. Take from each position the widths
of everything before it, and "no overlap" becomes "never decreasing". The closest such sequence,
by weighted least squares, is an isotonic regression, which one pass finds: whenever two
neighbours collide, pool them and move them together.
"""

from collections.abc import Iterable
from math import floor
from typing import NamedTuple


class Wish(NamedTuple):
    """Something `width` cells wide would like to start at `x`, and must start in `low..high`."""

    x: float
    weight: float
    width: int
    low: int
    high: int


def spread(wishes: Iterable[Wish]) -> list[int]:
    """The column where each one starts."""
    offsets = [0]
    pools: list[tuple[int, int, float, float, int, int]] = []
    for x, weight, width, low, high in wishes:
        offset = offsets[-1]
        offsets.append(offset + width)
        size, pull, low, high = 1, (x - offset) * weight, low - offset, high - offset
        shift = clamp(floor(pull / weight + 0.5), low, high)
        while pools and pools[-1][0] > shift:
            _, other_size, other_pull, other_weight, other_low, other_high = pools.pop()
            size, pull, weight = size + other_size, pull + other_pull, weight + other_weight
            low, high = max(low, other_low), min(high, other_high)
            shift = clamp(floor(pull / weight + 0.5), low, high)
        pools.append((shift, size, pull, weight, low, high))
    shifts = [shift for shift, size, *_ in pools for _ in range(size)]
    return [shift + offset for shift, offset in zip(shifts, offsets, strict=False)]


def clamp(x: int, low: int, high: int) -> int:
    return low if x < low else high if x > high else x
