"""Turning a list of examples into one batch."""

import copy
from collections.abc import Iterable, Mapping, MutableMapping, Sequence
from typing import Any

import numpy as np

from teachgrad.core.arrays import dtypes
from teachgrad.core.errors import user_error
from teachgrad.core.functions import stack
from teachgrad.core.operators.creation.factories import as_tensor, tensor
from teachgrad.core.tensor import Tensor


def default_collate(batch: Sequence[Any]) -> Any:
    """Stack tensors and numbers. Containers keep their form: a list of pairs gives a pair."""
    first = batch[0]
    if isinstance(first, Tensor):
        return stack(list(batch))
    if isinstance(first, str | bytes):
        return batch
    if isinstance(first, np.ndarray):
        return stack([as_tensor(array) for array in batch])
    if isinstance(first, float | int | np.number | np.bool_):
        return tensor(batch, dtype=dtypes.float64 if isinstance(first, float) else None)
    if isinstance(first, Mapping):
        return _like(first, (default_collate([each[key] for each in batch]) for key in first))
    if isinstance(first, Sequence):
        if any(len(each) != len(first) for each in batch):
            raise user_error(
                RuntimeError,
                "each element in list of batch should be of equal size.",
                fix="pad the examples, in the dataset or in a `collate_fn` of your own.",
            )
        return _like(first, map(default_collate, zip(*batch, strict=True)))
    raise user_error(
        TypeError,
        "default_collate: batch must contain tensors, numpy arrays, numbers, dicts or lists; found "
        f"{type(first)}.",
        fix="convert it in the dataset's `__getitem__`, or give the loader a `collate_fn`.",
    )


def default_convert(data: Any) -> Any:
    """What a loader without batches does to an example: NumPy's numbers become tensors."""
    if isinstance(data, np.ndarray | np.generic):
        return data if data.dtype.kind in "SUO" else as_tensor(data)
    if isinstance(data, Mapping):
        return _like(data, map(default_convert, data.values()))
    if isinstance(data, Sequence) and not isinstance(data, str | bytes):
        return _like(data, map(default_convert, data))
    return data


def _like(container: Any, contents: Iterable[Any]) -> Any:
    """A container of the same kind with new contents. A plain tuple becomes a list."""
    values, kind = list(contents), type(container)
    if isinstance(container, tuple):
        return kind(*values) if hasattr(container, "_fields") else values
    plain = dict(zip(container, values, strict=True)) if isinstance(container, Mapping) else values
    if isinstance(container, MutableMapping):
        twin = copy.copy(container)
        twin.update(plain)
        return twin
    try:
        return kind(plain)
    except TypeError:  # a `range`, for one, cannot be made from its elements
        return plain
