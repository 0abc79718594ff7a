"""Convolution as one matrix product: features = filters @ windows.

There are three arrays, and each kernel computes one of them from the other two:

    images    (batch, channels, *size)
    filters   (features, channels / groups, *kernel_size)
    features  (batch, features, *stops)
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from teachgrad.core.arrays.backend import Array, Shape, xp
from teachgrad.core.arrays.windows import (
    Window,
    add_to_windows,
    batch_first,
    batch_last,
    blank_windows,
    windows_of,
)

# Windows repeat each element many times over, so they are copied out a band of rows at a time.
# On a CPU a band should stay in the cache. A GPU needs large ones to be busy.
BAND_ON_CPU, BAND_ON_GPU = 1 << 18, 1 << 26


def convolve(images: Array, filters: Array, window: Window, groups: int, stops: Shape) -> Array:
    """The features."""
    windows = windows_of(batch_last(images), window, stops)
    features = xp(images).empty((len(images), len(filters), *stops), images.dtype)
    for band, rows in _bands(windows, batch_last(features)):
        product = _filter_matrices(filters, groups) @ _matrices(band, groups, len(stops))
        rows[...] = product.reshape(rows.shape)  # reordered while it is still in the cache
    return features


def convolve_transposed(
    features: Array, filters: Array, window: Window, groups: int, size: Shape
) -> Array:
    """The images: each feature paints its filter onto the window that it stands for."""
    stops = features.shape[2:]
    like = xp(features).empty((filters.shape[1] * groups, 0, len(features)), features.dtype)
    images, windows = blank_windows(like, size, window, stops)
    for band, rows in _bands(windows, batch_last(features).copy()):
        amounts = _matrices(rows, groups, len(stops))
        product = _filter_matrices(filters, groups).swapaxes(1, 2) @ amounts
        add_to_windows(band, product.reshape(band.shape), window)
    return batch_first(images).copy()


def correlate(images: Array, features: Array, window: Window, groups: int) -> Array:
    """The filters: the sum of all windows, each weighted by its feature."""
    stops = features.shape[2:]
    windows = windows_of(batch_last(images), window, stops)
    shape = (features.shape[1], images.shape[1] // groups, *window.kernel_size)
    filters = xp(images).zeros(shape, images.dtype)
    for band, rows in _bands(windows, batch_last(features).copy()):
        amounts, seen = (_matrices(each, groups, len(stops)) for each in (rows, band))
        filters += (seen @ amounts.swapaxes(1, 2)).swapaxes(1, 2).reshape(shape)  # the quicker way
    return filters


def _bands(windows: Array, features: Array) -> Iterator[tuple[Array, Array]]:
    """Views of both, cut alike along the first spatial dimension."""
    if not windows.size:
        return
    elements = BAND_ON_CPU if xp(windows) is np else BAND_ON_GPU
    height, before = features.shape[1], (slice(None),) * (features.ndim - 1)
    step = max(elements * height // windows.size, 1)
    for start in range(0, height, step):
        yield windows[*before, start : start + step], features[:, start : start + step]


def _filter_matrices(filters: Array, groups: int) -> Array:
    """One matrix per group, with a row for each of its filters."""
    return filters.reshape(groups, len(filters) // groups, -1)


def _matrices(array: Array, groups: int, dims: int) -> Array:
    """One matrix per group, with a column for each stop of each sample."""
    return array.reshape(groups, -1, math.prod(array.shape[-dims - 1 :]))
