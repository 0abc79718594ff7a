"""Steps that the reductions share."""

import operator
from functools import reduce

import numpy as np

from teachgrad.core.arrays.backend import Array, Shape, xp

SHORT = 128  # so many terms can be added one by one in float32 with little loss
SMALL = 1024  # with fewer elements, a call costs more than its arithmetic

_ONES = {letter: np.ones(SHORT, letter) for letter in "fd"}  # float32 and float64


def count_along(shape: Shape, dims: Shape) -> int:
    """How many elements go into each element of the result."""
    count = 1
    for dim in dims:
        count *= shape[dim]
    return count


def reduced_shape(shape: Shape, dims: Shape) -> Shape:
    """The shape of a reduction that keeps its `dims`."""
    return tuple([1 if dim in dims else size for dim, size in enumerate(shape)])


def drop_dims(reduced: Array, dims: Shape, keepdim: bool) -> Array:
    """Finish a reduction that kept its `dims`. As in PyTorch, the result is contiguous."""
    reduced = xp(reduced).asarray(reduced, order="C")
    return reduced if keepdim else reduced.squeeze(dims)


def widened(array: Array) -> Array:
    """Half precision is added up in float32: float16 ("e") stops at 2048, bfloat16 ("E") at 256."""
    return array.astype("float32") if array.dtype.char in "eE" else array


def total(array: Array, dims: Shape, times: Array | None = None) -> Array:
    """The sum of `array`, or of `array * times`, along `dims`, which are kept.

    Every kernel adds up through this function. NumPy's own `sum` often adds one term after the
    other, and a float32 total that has grown large then rounds the next terms away: fifty million
    times 0.9 comes to a third of what it should. So only short runs are added in float32, and
    their totals in float64. The total of float16 is float32.
    """
    factors = [widened(array)] if times is None else [widened(array), widened(times)]
    if type(array) is not np.ndarray or array.dtype.kind in "biuc":  # a GPU adds in pairs: no harm
        return reduce(operator.mul, factors).sum(dims, keepdims=True)
    if not dims:  # `einsum` would give a view
        return reduce(operator.mul, factors).copy()
    if array.size <= SHORT or count_along(array.shape, dims) <= SHORT:
        return _short_total(factors, dims)
    return _long_total(factors, dims).astype(factors[0].dtype, copy=False)


def grand_total(array: Array) -> Array:
    """The sum of all elements, with no dimensions."""
    return total(array, tuple(range(array.ndim))).reshape(())


def _short_total(factors: list[Array], dims: Shape) -> Array:
    first = factors[0]
    if first.size < SMALL:
        return np.add.reduce(reduce(operator.mul, factors), dims, keepdims=True)
    shape = reduced_shape(first.shape, dims)
    if len(factors) == 1 and first.flags.c_contiguous and dims in ((0,), (first.ndim - 1,)):
        ones = _ONES[first.dtype.char][: first.shape[dims[0]]]  # BLAS is thrice as quick as `sum`
        if dims == (0,):
            return (ones @ first.reshape(len(ones), -1)).reshape(shape)
        return (first.reshape(-1, len(ones)) @ ones).reshape(shape)
    axes = list(range(first.ndim))  # `einsum` makes no array for the product
    operands = [part for factor in factors for part in (factor, axes)]
    return np.einsum(*operands, [axis for axis in axes if axis not in dims]).reshape(shape)


def _long_total(factors: list[Array], dims: Shape) -> Array:
    """In float64. Converting is slow, so a large array is first shortened by adding up runs."""
    first = factors[0]
    if first.size < SMALL:
        return np.add.reduce(reduce(operator.mul, factors), dims, np.float64, keepdims=True)
    dim = max(dims, key=lambda each: first.shape[each])
    length, before = first.shape[dim], (slice(None),) * dim
    # Cut `dim` in two, such that NumPy's innermost loop is long and runs over neighbours.
    if first.strides[dim] == first.itemsize:
        run = min(length, SHORT)  # the processor's vector lanes split it further
        split, along = (length // run, run), dim + 1
    else:
        run = min(length, SHORT // 4)
        split, along = (run, length // run), dim
    end, shape = length - length % run, first.shape[:dim] + split + first.shape[dim + 1 :]
    runs = _short_total([each[*before, :end].reshape(shape) for each in factors], (along,))
    sums = np.add.reduce(runs.squeeze(along), dims, np.float64, keepdims=True)
    if end < length:
        sums += _long_total([each[*before, end:] for each in factors], dims)
    return sums


def largest(array: Array, dims: Shape) -> Array:
    """The maximum along `dims`, which are kept. Where there is nothing to compare, zero."""
    is_many_rows = array.size >= SMALL and dims == (array.ndim - 1,)
    if is_many_rows and type(array) is np.ndarray and array.flags.c_contiguous:
        starts = np.arange(0, array.size, array.shape[-1])  # `max` is slow to start on each row
        return np.maximum.reduceat(array.reshape(-1), starts).reshape(*array.shape[:-1], 1)
    return array.max(dims, keepdims=True) if array.size else array.sum(dims, keepdims=True)
