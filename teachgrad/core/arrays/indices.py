"""Reading and adding at arrays of positions."""

import math
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from teachgrad.core.arrays.backend import Array, Shape, xp
from teachgrad.core.arrays.batched import data_of
from teachgrad.core.arrays.devices import on_device_of
from teachgrad.core.arrays.layout import lay_out_like, restride, strides_of
from teachgrad.core.arrays.ordering import doubling_steps
from teachgrad.core.arrays.reducing import widened
from teachgrad.core.errors import user_error

Key: TypeAlias = tuple[Array | slice, ...]  # for the first dimensions: positions, or all of it

WHOLE = slice(None)


def is_positions(index: Array) -> bool:
    return bool(index.dtype.kind == "i" and index.itemsize >= 4)


def check_positions(index: Array, kind: type[Exception] = RuntimeError) -> None:
    if not is_positions(index):
        raise user_error(
            kind,
            f"Expected dtype int32/int64 for index, but got {index.dtype}.",
            fix="convert the index with `.long()`.",
        )


def extremes(array: Array) -> list[Any]:
    """The least and the greatest element, if there is any. It waits for a GPU, but only once."""
    array = data_of(array)
    if not array.size:
        return []
    if type(array) is np.ndarray:
        return [array.min().item(), array.max().item()]
    both: list[Any] = on_device_of(array, lambda a: xp(a).stack([a.min(), a.max()])).tolist()
    return both


def check_bounds(
    index: Array, size: int, dim: int, kind: type[Exception] = IndexError, from_end: bool = False
) -> None:
    """CuPy would wrap a bad position around. `from_end` allows negative ones."""
    for extreme in extremes(index):
        if not (-size if from_end else 0) <= extreme < size:
            raise user_error(
                kind, f"index {extreme} is out of bounds for dimension {dim} with size {size}."
            )


def elementwise_key(index: Array, dim: int) -> Key:
    """Along `dim` go where `index` says; along the others stay where its element is."""
    key = list(xp(index).ix_(*[xp(index).arange(size) for size in index.shape]))
    key[dim] = index
    return tuple(key)


def read_at(source: Array, key: Key) -> Array:
    """`source[key]`, with the dimensions that were taken whole in their old order in memory."""
    result = source[key]
    indexed = [dim for dim, part in enumerate(key) if part is not WHOLE]
    indices: list[Array] = [key[dim] for dim in indexed]
    adjacent = indexed[-1] - indexed[0] == len(indexed) - 1
    if result.ndim < 2 or result.size == 0:
        return result
    if source.flags.c_contiguous and all(index.flags.c_contiguous for index in indices):
        return xp(result).ascontiguousarray(result)
    kept = [stride for dim, stride in enumerate(strides_of(source)) if dim not in indexed]
    start = indexed[0] if adjacent else 0  # where the indices' own dimensions go
    strides = [*kept[:start], *[0] * (result.ndim - len(kept)), *kept[start:]]
    before, after = (1,) * start, (1,) * (len(kept) - start)
    lined_up = [index.reshape(before + index.shape + after) for index in indices]
    operands = [restride(source, result.shape, strides), *lined_up]
    return lay_out_like(xp(result).ascontiguousarray(result), operands)


def _flat_positions(shape: Shape, key: Key) -> Array:
    """For each element of `array[key]`, its place in the flattened array."""
    module = xp(next(part for part in key if part is not WHOLE))
    if any(part is WHOLE for part in key):
        return module.arange(math.prod(shape)).reshape(shape)[key]
    rows = 0
    for size, part in zip(shape, key, strict=False):
        rows = rows * size + module.asarray(part, "int64") % max(size, 1)
    row = module.arange(math.prod(shape[len(key) :])).reshape(shape[len(key) :])
    return module.asarray(rows)[(..., *[None] * row.ndim)] * row.size + row


def add_at(target: Array, key: Key, values: Array) -> None:
    """`target[key] += values`, but a position that is named twice gets both values."""
    module = xp(target)
    if target.dtype.char in "eE":
        wide = widened(target)
        add_at(wide, key, values)
        target[...] = wide
        return
    if module is not np and target.dtype.kind == "c":  # a GPU has no atomic sum of these
        values = module.asarray(values, target.dtype)
        add_at(target.real, key, values.real)
        add_at(target.imag, key, values.imag)
        return
    if module is not np and target.dtype.kind in "biu" and target.itemsize < 4:
        _combine_at("add", target, key, values)  # a GPU has no atomic sum of these
        return
    if module is np and target.ndim > 1 and target.flags.c_contiguous:
        positions = _flat_positions(target.shape, key)  # `add.at` is fast in one dimension only
        values = np.broadcast_to(values, positions.shape).reshape(-1)
        target, key = target.reshape(-1), (positions.reshape(-1),)
    module.add.at(target, key, values)


def _combine_at(name: str, target: Array, key: Key, values: Array) -> None:
    """Like `add_at`, with the ufunc called `name`.

    CuPy has no `multiply.at`, and its `maximum.at` drops NaN and rounds doubles. So there the
    values are sorted by position, and each absorbs those before it that share its position.
    """
    module, combine = xp(target), getattr(xp(target), name)
    if module is np:
        combine.at(target, key, values)
        return
    flat, positions = target.flatten(), _flat_positions(target.shape, key)
    values = module.broadcast_to(values, positions.shape).reshape(-1)
    order = positions.reshape(-1).argsort()
    positions, values = positions.reshape(-1)[order], values[order]
    for step in doubling_steps(len(positions)):
        later, together = values[step:], positions[step:] == positions[:-step]
        later[...] = module.where(together, combine(values[:-step], later), later)
    last = module.searchsorted(positions, positions, "right") - 1
    flat[positions] = combine(flat[positions], values[last])
    target[...] = flat.reshape(target.shape)


multiply_at, maximum_at, minimum_at = (
    partial(_combine_at, name) for name in ("multiply", "maximum", "minimum")
)
