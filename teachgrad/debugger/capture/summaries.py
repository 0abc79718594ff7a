"""Describing any value on the spot, without running code of the user's."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any, Generic, TypeVar

from teachgrad.debugger.capture.settings import Settings
from teachgrad.debugger.trace.values import Group, Number, TensorValue, Value, to_number

MAX_ITEMS = 32
MAX_DEPTH = 3
MAX_TEXT = 80

_GROUPS = (tuple, list, dict)

TensorT = TypeVar("TensorT")


class Describer(ABC, Generic[TensorT]):
    """Each engine adds how to describe its tensors."""

    def __init__(self, tensor_type: type[TensorT], settings: Settings) -> None:
        self._tensor_type = tensor_type
        self._detail = settings.values
        self._max_elements = settings.max_elements if settings.values == "elements" else -1

    @abstractmethod
    def tensor(self, tensor: TensorT) -> TensorValue: ...

    def optional(self, tensor: TensorT | None) -> TensorValue | None:
        return None if tensor is None else self.tensor(tensor)

    def each(self, values: Iterable[Any], depth: int = 0) -> list[Value]:
        return [self.of(value, depth) for value in values]

    def keywords(self, kwargs: Mapping[str, Any]) -> dict[str, Value]:
        return {str(name): self.of(value) for name, value in kwargs.items()}

    def of(self, value: Any, depth: int = 0) -> Value:
        if value is None:
            return None
        kind = type(value)  # `isinstance` could run a `__class__` property
        if issubclass(kind, self._tensor_type):
            return self.tensor(value)
        if kind is tuple and len(value) <= MAX_ITEMS and depth < MAX_DEPTH:  # as most hooks get
            return Group("tuple", self.each(value, depth + 1))
        if kind in (bool, float, str) or (kind is int and value.bit_length() < MAX_TEXT):
            return repr(value[:MAX_TEXT] if kind is str else value)
        if issubclass(kind, _GROUPS) and depth < MAX_DEPTH:
            return self._group(next(b for b in _GROUPS if issubclass(kind, b)), value, depth + 1)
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


def numbers_from(elements: list[Any]) -> list[Number]:
    return elements if math.isfinite(sum(elements)) else [to_number(each) for each in elements]
