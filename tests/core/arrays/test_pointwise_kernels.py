"""The fast kernels behind activations and running totals, against the obvious versions."""

import math

import numpy as np
import pytest

from teachgrad.core.arrays import gaussian, quietly
from teachgrad.core.arrays.blocks import BLOCK, in_blocks
from teachgrad.core.arrays.masking import choose, zero_unless
from teachgrad.core.arrays.ordering import running_best, sorting_order
from teachgrad.core.arrays.reducing import largest, total


@pytest.mark.parametrize(("dtype", "error"), [("float16", 1e-3), ("float32", 5e-7), ("float64", 0)])
def test_erf_is_as_precise_as_its_type(dtype, error):
    tiny = np.geomspace(1e-4, 1, 200)
    x = np.concatenate([np.linspace(-7, 7, 20001), tiny, [np.inf, -np.inf, np.nan]]).astype(dtype)
    found = gaussian.erf(x)
    assert found.dtype == dtype
    np.testing.assert_allclose(found, [math.erf(each) for each in x.tolist()], rtol=error)


def test_erf_reaches_one_exactly():
    """Otherwise GELU of a large negative number would grow with it."""
    assert gaussian.erf(np.array([-1e30, -5, 5, 1e30], "float32")).tolist() == [-1, -1, 1, 1]


def test_erfinv_undoes_erf():
    x = np.concatenate([np.linspace(-3, 3, 601), np.geomspace(1e-30, 1e-2, 50)])
    np.testing.assert_allclose(quietly(gaussian.erfinv, gaussian.erf(x)), x, rtol=1e-11)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_choosing_by_bits_is_where(dtype):
    rng = np.random.default_rng(0)
    first, second = rng.choice([np.nan, np.inf, -np.inf, -0.0, 1.5], (2, 6, 8)).astype(dtype)
    condition = rng.random((8, 6)) < 0.5
    for found, expected in [
        (choose(condition, first.T, second.T), np.where(condition, first.T, second.T)),
        (zero_unless(condition, first.T), np.where(condition, first.T, 0)),
    ]:
        assert found.tobytes() == expected.tobytes()


@pytest.mark.parametrize("length", [1, 2, 3, 8, 9, 33])
def test_running_best_is_a_loop(length):
    row = np.random.default_rng(length).integers(5, size=length)
    expected = [max(range(end + 1), key=lambda at: (row[at], at)) for end in range(length)]
    values, indices = running_best(row, 0, largest=True)
    assert (values.tolist(), indices.tolist()) == (row[expected].tolist(), expected)


@pytest.mark.parametrize("descending", [False, True])
def test_sorting_keeps_ties_in_order(descending):
    row = np.random.default_rng(0).integers(4, size=50)
    expected = sorted(range(50), key=row.__getitem__, reverse=descending)
    assert sorting_order(row, 0, descending).tolist() == expected


def test_blocks_cover_the_array():
    a, b = np.random.default_rng(0).random((2, 5, BLOCK // 2 + 1))
    np.testing.assert_array_equal(in_blocks(np.subtract, a, b), a - b)
    np.testing.assert_array_equal(in_blocks(np.subtract, a.T, b.T), (a - b).T)


@pytest.mark.parametrize("shape", [(40, 30, 1), (9, 20, 10), (20, 128)])
def test_short_rows_reduce_like_any_others(shape):
    rows = np.random.default_rng(0).random(shape)
    rows.flat[3] = np.nan
    last = (len(shape) - 1,)
    np.testing.assert_array_equal(largest(rows, last), rows.max(last, keepdims=True))
    np.testing.assert_allclose(total(rows, last), rows.sum(last, keepdims=True))
