"""A window that slides over the spatial dimensions, and the copying of what it sees.

These kernels take arrays shaped (channels, *size, batch). With the batch last, even a window of
three elements is copied in long runs, which is several times faster.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

from teachgrad.core.arrays.backend import Array, Shape, xp
from teachgrad.core.arrays.layout import restride, strides_of


@dataclass(frozen=True)
class Window:
    """Each field has one entry per spatial dimension."""

    kernel_size: Shape
    stride: Shape
    padding: Shape
    dilation: Shape

    @property
    def span(self) -> Shape:
        """From the first element that it covers to the last, with the gaps of dilation."""
        return tuple(
            [(k - 1) * d + 1 for k, d in zip(self.kernel_size, self.dilation, strict=True)]
        )

    def padded(self, size: Shape) -> Shape:
        return tuple([n + 2 * p for n, p in zip(size, self.padding, strict=True)])

    def stops(self, size: Shape) -> Shape:
        """How many positions it takes along each dimension of an image of `size`."""
        each = zip(self.padded(size), self.span, self.stride, strict=True)
        return tuple([(n - span) // stride + 1 for n, span, stride in each])

    def covered(self, stops: Shape) -> Shape:
        """The smallest size that gives so many `stops`."""
        each = zip(stops, self.span, self.stride, self.padding, strict=True)
        return tuple([(n - 1) * stride + span - 2 * p for n, span, stride, p in each])


def batch_last(array: Array) -> Array:
    return array.transpose(*range(1, array.ndim), 0)


def batch_first(array: Array) -> Array:
    return array.transpose(-1, *range(array.ndim - 1))


def windows_of(images: Array, window: Window, stops: Shape) -> Array:
    """(channels, *size, batch) -> (channels, *kernel_size, *stops, batch), known as im2col.

    It is a view of a padded copy. An element appears once for each window that covers it.
    """
    inside, windows = blank_windows(images, images.shape[1:-1], window, stops)
    inside[...] = images
    return windows


def blank_windows(like: Array, size: Shape, window: Window, stops: Shape) -> tuple[Array, Array]:
    """Two views of zeros: as images of `size`, and as their windows, which reach the padding."""
    canvas = xp(like).zeros((like.shape[0], *window.padded(size), like.shape[-1]), like.dtype)
    inside = [slice(p, p + n) for p, n in zip(window.padding, size, strict=True)]
    channel, *spatial, sample = strides_of(canvas)
    within = [step * d for step, d in zip(spatial, window.dilation, strict=True)]
    between = [step * s for step, s in zip(spatial, window.stride, strict=True)]
    shape = (canvas.shape[0], *window.kernel_size, *stops, canvas.shape[-1])
    return canvas[:, *inside], restride(canvas, shape, (channel, *within, *between, sample))


def add_to_windows(windows: Array, contents: Array, window: Window) -> None:
    """`windows += contents`, done so that overlapping windows add up. It is known as col2im."""
    for offset in itertools.product(*map(range, window.kernel_size)):
        place = windows[:, *offset]  # one element of every window: these never overlap
        place += contents[:, *offset]
