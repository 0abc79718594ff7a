"""A window that slides over the spatial dimensions, and the copying of what it sees.

These kernels take arrays shaped (channels, *size, batch). With the batch last, even a window of
three elements is copied in long runs, which is several times faster.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

from teachgrad.arrays.backend import Array, Shape, xp
from teachgrad.arrays.layout import restride, strides_of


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


def gather_windows(images: Array, window: Window, stops: Shape) -> Array:
    """(channels, *size, batch) -> (channels, *kernel_size, *stops, batch), known as im2col."""
    canvas, inside = _canvas(images, images.shape[1:-1], window)
    inside[...] = images
    return _through(window, canvas, stops).copy()


def scatter_windows(contents: Array, window: Window, size: Shape) -> Array:
    """The transpose of `gather_windows`: put each window back, adding where they overlap."""
    canvas, inside = _canvas(contents, size, window)
    places = _through(window, canvas, contents.shape[1 + len(size) : -1])
    for offset in itertools.product(*map(range, window.kernel_size)):
        place = places[:, *offset]  # one element of every window: these never overlap
        place += contents[:, *offset]
    return inside


def _canvas(like: Array, size: Shape, window: Window) -> tuple[Array, Array]:
    """Zeros for an image with its padding, and a view of the image's part of them."""
    canvas = xp(like).zeros((like.shape[0], *window.padded(size), like.shape[-1]), like.dtype)
    inside = [slice(p, p + n) for p, n in zip(window.padding, size, strict=True)]
    return canvas, canvas[:, *inside]


def _through(window: Window, canvas: Array, stops: Shape) -> Array:
    """All windows as one view. An element appears once for each window that covers it."""
    channel, *spatial, sample = strides_of(canvas)
    within = [step * d for step, d in zip(spatial, window.dilation, strict=True)]
    between = [step * s for step, s in zip(spatial, window.stride, strict=True)]
    shape = (canvas.shape[0], *window.kernel_size, *stops, canvas.shape[-1])
    return restride(canvas, shape, (channel, *within, *between, sample))
