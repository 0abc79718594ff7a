"""Reading an image at arbitrary places, which a grid gives from -1 to 1 along each side."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, Shape
from teachgrad.core.engine.op import Op
from teachgrad.core.operators.copies.joining import stack
from teachgrad.core.operators.creation.patterns import linspace

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

BILINEAR, NEAREST, BICUBIC = range(3)
ZEROS, BORDER, REFLECTION = range(3)


class Tap(NamedTuple):
    """Along one side, a pixel that contributes to each sample."""

    position: Tensor
    weight: Any  # a tensor or a number
    slope: Any  # of the weight, with respect to the grid


def _bring_inside(x: Tensor, size: int, padding: int, align_corners: bool) -> tuple[Tensor, Any]:
    """Where positions end up under the padding, and the slope of that: 1, -1 or 0."""
    if padding == ZEROS:
        return x, 1
    slope: Any = 1
    edge, span = (0, size - 1) if align_corners else (-0.5, size)
    if padding == REFLECTION and span:
        phase = (x - edge) % (2 * span)  # there and back
        x, slope = edge + span - (phase - span).abs(), (span - phase).sign()
    return x.clamp(0, size - 1).nan_to_num(), slope * ((x > 0) & (x < size - 1)).to(x.dtype)


def _cubic(distance: Tensor, is_near: bool) -> tuple[Tensor, Tensor]:
    """Keys's cubic kernel with a = -0.75, and its derivative."""
    a, b, c, d = (1.25, -2.25, 0.0, 1.0) if is_near else (-0.75, 3.75, -6.0, 3.0)
    value = ((a * distance + b) * distance + c) * distance + d
    return value, (3 * a * distance + 2 * b) * distance + c


def _taps(place: Tensor, size: int, mode: int, padding: int, align_corners: bool) -> list[Tap]:
    scale = (size - 1 if align_corners else size) / 2
    x = (place + 1) * scale - (0 if align_corners else 0.5)
    if mode == BICUBIC:
        taps = []
        for step in -1, 0, 1, 2:
            position, side = x.floor() + step, 1 if step <= 0 else -1
            weight, slope = _cubic((x - position) * side, step in (0, 1))
            position, _ = _bring_inside(position, size, padding, align_corners)
            taps.append(Tap(position, weight, slope * side * scale))
        return taps
    x, slope = _bring_inside(x, size, padding, align_corners)
    if mode == NEAREST:
        return [Tap(x.round(), 1, 0)]
    left = x.floor()
    return [Tap(left, left + 1 - x, -slope * scale), Tap(left + 1, x - left, slope * scale)]


def _corners(
    shape: Shape, grid: Tensor, *settings: Any
) -> Iterator[tuple[Tensor, Tensor, Sequence[Tap]]]:
    """For each pixel around the samples: its flat index, whether it is outside, and its taps."""
    batch, channels, *sizes = shape
    places = grid.flatten(1, -2).unsqueeze(1).unbind(-1)[::-1]  # a grid lists the last side first
    sides = [_taps(place, size, *settings) for place, size in zip(places, sizes, strict=True)]
    for taps in itertools.product(*sides):
        index: Any = 0
        outside: Any = False
        for tap, size in zip(taps, sizes, strict=True):
            index = index * size + tap.position.nan_to_num().clamp(0, size - 1).long()
            outside = outside | ~((tap.position >= 0) & (tap.position < size))  # or NaN
        yield index.expand(batch, channels, -1), outside, taps


class GridSampler2DBackward0(Op):
    """Each sample is a weighted sum of the pixels around it."""

    differentiable = ("input", "grid")
    pytorch_names = {}  # noqa: RUF012

    @staticmethod
    def forward(
        input: Array, grid: Array, interpolation_mode: int, padding_mode: int, align_corners: bool
    ) -> Array:
        # On untracked tensors, so that the formula below can share `_corners`.
        pixels, settings = (
            _tensor.wrap(input).flatten(2),
            (interpolation_mode, padding_mode, align_corners),
        )
        total: Any = 0
        for index, outside, taps in _corners(input.shape, _tensor.wrap(grid), *settings):
            weight = math.prod(tap.weight for tap in taps)
            total = total + pixels.gather(2, index).masked_fill(outside, 0) * weight
        return total.contiguous()._array.reshape(*input.shape[:2], *grid.shape[1:-1])

    def d_all(
        self,
        grad: Tensor,
        input: Tensor,
        grid: Tensor,
        interpolation_mode: int,
        padding_mode: int,
        align_corners: bool,
    ) -> tuple[Tensor, Tensor]:
        pixels, settings = input.flatten(2), (interpolation_mode, padding_mode, align_corners)
        for_pixels = pixels.new_zeros(pixels.shape)
        for_sides: list[Any] = [0] * grid.shape[-1]
        for index, outside, taps in _corners(input.shape, grid, *settings):
            arriving, weights = (
                grad.flatten(2).masked_fill(outside, 0),
                [tap.weight for tap in taps],
            )
            for_pixels = for_pixels.scatter_add(2, index, arriving * math.prod(weights))
            for_weight = (arriving * pixels.gather(2, index)).sum(1, keepdim=True)
            for side, tap in enumerate(taps):  # the product rule
                others = math.prod(weights[:side] + weights[side + 1 :])
                for_sides[side] = for_sides[side] + for_weight * tap.slope * others
        return for_pixels.reshape(input.shape), stack(for_sides[::-1], -1).reshape(grid.shape)


class GridSampler3DBackward0(GridSampler2DBackward0):
    pass


def _pixel_places(like: Tensor, size: Shape, align_corners: bool) -> Tensor:
    """A row (x, y, 1) or (x, y, z, 1) for each pixel."""
    sides, columns = size[2:], []
    for side, count in enumerate(sides):
        reach = 0 if count == 1 else 1 if align_corners else (count - 1) / count
        places = linspace(-reach, reach, count, dtype=like.dtype, device=like.device)
        columns.append(places.view(-1, *[1] * (len(sides) - side - 1)).expand(sides))
    return stack([*columns[::-1], like.new_ones(sides)], -1).flatten(0, -2)


class AffineGridGeneratorBackward0(Op):
    @staticmethod
    def forward(theta: Array, size: Shape, align_corners: bool) -> Array:
        places = _pixel_places(_tensor.wrap(theta), size, align_corners)._array
        grid = (places @ theta.swapaxes(1, 2)).astype(theta.dtype, copy=False)
        return grid.reshape(size[0], *size[2:], theta.shape[1])

    def d_theta(self, grad: Tensor, size: Shape, align_corners: bool) -> Tensor:
        return grad.flatten(1, -2).transpose(1, 2).matmul(_pixel_places(grad, size, align_corners))
