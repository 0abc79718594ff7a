"""Hooks: how one is registered, removed and called. Every kind of hook goes through this file."""

from __future__ import annotations

import itertools
import weakref
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, TypeAlias

from teachgrad.core import observer

HookKind: TypeAlias = str  # as a trace names it: "tensor", "node_pre", "forward", …
HookFunction: TypeAlias = Callable[..., Any]
HookTable: TypeAlias = OrderedDict[int, Any]  # a handle's id -> the function, in firing order

_keys = itertools.count()


class Hook:
    """A user's function, with what it is attached to. A global hook has no `owner`."""

    __slots__ = ("__weakref__", "function", "key", "kind", "owner")

    def __init__(self, kind: HookKind, owner: object, key: int, function: HookFunction) -> None:
        self.kind = kind
        self.owner = owner
        self.key = key
        self.function = function

    def __call__(self, *args: Any) -> Any:
        """The one place where hooks run, so that none can run unrecorded."""
        if observer.active:
            return observer.active.hooks.fire(self, args)
        return self.function(*args)

    @property
    def name(self) -> str:
        function = getattr(self.function, "func", self.function)  # see through functools.partial
        return str(getattr(function, "__name__", type(function).__name__))


def snapshot(kind: HookKind, owner: object, table: Mapping[int, HookFunction] | None) -> list[Hook]:
    """The hooks to fire now. A copy, since a hook may add or remove hooks (`snapshot-per-list`)."""
    hooks = []
    for key, function in tuple(table.items()) if table else ():
        hooks.append(Hook(kind, owner, key, function))
    return hooks


def add_hook(
    kind: HookKind,
    owner: object,
    table: HookTable,
    function: HookFunction,
    *,
    prepend: bool = False,
    options: Sequence[HookTable] = (),
) -> RemovableHandle:
    """Put `function` in `table`, and tick it in each table of `options` (with_kwargs, …)."""
    handle = RemovableHandle(table, extra_dict=options)
    table[handle.id] = function
    if prepend:
        table.move_to_end(handle.id, last=False)
    for option in options:
        option[handle.id] = True
    if observer.active:
        observer.active.hooks.added(Hook(kind, owner, handle.id, function), prepend)
    return handle


def loose_hook(kind: HookKind, function: HookFunction) -> Hook:
    """A hook that lives in no table: a callback, a multi-grad hook, half of a pack-unpack pair."""
    hook = Hook(kind, None, next(_keys), function)
    if observer.active:
        observer.active.hooks.added(hook, prepend=False)
    return hook


class RemovableHandle:
    """Takes one hook off again, by `remove()` or at the end of a `with` block (`handles`)."""

    def __init__(
        self, hooks_dict: HookTable, *, extra_dict: HookTable | Sequence[HookTable] | None = None
    ) -> None:
        self.id = next(_keys)
        # Weak, so that keeping a handle keeps no hook, and nothing that a hook holds, alive.
        self.hooks_dict_ref = weakref.ref(hooks_dict)
        extras = [extra_dict] if isinstance(extra_dict, dict) else extra_dict
        self.extra_dict_ref = tuple(map(weakref.ref, extras)) if extras else ()

    def _tables(self) -> list[HookTable]:
        tables = (reference() for reference in (self.hooks_dict_ref, *self.extra_dict_ref))
        return [OrderedDict() if table is None else table for table in tables]

    def remove(self) -> None:
        for table in self._tables():
            table.pop(self.id, None)
        if observer.active:
            observer.active.hooks.removed(self.id)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.remove()

    # A module that keeps its own handles is copied with them, and the copies fit the copy.
    def __getstate__(self) -> tuple[int, list[HookTable]]:
        return self.id, self._tables()

    def __setstate__(self, state: tuple[int, list[HookTable]]) -> None:
        self.id, (table, *extras) = state
        self.hooks_dict_ref = weakref.ref(table)
        self.extra_dict_ref = tuple(map(weakref.ref, extras))


def reserve_keys(table: HookTable) -> None:
    """Keep new handles clear of the ids in `table`, which may come from another process."""
    global _keys
    _keys = itertools.count(max([next(_keys), *(key + 1 for key in table)]))
