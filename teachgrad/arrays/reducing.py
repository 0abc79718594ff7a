"""Steps that the reductions share."""

import math

from teachgrad.arrays.backend import Array, Shape, xp


def count_along(shape: Shape, dims: Shape) -> int:
    """How many elements go into each element of the result."""
    return math.prod([shape[dim] for dim in dims])


def drop_dims(reduced: Array, dims: Shape, keepdim: bool) -> Array:
    """Finish a reduction that kept its `dims`. As in PyTorch, the result is contiguous."""
    reduced = xp(reduced).asarray(reduced, order="C")
    return reduced if keepdim else reduced.squeeze(dims)


def widened(array: Array) -> Array:
    """float16 is added up in float32: on its own it cannot count past 2048."""
    return array.astype("float32") if array.dtype.char == "e" else array


def largest(array: Array, dims: Shape) -> Array:
    """The maximum along `dims`, which are kept. Where there is nothing to compare, zero."""
    return array.max(dims, keepdims=True) if array.size else array.sum(dims, keepdims=True)
