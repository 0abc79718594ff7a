"""Interpolation along one axis: where a new pixel lies among the old ones, and how they blend."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from teachgrad.core.arrays.resampling import Links, Resampling


@dataclass(frozen=True)
class Interpolation(Resampling):
    mode: str
    align_corners: bool
    scale_factors: tuple[float, ...] | None  # these count even where the size had to be rounded

    def step(self, axis: int) -> float:
        """The distance between two new pixels, measured in old ones."""
        old, new = self.input_size[axis], self.output_size[axis]
        if self.align_corners:
            return (old - 1) / (new - 1) if new > 1 else 0.0
        return 1 / self.scale_factors[axis] if self.scale_factors else old / new


class Nearest(Interpolation):
    def links(self, axis: int, position: int) -> Links:
        if len(self.input_size) == 2 and self.input_size[axis] == self.output_size[axis]:
            return [(position, 1)]  # for images alone, PyTorch then ignores the scale factor
        point = position + 0.5 * (self.mode == "nearest-exact")
        # In single precision, as PyTorch does it: rounding decides between two neighbours.
        nearest = int(np.float32(point) * np.float32(self.step(axis)))
        return [(min(nearest, self.input_size[axis] - 1), 1)]


class Blended(Interpolation):
    """The two nearest pixels, or for a cubic the four. Beyond the edge, the edge repeats."""

    def links(self, axis: int, position: int) -> Links:
        step, last = self.step(axis), self.input_size[axis] - 1
        point = position * step if self.align_corners else (position + 0.5) * step - 0.5
        if self.mode == "bicubic":
            around = range(math.floor(point) - 1, math.floor(point) + 3)
            return [(min(max(at, 0), last), _cubic(at - point, -0.75)) for at in around]
        if self.input_size[axis] == self.output_size[axis]:
            return [(position, 1)]
        point = min(max(point, 0), last)
        return [(at, _tent(at - point)) for at in sorted({math.floor(point), math.ceil(point)})]


class Antialiased(Interpolation):
    """When shrinking, the filter widens so that every old pixel is counted."""

    def links(self, axis: int, position: int) -> Links:
        if self.input_size[axis] == self.output_size[axis]:
            return [(position, 1)]
        step, is_cubic = self.step(axis), self.mode == "bicubic"
        centre, width = (position + 0.5) * step, max(step, 1)
        reach = width * (2 if is_cubic else 1)
        around = range(
            max(int(centre - reach + 0.5), 0), min(int(centre + reach + 0.5), self.input_size[axis])
        )
        distances = [(at + 0.5 - centre) / width for at in around]
        weights = [_cubic(each, -0.5) if is_cubic else _tent(each) for each in distances]
        total = sum(weights) or 1
        return [(at, weight / total) for at, weight in zip(around, weights, strict=True)]


def _tent(distance: float) -> float:
    return max(1 - abs(distance), 0)


def _cubic(distance: float, slope: float) -> float:
    """Keys's cubic: 1 at distance 0, and 0 at distances 1, where it has `slope`, and 2."""
    x = abs(distance)
    if x < 1:
        return (slope + 2) * x**3 - (slope + 3) * x**2 + 1
    return slope * (x - 1) * (x - 2) ** 2 if x < 2 else 0
