"""Modules that only hold parameters, so that those are registered."""

from __future__ import annotations

import itertools
import operator
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from teachgrad.core.errors import user_error
from teachgrad.core.tensor import Tensor
from teachgrad.nn.modules._entries import items_of, pairs_of, position_of
from teachgrad.nn.modules.module import Module
from teachgrad.nn.parameter import Buffer, Parameter


def _as_parameter(value: Any) -> Any:
    is_plain = isinstance(value, Tensor) and not isinstance(value, Parameter | Buffer)
    return Parameter(value) if is_plain else value


def _describe(key: object, value: object, kind: str) -> str:
    if not isinstance(value, Tensor):
        return f"  ({key}): Object of type: {type(value).__name__}"
    size = "x".join(map(str, value.shape))
    place = f" ({value.device})" if value.is_cuda else ""
    return f"  ({key}): {type(value).__name__} containing: [{kind} of size {size}{place}]"


class ParameterList(Module):
    """A list whose tensors become registered parameters. It may hold other values too."""

    def __init__(self, values: Iterable[Any] | None = None) -> None:
        super().__init__()
        self._size = 0
        if values is not None:
            self.extend(values)

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return type(self)(list(self)[index])
        return getattr(self, str(position_of(index, len(self))))

    def __setitem__(self, index: int, value: Any) -> None:
        setattr(self, str(position_of(index, len(self))), _as_parameter(value))

    def append(self, value: Any) -> Self:
        self._size += 1
        self[-1] = value
        return self

    def extend(self, values: Iterable[Any]) -> Self:
        for value in list(items_of(values, "ParameterList.extend")):
            self.append(value)
        return self

    def __iadd__(self, values: Iterable[Any]) -> Self:
        return self.extend(values)

    def extra_repr(self) -> str:
        kinds = [str(getattr(value, "dtype", "")) for value in self]
        return "\n".join(map(_describe, itertools.count(), self, kinds))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        raise user_error(RuntimeError, "ParameterList should not be called: it only holds values.")


class ParameterDict(Module):
    """A dict whose tensors become registered parameters. It may hold other values too."""

    def __init__(self, parameters: Any = None) -> None:
        super().__init__()
        self._keys: dict[str, None] = {}
        if parameters is not None:
            self.update(parameters)

    def __getitem__(self, key: str) -> Any:
        return getattr(self, key)

    def __setitem__(self, key: str, value: Any) -> None:
        if not isinstance(key, str):
            raise user_error(TypeError, f"A ParameterDict's key must be a string, not {key!r}.")
        setattr(self, key, _as_parameter(value))
        self._keys[key] = None

    def __delitem__(self, key: str) -> None:
        del self._keys[key]
        delattr(self, key)

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __reversed__(self) -> Iterator[str]:
        return reversed(self._keys)

    def __contains__(self, key: str) -> bool:
        return key in self._keys

    def keys(self) -> Iterable[str]:
        return self._keys.keys()

    def values(self) -> Iterable[Any]:
        return (self[key] for key in self)

    def items(self) -> Iterable[tuple[str, Any]]:
        return ((key, self[key]) for key in self)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self._keys else default

    def setdefault(self, key: str, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    def pop(self, key: str) -> Any:
        found = self[key]
        del self[key]
        return found

    def popitem(self) -> tuple[str, Any]:
        if not self._keys:
            raise user_error(KeyError, "popitem(): this ParameterDict is empty.")
        key = next(reversed(self))
        return key, self.pop(key)

    def clear(self) -> None:
        for key in list(self):
            del self[key]

    def copy(self) -> ParameterDict:
        return ParameterDict(self)

    def fromkeys(self, keys: Iterable[str], default: Any = None) -> ParameterDict:
        return ParameterDict((key, default) for key in keys)

    def update(self, parameters: Any) -> None:
        pairs = list(pairs_of(parameters, "ParameterDict.update"))
        if isinstance(parameters, Mapping) and not isinstance(parameters, OrderedDict):
            pairs.sort(key=operator.itemgetter(0))  # PyTorch's rule, from before dicts kept order
        for key, value in pairs:
            self[key] = value

    def __or__(self, other: Any) -> ParameterDict:
        return self.copy().__ior__(other)

    def __ior__(self, other: Any) -> Self:
        self.update(other)
        return self

    def extra_repr(self) -> str:
        kinds = [value.type() if isinstance(value, Tensor) else "" for value in self.values()]
        return "\n".join(map(_describe, self, self.values(), kinds))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        raise user_error(RuntimeError, "ParameterDict should not be called: it only holds values.")
