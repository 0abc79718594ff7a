"""`x[key]` and `x[key] = value`. Brackets have no node of their own.

    x[0, 1:, None, rows]  is  x.select(0, 0), sliced, unsqueezed, and then indexed with `rows`

Integers, slices and None give a view. Tensors and lists are collected and applied last, and copy.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from itertools import dropwhile
from typing import TYPE_CHECKING, Any

import numpy as np

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, Shape, dtypes, quietly
from teachgrad.core.arrays.batched import BatchedArray
from teachgrad.core.arrays.devices import moved
from teachgrad.core.arrays.shapes import as_int, can_expand
from teachgrad.core.errors import user_error, warn
from teachgrad.core.operators.creation.factories import tensor
from teachgrad.core.operators.indexing.advanced import index, index_put_
from teachgrad.core.operators.views.reshaping import AliasBackward0
from teachgrad.core.operators.views.slicing import SliceBackward0, select

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor


def get_item(input: Tensor, key: Any) -> Tensor:
    if type(key) is int and input.ndim:
        return select(input, 0, key)
    if type(key) is slice and input.ndim:  # alone, even `:` leaves a node
        return SliceBackward0.apply(input, 0, *_bounds(key))
    view, indices = _apply_views(input, key)
    if indices:
        return index(view, indices)
    return AliasBackward0.apply(input) if view is input else view


def set_item(input: Tensor, key: Any, value: Any) -> None:
    if not isinstance(value, _tensor.Tensor):
        value = number_like(input, value)
    if key is False:
        return
    view, indices = _apply_views(input, None if key is True else key)
    if indices:
        shape = _without_leading_ones(value.shape)
        index_put_(view, indices, value if shape == value.shape else value.view(shape))
    elif value.shape == view.shape:
        view.copy_(value)
    elif value.ndim == 0:
        view.fill_(value)
    else:
        view.copy_(_stretched(value.view(_without_leading_ones(value.shape)), view.shape))


def delete_item(input: Tensor, key: Any) -> None:
    raise user_error(
        TypeError, "Tensor does not support deleting items.", fix="index the ones to keep."
    )


def number_like(input: Tensor, number: Any) -> Tensor:
    """`number` as a 0-d tensor that can be written into `input`."""
    if isinstance(number, int | float | complex | np.integer):
        array = np.asarray(number)
        if array.dtype.kind in "biuf" + input._array.dtype.kind and _fits(
            number.real, input._array
        ):
            return _tensor.wrap(moved(quietly(array.astype, input._array.dtype), input.device))
        raise user_error(
            RuntimeError, f"value cannot be converted to {input.dtype} without overflow: {number}."
        )
    raise user_error(
        TypeError,
        f"can't assign a {type(number).__name__} to a torch.{input.dtype.legacy_name}Tensor.",
        fix="make it a tensor first, with `torch.tensor(value)`.",
    )


def _fits(number: float | np.integer, array: Array) -> bool:
    if array.dtype.kind not in "iu":
        return True
    limits = np.iinfo(array.dtype)
    return bool((limits.min or -limits.max) <= number <= limits.max)  # unsigned types wrap around


def _without_leading_ones(shape: Shape) -> Shape:
    return tuple(dropwhile(lambda size: size == 1, shape))


def _stretched(value: Tensor, shape: Shape) -> Tensor:
    if not can_expand(value.shape, shape):
        raise user_error(
            RuntimeError,
            f"The expanded size of the tensor must match the existing size: a value of shape "
            f"{list(value.shape)} cannot be written to a place of shape {list(shape)}.",
        )
    return value if value.shape == shape else value.expand(shape)


def _apply_views(input: Tensor, key: Any) -> tuple[Tensor, list[Tensor | None]]:
    """The view that `key` describes, and the index tensors that remain to be applied to it."""
    parts = [_parse(part, input) for part in _as_tuple(key)]
    unnamed = input.ndim - sum(map(_dims_named_by, parts))
    if unnamed < 0:
        raise user_error(
            IndexError,
            f"too many indices for tensor of dimension {input.ndim}.",
            fix="" if input.ndim else "this is an invalid index of a 0-dim tensor: use `.item()`.",
        )
    indices: list[Tensor | None] = []
    dim = covered = 0  # the dimension that comes next, and the first that `indices` leaves out
    for part in parts:
        if type(part) is int:
            input = select(input, dim, part)
        elif type(part) is slice:
            start, end, step = _bounds(part)
            if start or step > 1 or end < input._array.shape[dim]:
                input = SliceBackward0.apply(input, dim, start, end, step)
            dim += 1
        elif part is ...:
            dim, unnamed = dim + unnamed, 0
        elif part is None:
            input, dim = input.unsqueeze(dim), dim + 1
        else:
            if type(part) is bool:  # a new dimension, which is kept or emptied
                input = input.unsqueeze(dim)
                part = input.new_zeros(int(part), dtype=dtypes.int64)
            indices += [*[None] * (dim - covered), part]
            dim = covered = dim + _dims_named_by(part)
    return input, indices


def _as_tuple(key: Any) -> tuple[Any, ...]:
    if isinstance(key, tuple):
        return key
    # Like PyTorch, and unlike today's NumPy, read x[[rows, columns]] as x[rows, columns].
    if isinstance(key, list) and len(key) < 32 and any(map(_is_nested, key)):
        warn("Using a non-tuple sequence for multidimensional indexing is deprecated.")
        return tuple(key)
    return (key,)


def _is_nested(part: Any) -> bool:
    if part is None or part is ... or isinstance(part, Sequence | slice | _tensor.Tensor):
        return True
    return bool(getattr(part, "ndim", 0))


def _parse(part: Any, input: Tensor) -> Any:
    """One part of a key as an int, a bool, a slice, None, `...` or a tensor with dimensions."""
    if part is None or part is ... or type(part) in (int, slice, bool):
        return part
    if not isinstance(part, _tensor.Tensor):
        part = _as_index_tensor(part, input)
    if part.ndim or part._array.dtype.kind not in "biu":
        return part
    if type(part._array) is BatchedArray and not _is_mask(part):  # another number in each example
        return part
    return bool(part) if _is_mask(part) else int(part)


def _as_index_tensor(part: Any, input: Tensor) -> Tensor:
    if isinstance(part, list | tuple | range):
        made = tensor(part, device=input.device)
        return made if _is_mask(made) else made.to(int)
    if isinstance(part, np.ndarray | np.integer | np.bool_):
        return tensor(part, dtype=bool if part.dtype.kind == "b" else int, device=input.device)
    raise user_error(
        IndexError,
        "only integers, slices (`:`), ellipsis (`...`), None and long or bool tensors are valid "
        f"indices (got {type(part).__name__}).",
    )


def _is_mask(part: Tensor) -> bool:
    return part._array.dtype.char in "?B"  # NumPy's letters for bool and uint8


def _dims_named_by(part: Any) -> int:
    if isinstance(part, _tensor.Tensor):
        return part.ndim if _is_mask(part) else 1
    return int(type(part) in (int, slice))


def _bounds(part: slice) -> tuple[int, int, int]:
    start = 0 if part.start is None else as_int(part.start, "slice start")
    end = sys.maxsize if part.stop is None else as_int(part.stop, "slice end")
    step = 1 if part.step is None else as_int(part.step, "slice step")
    if step < 1:
        raise user_error(
            ValueError, "step must be greater than zero.", fix="reverse a tensor with `flip`."
        )
    return start, end, step
