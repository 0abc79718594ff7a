"""The ways to put a hook on a tensor, a node or a saved tensor, and to remove any hook."""

from __future__ import annotations

import sys
import threading
from collections import OrderedDict
from functools import partial
from typing import TYPE_CHECKING, Any

import torch
from torch.utils.hooks import RemovableHandle

from teachgrad._frames import origin_of
from teachgrad.debugger.capture.pytorch import internals
from teachgrad.debugger.capture.pytorch.hooks import Fresh, Registration, Target
from teachgrad.debugger.capture.pytorch.internals import Table
from teachgrad.debugger.capture.pytorch.part import Function, Part, Patches, aside
from teachgrad.debugger.capture.pytorch.tables import OWN, Own, Watched

if TYPE_CHECKING:
    from teachgrad.debugger.capture.pytorch.probe import Probe


JUST_LOOKING: Any = object()  # as a node hook: asks for the node's table, and registers nothing


class _Pairs(threading.local):
    def __init__(self) -> None:
        self.open: list[list[Registration]] = []  # of saved-tensor hooks, innermost last


class RegistrationProbe(Part):
    def __init__(self, probe: Probe) -> None:
        super().__init__(probe)
        self._pairs = _Pairs()

    def install(self, patches: Patches) -> None:
        patches.around(torch.Tensor, "register_hook", self._on_tensor)
        patches.around(torch.Tensor, "register_post_accumulate_grad_hook", self._on_tensor)
        patches.around(torch.Tensor, "retain_grad", self._retain_grad)
        on_node = partial(self._on_node, getattr(*internals.ADD_NODE_HOOK))  # as direct as can be
        patches.replace(*internals.ADD_NODE_HOOK, on_node)
        patches.around(*internals.PUSH_SAVED_HOOKS, self._push_pair)
        patches.around(*internals.POP_SAVED_HOOKS, self._pop_pair)
        patches.around(*internals.HOOK_ONE_SAVED, self._on_saved_tensor)
        patches.around(RemovableHandle, "__init__", self._make_handle)
        patches.around(RemovableHandle, "remove", self._remove)

    def fresh(self, key: int = 0, prepend: bool = False) -> Fresh:
        frame = sys._getframe(1)
        while frame.f_back and origin_of(frame.f_code.co_filename) == "engine":
            frame = frame.f_back
        return Fresh(key, self.here(), origin_of(frame.f_code.co_filename), prepend)

    # On tensors

    def _on_tensor(self, register: Function, tensor: Any, *args: Any, **kwargs: Any) -> Any:
        self._prepare(tensor)
        handle = register(tensor, *args, **kwargs)
        self._registered_on(tensor, handle)
        return handle

    @aside
    def _prepare(self, tensor: torch.Tensor) -> None:
        self.probe.spans.catch_up()
        # PyTorch is about to ask for the node, so asking first changes nothing.
        is_first = getattr(tensor, internals.TENSOR_HOOKS) is None
        node = self.probe.graph.meet_tensor(tensor, up_to_date=is_first)
        if node is not None and len(internals.outputs_of(node)) > 1:
            self.probe.doors.watch(node)

    @aside
    def _registered_on(self, tensor: torch.Tensor, handle: Any) -> None:
        self.adopt_those_on(tensor, self.fresh(getattr(handle, "id", OWN)))

    def adopt_those_on(self, tensor: torch.Tensor, fresh: Fresh | None = None) -> None:
        def target() -> Target:
            value = self.probe.values.outline(tensor)
            return Target(self.probe.graph.known_for(tensor), value.output, value)

        for name, kind in internals.TENSOR_TABLES.items():
            if table := getattr(tensor, name):
                self.probe.hooks.adopt(table, kind, target, fresh)

    def _retain_grad(self, retain: Function, tensor: torch.Tensor) -> None:
        self._prepare(tensor)
        retain(tensor)
        self.probe.gradients.retained(tensor)

    # On nodes. PyTorch names the table here, but neither its node nor its kind.

    def _on_node(self, register: Function, table: Table | None, hook: Any) -> tuple[Table, Any]:
        if hook is JUST_LOOKING:
            table = OrderedDict() if table is None else table
            return table, table
        table, handle = register(table, hook)
        assert table is not None
        self._registered_in(table, handle.id)
        return table, handle

    @aside
    def _registered_in(self, table: Table, key: int) -> None:
        hooks, own, fresh = self.probe.hooks, table.get(OWN), self.fresh(key)
        if type(own) is Own and own.known.is_declared:
            self.probe.spans.catch_up()
            is_pre = self.ids.of(table) == own.known.id
            table[OWN] = table.pop(OWN)  # it has to stay last
            hooks.adopt(table, "node_pre" if is_pre else "node_post", own.known.target, fresh)
        else:  # it will be declared with its node
            watched = hooks.watch(table[key], "node_post", fresh)
            watched.watched_as.event.late = True
            self.probe.tables.put(table, key, watched)

    # On saved tensors

    @aside
    def _watch_pair(self, pack: Any, unpack: Any) -> list[Watched]:
        self.probe.spans.catch_up()
        hooks, fresh = self.probe.hooks, self.fresh()
        return [hooks.loose(pack, "pack", fresh), hooks.loose(unpack, "unpack", fresh)]

    def _push_pair(self, push: Function, pack: Any, unpack: Any, *more: Any) -> None:
        pair = self._watch_pair(pack, unpack)
        push(*pair or (pack, unpack), *more)
        self._pairs.open.append([each.watched_as for each in pair or ()])

    def _pop_pair(self, pop: Function) -> None:
        if self._pairs.open:
            self._removed(*self._pairs.open.pop())
        pop()

    def _on_saved_tensor(self, register: Function, saved: Any, *pair: Any, **kwargs: Any) -> None:
        is_pair = len(pair) == 2 and all(map(callable, pair))
        watched = self._watch_pair(*pair) if is_pair else None
        register(saved, *(watched or pair), **kwargs)

    # Handles

    def _make_handle(self, make: Function, handle: Any, *args: Any, **kwargs: Any) -> None:
        make(handle, *args, **kwargs)
        self._note_if_global(handle)

    @aside
    def _note_if_global(self, handle: RemovableHandle) -> None:
        """The function that registers it may have been imported before it could be replaced."""
        own_table = handle.hooks_dict_ref()
        if any(table is own_table for table, _ in internals.global_tables()):
            self.probe.hooks.catch_up()
            self.probe.hooks.fresh_globals.append(self.fresh(handle.id))

    def _remove(self, remove: Function, handle: RemovableHandle) -> None:
        self._removing(handle)
        remove(handle)

    @aside
    def _removing(self, handle: RemovableHandle) -> None:
        self.probe.hooks.catch_up()
        hook: Any = (handle.hooks_dict_ref() or {}).get(handle.id)
        if isinstance(hook, internals.BoundHook) and type(hook) is not Watched:
            hook = hook.hook
        if self.probe.hooks.is_watched(hook):
            self._removed(hook.watched_as)

    @aside
    def _removed(self, *registrations: Registration) -> None:
        for registration in registrations:
            self.probe.hooks.removed(registration)
