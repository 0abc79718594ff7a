"""Modules that only hold other modules, so that those are registered."""

from __future__ import annotations

import itertools
import operator
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self, cast, overload

from teachgrad.core.errors import user_error
from teachgrad.nn.modules._entries import items_of, pairs_of, position_of
from teachgrad.nn.modules._parameter_containers import ParameterDict, ParameterList
from teachgrad.nn.modules.module import Module

__all__ = ["ModuleDict", "ModuleList", "ParameterDict", "ParameterList", "Sequential"]


class _ModuleSequence(Module):
    """The list methods that `Sequential` and `ModuleList` share."""

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[Module]:
        return iter(cast("Iterable[Module]", self._modules.values()))

    def _name_at(self, index: int) -> str:
        return list(self._modules)[position_of(index, len(self))]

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
        for module in list(items_of(modules, f"{type(self).__name__}.extend")):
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
        for key, module in pairs_of(modules, "ModuleDict.update"):
            self[key] = module
