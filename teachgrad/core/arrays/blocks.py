"""Running a pointwise kernel of many steps on one cache-sized block at a time."""

from collections.abc import Callable

import numpy as np

from teachgrad.core.arrays.backend import Array

BLOCK = 1 << 15  # elements: a handful of temporaries of this size fit in a core's own cache


def in_blocks(kernel: Callable[..., Array], *arrays: Array) -> Array:
    """`kernel(*arrays)`, for arrays of one type. It is several times faster if they are large."""
    first = arrays[0]
    if not (isinstance(first, np.ndarray) and first.size > BLOCK):
        return kernel(*arrays)
    if not all(each.shape == first.shape and each.flags.c_contiguous for each in arrays):
        return kernel(*arrays)
    result = np.empty_like(first)
    target, *sources = [each.reshape(-1) for each in (result, *arrays)]
    for start in range(0, first.size, BLOCK):
        block = slice(start, start + BLOCK)
        target[block] = kernel(*[source[block] for source in sources])
    return result
