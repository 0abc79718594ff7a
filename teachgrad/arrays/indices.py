"""Reading and adding at arrays of positions."""

from typing import TypeAlias

from teachgrad._errors import user_error
from teachgrad.arrays.backend import Array, xp
from teachgrad.arrays.layout import lay_out_like, restride, strides_of

Key: TypeAlias = tuple[Array | slice, ...]  # for the first dimensions: positions, or all of it

WHOLE = slice(None)


def check_bounds(
    index: Array, size: int, dim: int, kind: type[Exception] = IndexError, from_end: bool = False
) -> None:
    """CuPy would wrap a bad position around. `from_end` allows negative ones."""
    for extreme in (int(index.min()), int(index.max())) if index.size else ():
        if not (-size if from_end else 0) <= extreme < size:
            raise user_error(
                kind, f"index {extreme} is out of bounds for dimension {dim} with size {size}."
            )


def read_at(source: Array, key: Key) -> Array:
    """`source[key]`, with the dimensions that were taken whole in their old order in memory."""
    result = source[key]
    indexed = [dim for dim, part in enumerate(key) if part is not WHOLE]
    adjacent = indexed[-1] - indexed[0] == len(indexed) - 1
    if result.ndim < 2 or result.size == 0:
        return result
    if source.flags.c_contiguous and all(key[dim].flags.c_contiguous for dim in indexed):
        return xp(result).ascontiguousarray(result)
    kept = [stride for dim, stride in enumerate(strides_of(source)) if dim not in indexed]
    start = indexed[0] if adjacent else 0  # where the indices' own dimensions go
    strides = [*kept[:start], *[0] * (result.ndim - len(kept)), *kept[start:]]
    trailing = (..., *[None] * (len(kept) - start))
    operands = [restride(source, result.shape, strides), *(key[dim][trailing] for dim in indexed)]
    return lay_out_like(xp(result).ascontiguousarray(result), operands)


def add_at(target: Array, key: Key, values: Array) -> None:
    """`target[key] += values`, but a position that is named twice gets both values."""
    xp(target).add.at(target, key, values)
