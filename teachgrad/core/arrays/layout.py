"""How an array's elements lie in memory. As in PyTorch, strides and offsets count elements."""

import weakref
from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import prod
from operator import mul
from typing import NamedTuple

import numpy as np

from teachgrad.core.arrays.backend import Array, Shape, xp
from teachgrad.core.arrays.batched import Levels, batched, data_of, levels_of, sizes_of
from teachgrad.core.arrays.devices import device_of, run_on
from teachgrad.core.arrays.dtypes import dtype_of
from teachgrad.core.arrays.shapes import inverse_order

# CuPy's `as_strided` gives its result no `base`, so that link is kept here, by the result's id.
_bases: dict[int, Array] = {}


class Geometry(NamedTuple):
    """Which elements of a block of memory an array shows."""

    shape: Shape
    strides: Shape
    offset: int

    @property
    def end(self) -> int:
        """One past the last element that is reached."""
        if 0 in self.shape:
            return self.offset
        steps = zip(self.shape, self.strides, strict=True)
        return self.offset + sum((size - 1) * stride for size, stride in steps) + 1

    @property
    def may_overlap(self) -> bool:
        """False only if no two indices can reach the same element."""
        reached = 0
        for stride, size in sorted(zip(self.strides, self.shape, strict=True)):
            if size > 1 and stride <= reached:
                return True
            reached += (size - 1) * stride
        return False


def owner_of(array: Array) -> Array:
    """The array that allocated the memory which `array` shows."""
    owner = array = data_of(array)
    link = array.base
    while link is not None:
        if isinstance(link, type(array)):
            owner = link
        link = getattr(link, "base", None)
    return _bases.get(id(owner), owner)


def address_of(array: Array) -> int:
    array = data_of(array)
    on_host = isinstance(array, np.ndarray)
    return int(array.__array_interface__["data"][0] if on_host else array.data.ptr)


def dense_strides(shape: Shape) -> Shape:
    """The strides of a contiguous array of this shape."""
    return tuple(prod(max(n, 1) for n in shape[dim + 1 :]) for dim in range(len(shape)))


def strides_of(array: Array) -> Shape:
    if array.size == 0:  # NumPy gives an empty array strides of zero
        return dense_strides(array.shape)
    itemsize = array.itemsize
    return tuple([stride // itemsize for stride in array.strides])


def geometry_of(array: Array) -> Geometry:
    offset = (address_of(array) - address_of(owner_of(array))) // array.itemsize
    return Geometry(array.shape, strides_of(array), offset)


def restride(array: Array, shape: Shape, strides: Sequence[int]) -> Array:
    """Other steps through the same memory, starting from the first element of `array`."""
    in_bytes = [stride * array.itemsize for stride in strides]
    if type(array) is np.ndarray and array.base is None and array.size and array.flags.c_contiguous:
        return np.ndarray(
            shape, array.dtype, array, 0, in_bytes
        )  # as below, in a tenth of the time
    view = xp(array).lib.stride_tricks.as_strided(array, shape, in_bytes)
    if view.base is None:
        _bases[id(view)] = owner_of(array)
        weakref.finalize(view, _bases.pop, id(view))
    return view


def memory_of(array: Array) -> Array:
    """All the memory behind `array`, as one row of its element type."""
    owner = owner_of(array)
    length = geometry_of(owner).end
    return restride(owner, (length,), (1,)).view(array.dtype)


def empty_strided(like: Array, shape: Shape, strides: Shape, levels: Levels = ()) -> Array:
    """With the type, the device and the batches of `like`, and any further `levels`."""
    levels, span = levels_of([like], levels), Geometry(shape, strides, 0).end
    sizes, empty = sizes_of(levels), xp(data_of(like)).empty
    memory = run_on(device_of(like), empty, prod(sizes) * span, like.dtype)
    steps = [span * step for step in dense_strides(sizes)]
    return batched(restride(memory, (*sizes, *shape), (*steps, *strides)), levels)


def as_pairs(array: Array) -> Array:
    """The same memory as floats, with a last dimension for the real and the imaginary part."""
    return array[..., None].view(dtype_of(array.dtype).to_real().array_type)


def repeats_elements(array: Array) -> bool:
    """Whether `array` is expanded, so that writing one element would write several."""
    if array.flags.c_contiguous:
        return False
    return any(n > 1 and not step for n, step in zip(array.shape, array.strides, strict=True))


def overlap_partly(one: Array, other: Array) -> bool:
    """Whether two views share some elements but not all. As in PyTorch, views with gaps pass."""
    a, b = geometry_of(one), geometry_of(other)
    dense = all(g.end - g.offset == prod(g.shape) > 0 and not g.may_overlap for g in (a, b))
    if not dense or (a.offset, a.end, a.strides) == (b.offset, b.end, b.strides):
        return False
    return a.offset < b.end and b.offset < a.end


def can_view(array: Array, shape: Shape) -> bool:
    """Whether `array` can take `shape` without a copy: no new dimension may span a gap."""
    if array.flags.c_contiguous:
        return True
    boundaries = set(accumulate(shape, mul))
    dims = [(n, step) for n, step in zip(array.shape, array.strides, strict=True) if n != 1]
    count = 1
    for (size, stride), (inner_size, inner_stride) in pairwise(dims):
        count *= size
        if stride != inner_size * inner_stride and count not in boundaries:
            return False
    return True


def dense_copy(array: Array) -> Array:
    """A copy with no gaps and no repeats, whose dimensions lie in the order of the original's."""
    return lay_out_like(array.copy("K"), [array])


def _stretched_strides(array: Array, shape: Shape) -> list[int]:
    added = len(shape) - array.ndim
    kept = zip(array.strides, array.shape, shape[added:], strict=True)
    return [0] * added + [stride if old == new else 0 for stride, old, new in kept]


def lay_out_like(result: Array, operands: Sequence[Array]) -> Array:
    """Give a pointwise `result` the memory order of the earliest operand that has an opinion.

    NumPy settles a disagreement differently. The order decides whether a later `reshape` is a
    view or a copy, and so which nodes a graph has.
    """
    first = operands[0]
    if result.ndim < 2 or (first.flags.c_contiguous and first.shape == result.shape):
        return result
    steps = [_stretched_strides(operand, result.shape) for operand in operands]

    def is_inside(a: int, b: int) -> bool | None:
        for strides in steps:
            if strides[a] and strides[b] and strides[a] != strides[b]:
                return strides[a] < strides[b]
            if strides[a] and strides[b] and result.shape[a] < result.shape[b]:
                return True  # of two with one stride, the shorter
        return None

    order = list(range(result.ndim))  # outermost first
    for start in reversed(range(result.ndim - 1)):
        moving = start
        for other in range(start + 1, result.ndim):
            inside = is_inside(order[moving], order[other])
            if inside:
                order[moving], order[other], moving = order[other], order[moving], other
            elif inside is not None:
                break
    in_order = xp(result).ascontiguousarray(result.transpose(order))
    return in_order.transpose(inverse_order(order))
