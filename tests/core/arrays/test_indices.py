"""The fast kernels for reading and combining at positions, against the obvious ones."""

import numpy as np
import pytest

from teachgrad.core.arrays.indices import WHOLE, add_at, multiply_at, read_at

ROWS, COLUMNS = np.array([0, 2, 0, -1, 2]), np.array([1, 1, 1, -2, 0])
KEYS = {
    "rows": (ROWS,),
    "a grid of rows": (np.stack([ROWS, ROWS]),),
    "pairs": (ROWS, COLUMNS),
    "broadcast": (ROWS[:, None], COLUMNS),
    "columns": (WHOLE, COLUMNS),
    "apart": (ROWS, WHOLE, COLUMNS),
    "nothing": (ROWS[:0],),
}


@pytest.fixture(params=["C", "F"])
def array(request):
    return np.asarray(np.random.default_rng(0).normal(size=(3, 4, 2)), order=request.param)


@pytest.mark.parametrize("key", KEYS.values(), ids=KEYS)
@pytest.mark.parametrize(("kernel", "obvious"), [(add_at, np.add), (multiply_at, np.multiply)])
def test_combining_counts_a_repeated_position_each_time(array, key, kernel, obvious):
    values, expected = np.random.default_rng(1).normal(size=array[key].shape), array.copy()
    obvious.at(expected, key, values)
    kernel(array, key, values)
    np.testing.assert_allclose(array, expected)


@pytest.mark.parametrize("key", KEYS.values(), ids=KEYS)
def test_reading_copies_what_brackets_find(array, key):
    found = read_at(array, key)
    np.testing.assert_array_equal(found, array[key])
    assert not np.shares_memory(found, array)
