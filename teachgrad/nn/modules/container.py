"""Modules that only hold other modules or parameters, so that those are registered."""

from __future__ import annotations

import itertools
import operator
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self, cast, overload

from teachgrad._errors import user_error
from teachgrad._tensor import Tensor
from teachgrad.nn.modules.module import Module
from teachgrad.nn.parameter import Buffer, Parameter

__all__ = ["ModuleDict", "ModuleList", "ParameterDict", "ParameterList", "Sequential"]


def _position(index: int, length: int) -> int:
    """`index` counted from the front."""
    if not -length <= operator.index(index) < length:
        raise user_error(IndexError, f"index {index} is out of range: there are {length} entries.")
    return operator.index(index) % length


def _items_of(entries: object, method: str) -> Iterable[Any]:
    if not isinstance(entries, Iterable) or isinstance(entries, Tensor):
        raise user_error(
            TypeError,
            f"{method} should be called with an iterable, but got {type(entries).__name__}.",
            fix="put the entries in a list, as in `[a, b]`.",
        )
    return entries


def _pairs_of(entries: object, method: str) -> Iterator[tuple[str, Any]]:
    """The (key, value) pairs of a mapping, or of a list of pairs."""
    if isinstance(entries, Mapping | ModuleDict | ParameterDict):
        entries = entries.items()
    for pair in _items_of(entries, method):
        key_and_value = tuple(_items_of(pair, method))
        if len(key_and_value) != 2:
            raise user_error(
                ValueError, f"{method} needs (key, value) pairs, and one has length {len(pair)}."
            )
        yield key_and_value


class _ModuleSequence(Module):
    """The list methods that `Sequential` and `ModuleList` share."""

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[Module]:
        return iter(cast("Iterable[Module]", self._modules.values()))

    def _name_at(self, index: int) -> str:
        return list(self._modules)[_position(index, len(self))]

    @overload
    def __getitem__(self, index: int) -> Module: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> Module:
        if isinstance(index, slice):
            return self._part(index)
        return cast(Module, self._modules[self._name_at(index)])

    def _part(self, span: slice) -> Self:
        raise NotImplementedError

    def __setitem__(self, index: int, module: Module) -> None:
        setattr(self, self._name_at(index), module)

    def __delitem__(self, index: int | slice) -> None:
        names = list(self._modules)[index] if isinstance(index, slice) else [self._name_at(index)]
        for name in names:
            delattr(self, name)
        self._renumber(list(self))

    def _renumber(self, modules: list[Module]) -> None:
        """As in PyTorch, this fires no registration hook."""
        self._modules = {str(number): module for number, module in enumerate(modules)}

    def append(self, module: Module) -> Self:
        self.add_module(str(len(self)), module)
        return self

    def extend(self, modules: Iterable[Module]) -> Self:
        for module in list(_items_of(modules, f"{type(self).__name__}.extend")):
            self.append(module)
        return self

    def _insert(self, index: int, module: Module) -> None:
        modules = list(self)
        modules.insert(index, module)
        self._renumber(modules)

    def pop(self, key: int | slice) -> Module:
        found = self[key]
        del self[key]
        return found


class Sequential(_ModuleSequence):
    """Calls its modules in turn, each on the result of the one before."""

    def __init__(self, *args: Module | OrderedDict[str, Module]) -> None:
        super().__init__()
        if len(args) == 1 and isinstance(args[0], OrderedDict):
            named: Iterable[tuple[object, Any]] = args[0].items()
        else:
            named = enumerate(args)
        for name, module in named:
            self.add_module(str(name), module)

    def forward(self, input: Any) -> Any:
        for module in self:
            input = module(input)
        return input

    def _part(self, span: slice) -> Self:
        return type(self)(OrderedDict(list(zip(self._modules, self, strict=True))[span]))

    def insert(self, index: int, module: Module) -> Self:
        if not isinstance(module, Module):
            raise user_error(AssertionError, f"module should be of type Module, not {module!r}.")
        if not -len(self) <= index <= len(self):
            raise user_error(IndexError, f"Index out of range: {index}, of {len(self)} modules.")
        self._insert(index, module)
        return self

    def __add__(self, other: Sequential) -> Sequential:
        return Sequential(*self).__iadd__(other)

    def __iadd__(self, other: Sequential) -> Self:
        if not isinstance(other, Sequential):
            raise user_error(
                ValueError,
                f"add operator supports only objects of Sequential class, not {type(other)}.",
                fix="use `append` for a single module.",
            )
        return self.extend(other)

    def __mul__(self, times: int) -> Sequential:
        """The same modules several times over: the repeats share their parameters."""
        return Sequential(*self).__imul__(times)

    __rmul__ = __mul__

    def __imul__(self, times: int) -> Self:
        if operator.index(times) <= 0:
            raise user_error(ValueError, f"Non-positive multiplication factor {times}.")
        return self.extend(list(self) * (times - 1))


class ModuleList(_ModuleSequence):
    """A list whose modules are registered. Those in a plain list would never be trained."""

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__()
        if modules is not None:
            self.extend(modules)

    def _part(self, span: slice) -> Self:
        return type(self)(list(self)[span])

    def insert(self, index: int, module: Module) -> None:
        self._insert(index, module)

    def __add__(self, other: Iterable[Module]) -> ModuleList:
        return ModuleList([*self, *other])

    def __iadd__(self, modules: Iterable[Module]) -> Self:
        return self.extend(modules)

    def _repr_entries(self) -> list[str]:
        """A run of modules that print alike is shown once."""
        entries, first = [], 0
        for text, run in itertools.groupby(map(repr, self)):
            count = len(list(run))
            label = f"({first}-{first + count - 1}): {count} x" if count > 1 else f"({first}):"
            entries.append(f"{label} {text}")
            first += count
        return entries


class ModuleDict(Module):
    """A dict whose modules are registered."""

    def __init__(self, modules: Mapping[str, Module] | None = None) -> None:
        super().__init__()
        if modules is not None:
            self.update(modules)

    def __getitem__(self, key: str) -> Module:
        return cast(Module, self._modules[key])

    def __setitem__(self, key: str, module: Module) -> None:
        self.add_module(key, module)

    def __delitem__(self, key: str) -> None:
        self.pop(key)

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[str]:
        return iter(self._modules)

    def __contains__(self, key: str) -> bool:
        return key in self._modules

    def keys(self) -> Iterable[str]:
        return self._modules.keys()

    def values(self) -> Iterable[Any]:
        return self._modules.values()

    def items(self) -> Iterable[tuple[str, Any]]:
        return self._modules.items()

    def pop(self, key: str) -> Module:
        found = self[key]
        delattr(self, key)
        return found

    def clear(self) -> None:
        for key in list(self):
            self.pop(key)

    def update(self, modules: Mapping[str, Module] | Iterable[tuple[str, Module]]) -> None:
        for key, module in _pairs_of(modules, "ModuleDict.update"):
            self[key] = module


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
        return getattr(self, str(_position(index, len(self))))

    def __setitem__(self, index: int, value: Any) -> None:
        setattr(self, str(_position(index, len(self))), _as_parameter(value))

    def append(self, value: Any) -> Self:
        self._size += 1
        self[-1] = value
        return self

    def extend(self, values: Iterable[Any]) -> Self:
        for value in list(_items_of(values, "ParameterList.extend")):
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
        return self[key] if key in self else default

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

    def update(self, parameters: Any) -> None:
        pairs = list(_pairs_of(parameters, "ParameterDict.update"))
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
