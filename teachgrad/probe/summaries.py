"""Describing a value on the spot. No code of the user's runs, and no view is given a new node."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from teachgrad._tensor import Tensor
from teachgrad.arrays import Array, quietly, xp
from teachgrad.arrays.layout import owner_of
from teachgrad.probe.identities import Identities
from teachgrad.recording.settings import Settings
from teachgrad.recording.values import Group, Number, Stats, TensorValue, Value, to_number

MAX_ITEMS = 32
MAX_DEPTH = 3
MAX_TEXT = 80


class Summaries:
    def __init__(self, ids: Identities, settings: Settings) -> None:
        self._id_of = ids.of
        self._detail = settings.values
        self._max_elements = settings.max_elements if settings.values == "elements" else -1
        self._type_names: dict[Any, str] = {}  # asking NumPy each time is slow

    def outline(self, tensor: Tensor) -> TensorValue:
        """All but the numbers."""
        array, node, id_of = tensor._array, tensor._grad_fn, self._id_of
        if (type_name := self._type_names.get(array.dtype)) is None:
            type_name = self._type_names[array.dtype] = array.dtype.name
        return TensorValue(
            id_of(tensor),
            id_of(array if array.base is None else owner_of(array)),
            array.shape,
            type_name,
            str(tensor.device),
            tensor._version_counter.count,
            tensor.requires_grad,
            0 if node is None else id_of(node),
            tensor._output_nr,
        )

    def tensor(self, tensor: Tensor) -> TensorValue:
        value, array = self.outline(tensor), tensor._array
        if array.size <= self._max_elements:
            value.elements = _elements_of(array)
        elif self._detail != "shapes" and array.size:
            value.stats = quietly(_stats_of, array)
        return value

    def optional(self, tensor: Tensor | None) -> TensorValue | None:
        return None if tensor is None else self.tensor(tensor)

    def each(self, values: Iterable[Any], depth: int = 0) -> list[Value]:
        return [self.of(value, depth) for value in values]

    def keywords(self, kwargs: Mapping[str, Any]) -> dict[str, Value]:
        return {str(name): self.of(value) for name, value in kwargs.items()}

    def of(self, value: Any, depth: int = 0) -> Value:
        if value is None:
            return None
        kind = type(value)  # `isinstance` could run a `__class__` property
        if issubclass(kind, Tensor):
            return self.tensor(value)
        if kind in (bool, float, str) or (kind is int and value.bit_length() < MAX_TEXT):
            return repr(value[:MAX_TEXT] if kind is str else value)
        for base in (tuple, list, dict):
            if issubclass(kind, base) and depth < MAX_DEPTH:
                return self._group(base, value, depth + 1)
        return f"<{kind.__name__}>"

    def _group(self, base: Any, value: Any, depth: int) -> Group:
        more = max(0, base.__len__(value) - MAX_ITEMS)
        first = list(islice(base.__iter__(value), MAX_ITEMS))
        if base is not dict:
            return Group(base.__name__, self.each(first, depth), more=more)
        keys = [key if type(key) is str else _text(self.of(key, MAX_DEPTH)) for key in first]
        return Group("dict", self.each(islice(dict.values(value), MAX_ITEMS), depth), keys, more)


def _text(key: Value) -> str:
    return key if isinstance(key, str) else "…"


def _elements_of(array: Array) -> list[Number]:
    elements: list[Any] = array.ravel().tolist()
    return elements if math.isfinite(sum(elements)) else [to_number(each) for each in elements]


def _stats_of(array: Array) -> Stats:
    """Computed where the array is, so that only a few numbers are copied from a device."""
    np = xp(array)
    flat = array.ravel("K")
    if flat.dtype.kind != "f" or flat.itemsize < 4:
        flat = flat.astype("float64")
    low, high, squares = np.stack([flat.min(), flat.max(), flat.dot(flat)]).tolist()
    if math.isfinite(squares):
        return Stats(low, high, math.sqrt(squares))
    finite = flat[np.isfinite(flat)].astype("float64")
    nans = int(np.isnan(flat).sum())
    infinities = flat.size - finite.size - nans
    if not finite.size:
        return Stats("nan", "nan", "nan", nans, infinities)
    norm = to_number(math.sqrt(float(finite.dot(finite))))
    return Stats(float(finite.min()), float(finite.max()), norm, nans, infinities)
