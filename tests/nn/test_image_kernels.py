"""The fast kernels behind the layers, against loops that anyone can check."""

import numpy as np
import pytest

from teachgrad.core.arrays import convolution
from teachgrad.core.arrays.normalization import Grouping, centre
from teachgrad.core.arrays.pooling import SlidingPools, pool_maxima
from teachgrad.core.arrays.resampling import resample, resample_transposed
from teachgrad.core.arrays.windows import Window

WINDOWS = [
    Window((3, 3), (1, 1), (0, 0), (1, 1)),
    Window((2, 3), (2, 1), (1, 1), (2, 1)),
    Window((2, 2), (3, 3), (1, 0), (1, 1)),
]
SIZE = (8, 7)


def random(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def each_window(images, window, fill=0.0):
    margins = [(0, 0), (0, 0), *[(p, p) for p in window.padding]]
    padded = np.pad(images, margins, constant_values=fill)
    for stop in np.ndindex(window.stops(SIZE)):
        sides = zip(stop, window.stride, window.span, window.dilation, strict=True)
        yield stop, padded[..., *[slice(i * s, i * s + span, d) for i, s, span, d in sides]]


@pytest.mark.parametrize("band", [1, 1500, 1 << 20])
@pytest.mark.parametrize("groups", [1, 2])
@pytest.mark.parametrize("window", WINDOWS)
def test_convolution_and_its_two_transposes(window, groups, band, monkeypatch):
    monkeypatch.setattr(convolution, "BAND_ON_CPU", band)
    images, filters = random(3, 4, *SIZE), random(6, 4 // groups, *window.kernel_size)
    features = convolution.convolve(images, filters, window, groups, window.stops(SIZE))
    for stop, seen in each_window(images, window):
        for number, filter in enumerate(filters):
            own = np.split(seen, groups, 1)[number * groups // len(filters)]
            np.testing.assert_allclose(features[:, number, *stop], (own * filter).sum((1, 2, 3)))
    # One number is linear in all three arrays, so each way of summing it up must agree.
    other = random(*features.shape)
    for_images = convolution.convolve_transposed(other, filters, window, groups, SIZE)
    for_filters = convolution.correlate(images, other, window, groups)
    assert np.vdot(for_images, images) == pytest.approx(np.vdot(features, other))
    assert np.vdot(for_filters, filters) == pytest.approx(np.vdot(features, other))


def pools_of(window):
    return SlidingPools(SIZE, window.stops(SIZE), **vars(window), ceil_mode=False)


@pytest.mark.parametrize("window", WINDOWS)
def test_maxima_and_where_they_are(window):
    images = random(2, 3, *SIZE)
    maxima, indices = pool_maxima(images, pools_of(window))
    for stop, seen in each_window(images, window, -np.inf):
        np.testing.assert_array_equal(maxima[..., *stop], seen.max((2, 3)))
    found = np.take_along_axis(images.reshape(2, 3, -1), indices.reshape(2, 3, -1), -1)
    np.testing.assert_array_equal(found.reshape(maxima.shape), maxima)


@pytest.mark.parametrize("window", [WINDOWS[0], WINDOWS[2]])
def test_means_and_their_transpose(window):
    images = random(2, 3, *SIZE)
    means = resample(images, pools_of(window))
    for stop, seen in each_window(images, window):
        np.testing.assert_allclose(means[..., *stop], seen.mean((2, 3)))
    other = random(*means.shape)
    spread = resample_transposed(other, pools_of(window))
    assert np.vdot(spread, images) == pytest.approx(np.vdot(means, other))


@pytest.mark.parametrize("axes", [(0, 2), (2,)])
def test_statistics(axes):
    values = random(4, 3, 5) + 100
    centred, mean, variance = centre(values, Grouping(values.shape, axes, (0,)))
    np.testing.assert_allclose(mean, values.mean(axes, keepdims=True))
    np.testing.assert_allclose(variance, values.var(axes, keepdims=True))
    np.testing.assert_allclose(centred + mean, values)
