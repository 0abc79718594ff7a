"""Sorting along a dimension, and running through one in a few parallel steps."""

from collections.abc import Iterator

from teachgrad.core.arrays.backend import Array, xp


def as_int64(positions: Array) -> Array:
    """The positions and counts that NumPy finds have 32 bits in a browser, and PyTorch's 64."""
    return positions.astype("int64", copy=False)


def take(array: Array, positions: Array, dim: int) -> Array:
    """`array.take`, which in a browser refuses positions of 64 bits."""
    return array.take(positions.astype("intp", copy=False), dim)


def sorting_order(input: Array, dim: int, descending: bool = False) -> Array:
    """The indices that sort `input`. Equal elements keep their order, and NaN is the largest."""
    module = xp(input)
    rows = module.atleast_1d(input)
    if not descending:
        return as_int64(module.argsort(rows, dim, kind="stable"))
    # Reversing an ascending sort would reverse the ties too, so they are reversed beforehand.
    backwards = module.argsort(module.flip(rows, dim), dim, kind="stable")
    return rows.shape[dim] - 1 - as_int64(module.flip(backwards, dim))


def row_order(rows: Array) -> Array:
    """The indices that sort `rows` along their first dimension, as words are in a dictionary."""
    module = xp(rows)
    if not rows.size:
        return module.arange(len(rows))
    columns = rows.reshape(len(rows), -1).T
    return module.lexsort(module.ascontiguousarray(columns[::-1]))  # its last key counts most


def doubling_steps(length: int) -> Iterator[int]:
    """1, 2, 4, … below `length`.

    If at each step every element absorbs the one that far before it, each ends up having absorbed
    all that precede it. That takes log(length) whole-array operations in place of a long loop.
    """
    return (1 << power for power in range(max(length - 1, 0).bit_length()))


def running_best(input: Array, dim: int, largest: bool) -> tuple[Array, Array]:
    """The extreme so far along `dim`, and its index. The latest of equals wins, and so does NaN."""
    module = xp(input)
    values = module.moveaxis(module.atleast_1d(input), dim, -1).copy()
    indices = module.broadcast_to(
        module.arange(values.shape[-1], dtype="int64"), values.shape
    ).copy()
    for step in doubling_steps(values.shape[-1]):
        earlier, later = values[..., :-step], values[..., step:]
        stays = (later >= earlier if largest else later <= earlier) | (later != later)
        for array in values, indices:
            array[..., step:] = module.where(stays, array[..., step:], array[..., :-step])
    values, indices = (module.moveaxis(each, -1, dim).copy() for each in (values, indices))
    return values.reshape(input.shape), indices.reshape(input.shape)
