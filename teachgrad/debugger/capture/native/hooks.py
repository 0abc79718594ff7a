"""Hooks: their registration, their firings and their removal."""

from __future__ import annotations

import sys
import weakref
from collections import OrderedDict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from teachgrad._frames import Origin, origin_of
from teachgrad.core.engine.accumulate import AccumulateGrad
from teachgrad.core.engine.hooks import Hook, snapshot
from teachgrad.core.engine.node import Node
from teachgrad.core.tensor import Tensor
from teachgrad.debugger.capture.functions import definition_of, owner_of
from teachgrad.debugger.capture.native.part import Part, guarded
from teachgrad.debugger.capture.recorder import Span
from teachgrad.debugger.trace import events
from teachgrad.nn.modules.module import Module

if TYPE_CHECKING:
    from teachgrad.debugger.capture.native import Probe

LOOSE = ("pack", "unpack", "multi_grad", "callback")  # in no table: each lives as its `Hook` does
ON_GRAPH = ("tensor", "post_accumulate", "node_pre", "node_post")
GLOBAL = 0  # the holder of hooks that never die
REMEMBERED_REMOVALS = 1024  # a removed hook may still fire (`bound-per-call`)


class Registration:
    __slots__ = ("__weakref__", "event", "holder", "removed_in")

    def __init__(self, event: events.Hook, holder: int) -> None:
        self.event = event
        self.holder = holder  # the hook is alive for as long as this is
        self.removed_in: int | None = None  # the last segment that has heard of it


class HookProbe(Part):
    def __init__(self, probe: Probe) -> None:
        super().__init__(probe)
        # A copy of a module has hooks with the same keys, so the owner is part of the name.
        self._named: dict[tuple[int, int], Registration] = {}
        self._by_key: weakref.WeakValueDictionary[int, Registration] = weakref.WeakValueDictionary()
        self._removed: OrderedDict[tuple[int, int], Registration] = OrderedDict()
        self._sweep_at = 1024

    # Registering

    @guarded
    def added(self, hook: Hook, prepend: bool) -> None:
        # Above this frame are the guard, `add_hook`, `register_…`, and whoever called that.
        registrar = origin_of(sys._getframe(4).f_code.co_filename)
        event = self._describe(hook, registrar)
        event.prepend, event.at = prepend, self.here()
        self._register(hook, event, step=event.origin != "engine")

    @guarded
    def retaining(self, tensor: Tensor, moved_from: tuple[Node, int] | None) -> None:
        assert tensor._grad_fn is not None
        event = self._retention(tensor._grad_fn, tensor)
        event.at = self.here()
        if moved_from is not None:
            old_node, key = self.ids.of(moved_from[0]), ("retained", moved_from[1])
            if earlier := self.recorder.drop(old_node, key):
                assert isinstance(earlier, events.Hook)
                event.moved_from = earlier.id
        self.recorder.emit(event)

    def _retention(self, node: Node, tensor: Tensor) -> events.Hook:
        event = events.Hook(self.recorder.new_id(), "retain_grad", "retain_grad", "user")
        event.node, event.output = self.probe.graph.id_of(node), tensor._output_nr
        event.tensor = self.values.outline(tensor)
        self.recorder.keep(event.node, ("retained", event.output), event)
        return event

    def declare_those_on(self, node: Node) -> None:
        """Hooks that were registered before the recording began."""
        hooks = snapshot("node_pre", node, node._pre_hooks)
        hooks += snapshot("node_post", node, node._post_hooks)
        if isinstance(node, AccumulateGrad):
            leaf = node.variable
            hooks += snapshot("tensor", leaf, leaf._backward_hooks)
            hooks += snapshot("post_accumulate", leaf, leaf._post_accumulate_grad_hooks)
        for output_nr, table in node._tensor_hooks:
            for hook in snapshot("tensor", node, table):
                self.id_of(hook, output_nr)
        for hook in hooks:
            self.id_of(hook)
        for keeper in (node._retained or {}).values():
            if (tensor := keeper()) is not None:
                event = self._retention(node, tensor)
                event.late = True
                self.recorder.emit(event, step=False)

    def id_of(self, hook: Hook, output_nr: int = 0) -> int:
        name = self._name(hook)
        known = self._named.get(name) or self._removed.get(name)
        if known is None:
            event = self._describe(hook, "user")
            event.late, event.output = True, event.output or output_nr
            # Describing it may have declared its owner, and with that the hook itself.
            known = self._named.get(name) or self._register(hook, event, step=False)
        if known.removed_in not in (None, self.recorder.segments):
            known.removed_in = self.recorder.segments
            self.recorder.repeat(known.event)
            self.recorder.repeat(events.Removed(known.event.id))
        return known.event.id

    def _name(self, hook: Hook) -> tuple[int, int]:
        is_copyable = hook.owner is not None and hook.kind not in ON_GRAPH
        return hook.key, self.ids.of(hook.owner) if is_copyable else 0

    def _describe(self, hook: Hook, registrar: Origin) -> events.Hook:
        event = events.Hook(
            self.recorder.new_id(), hook.kind, hook.name, owner_of(hook.function, registrar)
        )
        event.defined = definition_of(hook.function, self.probe.places)
        owner = hook.owner
        if isinstance(owner, Tensor):
            event.tensor, event.output = self.values.outline(owner), owner._output_nr
            owner = owner._grad_fn
        if isinstance(owner, Node):
            event.node = self.probe.graph.id_of(owner)
        elif isinstance(owner, Module):
            event.owner = self.probe.modules.id_of(owner)
        elif owner is not None:
            event.owner = self.ids.of(owner)
        return event

    def _register(self, hook: Hook, event: events.Hook, *, step: bool) -> Registration:
        name = self._name(hook)
        if declared := self._named.get(name):  # just now, together with its owner
            event.id = declared.event.id
        if hook.kind in LOOSE:
            holder = self.ids.of(hook)
        else:
            holder = event.node or event.owner or (event.tensor.id if event.tensor else GLOBAL)
        self.recorder.emit(event, step=step)
        self.recorder.keep(holder, event.id, event)
        self._named[name] = registration = Registration(event, holder)
        if not event.late or hook.key not in self._by_key:
            self._by_key[hook.key] = registration
        if len(self._named) > self._sweep_at:
            knows = self.recorder.knows
            self._named = {n: each for n, each in self._named.copy().items() if knows(each.holder)}
            self._sweep_at = 2 * len(self._named) + 1024
        return registration

    @guarded
    def removed(self, key: int) -> None:
        known = self._by_key.pop(key, None)
        if known is None:
            return
        event = known.event
        self.recorder.drop(known.holder, event.id)
        known.removed_in = self.recorder.segments
        name = key, event.owner
        self._named.pop(name, None)
        self._removed[name] = known
        if len(self._removed) > REMEMBERED_REMOVALS:
            self._removed.popitem(last=False)
        if self.recorder.knows(known.holder):
            removal = events.Removed(event.id, at=self.here())
            self.recorder.emit(removal, step=event.origin != "engine")

    # Firing

    def fire(self, hook: Hook, args: tuple[Any, ...]) -> Any:
        span, writes = self._begin(hook, args), self.probe.writes
        try:
            returned = hook.function(*args)
        except BaseException as error:
            self.fail(span, error)
            raise
        if span is not None:
            self._end(span, hook, args, returned, writes)
        return returned

    @guarded
    def _begin(self, hook: Hook, args: tuple[Any, ...]) -> Span:
        hook_id, given = self.id_of(hook), self.values.each(args)
        return self.recorder.begin(
            events.Firing(self.recorder.new_id(), hook_id, given, at=self.here())
        )

    @guarded
    def _end(
        self, span: Span, hook: Hook, args: tuple[Any, ...], returned: Any, writes: int
    ) -> None:
        firing, values = span.opening, self.values
        assert isinstance(firing, events.Firing)
        values.recent_stats.clear()  # the hook may have written through `numpy()`
        end = events.End(firing.id, values.of(returned))
        holds_lists = hook.kind == "load_state_dict"  # in a named tuple
        is_editable = holds_lists or any(isinstance(arg, (dict, list)) for arg in args)
        if is_editable or writes != self.probe.writes:
            after = values.each(args)
            end.mutated = after if after != firing.args else None
        self.recorder.end(span, end)

    @guarded
    def skipped(self, hooks: Sequence[Hook]) -> None:
        for hook in hooks:
            self.recorder.emit(events.Skipped(self.id_of(hook)))
