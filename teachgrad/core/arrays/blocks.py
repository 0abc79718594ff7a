"""Running a pointwise kernel of many steps on one cache-sized block at a time."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from teachgrad.core.arrays.backend import Array

BLOCK = 1 << 15  # elements: a handful of temporaries of this size fit in a core's own cache


def can_go_in_blocks(arguments: Sequence[Any]) -> bool:
    """Whether the arrays among them are NumPy's, contiguous and alike."""
    first = arguments[0]
    return isinstance(first, np.ndarray) and all(
        each.shape == first.shape and each.dtype == first.dtype and each.flags.c_contiguous
        for each in arguments
        if isinstance(each, np.ndarray)
    )


def in_blocks(kernel: Callable[..., Array], *arguments: Any, out: Array | None = None) -> Array:
    """`kernel(*arguments)`. It is several times faster if the arrays among them are large."""
    first = arguments[0]
    if out is None and not (first.size > BLOCK and can_go_in_blocks(arguments)):
        return kernel(*arguments)
    result = np.empty_like(first) if out is None else out
    flat = [each.reshape(-1) if isinstance(each, np.ndarray) else each for each in arguments]
    for start in range(0, first.size, BLOCK):
        block = slice(start, start + BLOCK)
        parts = [each[block] if isinstance(each, np.ndarray) else each for each in flat]
        np.copyto(result.reshape(-1)[block], kernel(*parts), "same_kind")
    return result
