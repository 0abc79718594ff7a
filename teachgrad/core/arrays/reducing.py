"""Steps that the reductions share."""

import math

import numpy as np

from teachgrad.core.arrays.backend import Array, Shape, xp


def count_along(shape: Shape, dims: Shape) -> int:
    """How many elements go into each element of the result."""
    return math.prod([shape[dim] for dim in dims])


def drop_dims(reduced: Array, dims: Shape, keepdim: bool) -> Array:
    """Finish a reduction that kept its `dims`. As in PyTorch, the result is contiguous."""
    reduced = xp(reduced).asarray(reduced, order="C")
    return reduced if keepdim else reduced.squeeze(dims)


def widened(array: Array) -> Array:
    """float16 is added up in float32: it cannot count past 2048, and its squares soon overflow."""
    return array.astype("float32") if array.dtype.char == "e" else array


def _along_short_rows(array: Array, dims: Shape) -> bool:
    """NumPy's reductions pay a toll for each row, which on many short rows is most of the cost."""
    is_many = array.size >= 1024 and dims == (array.ndim - 1,) and array.shape[-1] <= 128
    return is_many and isinstance(array, np.ndarray) and array.flags.c_contiguous


def total(array: Array, dims: Shape) -> Array:
    """The sum of floats along `dims`, which are kept."""
    if _along_short_rows(array, dims) and array.itemsize > 2:
        return np.einsum("...i->...", array)[..., None]
    return array.sum(dims, keepdims=True)


def largest(array: Array, dims: Shape) -> Array:
    """The maximum along `dims`, which are kept. Where there is nothing to compare, zero."""
    if _along_short_rows(array, dims):
        columns = array.reshape(-1, array.shape[-1]).T.copy()
        return columns.max(0).reshape(*array.shape[:-1], 1)
    return array.max(dims, keepdims=True) if array.size else array.sum(dims, keepdims=True)
