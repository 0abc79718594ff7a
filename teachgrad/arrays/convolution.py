"""Convolution as one matrix product: features = filters @ windows.

There are three arrays, and each kernel computes one of them from the other two:

    images    (batch, channels, *size)
    filters   (features, channels / groups, *kernel_size)
    features  (batch, features, *stops)
"""

from __future__ import annotations

import math

from teachgrad.arrays.backend import Array, Shape, xp
from teachgrad.arrays.windows import (
    Window,
    batch_first,
    batch_last,
    gather_windows,
    scatter_windows,
)

# Windows repeat each element many times over, so a large batch is done a part at a time.
ELEMENTS_AT_ONCE = 1 << 22


def convolve(images: Array, filters: Array, window: Window, groups: int, stops: Shape) -> Array:
    """The features."""
    features = xp(images).empty((len(images), len(filters), *stops), images.dtype)
    for part in _parts(images.shape, window, stops):
        windows = gather_windows(batch_last(images[part]), window, stops)
        product = _filter_matrices(filters, groups) @ _matrices(windows, groups, len(stops))
        features[part] = batch_first(product.reshape(len(filters), *stops, -1))
    return features


def convolve_transposed(
    features: Array, filters: Array, window: Window, groups: int, size: Shape
) -> Array:
    """The images: each feature paints its filter onto the window that it stands for."""
    channels, stops = filters.shape[1] * groups, features.shape[2:]
    images = xp(features).empty((len(features), channels, *size), features.dtype)
    for part in _parts(images.shape, window, stops):
        amounts = _matrices(batch_last(features[part]), groups, len(stops))
        product = _filter_matrices(filters, groups).swapaxes(1, 2) @ amounts
        windows = product.reshape(channels, *window.kernel_size, *stops, -1)
        images[part] = batch_first(scatter_windows(windows, window, size))
    return images


def correlate(images: Array, features: Array, window: Window, groups: int) -> Array:
    """The filters: the sum of all windows, each weighted by its feature."""
    stops = features.shape[2:]
    shape = (features.shape[1], images.shape[1] // groups, *window.kernel_size)
    filters = xp(images).zeros(shape, images.dtype)
    for part in _parts(images.shape, window, stops):
        windows = gather_windows(batch_last(images[part]), window, stops)
        amounts = _matrices(batch_last(features[part]), groups, len(stops))
        filters += (amounts @ _matrices(windows, groups, len(stops)).swapaxes(1, 2)).reshape(shape)
    return filters


def _parts(images_shape: Shape, window: Window, stops: Shape) -> list[slice]:
    batch, channels = images_shape[:2]
    per_sample = channels * math.prod(window.kernel_size) * math.prod(stops)
    step = max(ELEMENTS_AT_ONCE // max(per_sample, 1), 1)
    return [slice(start, start + step) for start in range(0, batch, step)]


def _filter_matrices(filters: Array, groups: int) -> Array:
    """One matrix per group, with a row for each of its filters."""
    return filters.reshape(groups, len(filters) // groups, -1)


def _matrices(array: Array, groups: int, dims: int) -> Array:
    """One matrix per group, with a column for each stop of each sample."""
    return array.reshape(groups, -1, math.prod(array.shape[-dims - 1 :]))
