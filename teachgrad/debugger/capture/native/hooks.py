"""Hooks: their registration, their firings and their removal."""

from __future__ import annotations

import weakref
from collections import OrderedDict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from teachgrad._frames import Origin, origin_of, outside_frame
from teachgrad.core.engine.accumulate import AccumulateGrad
from teachgrad.core.engine.hooks import Hook, snapshot
from teachgrad.core.engine.node import Node
from teachgrad.core.tensor import Tensor
from teachgrad.debugger.capture.builder.hooks import Registration
from teachgrad.debugger.capture.native.part import Part, guarded
from teachgrad.debugger.capture.recorder import Span
from teachgrad.debugger.trace import events
from teachgrad.nn.modules.module import Module

if TYPE_CHECKING:
    from teachgrad.debugger.capture.native import Probe

LOOSE = ("pack", "unpack", "multi_grad", "callback")  # in no table: each lives as its `Hook` does
ON_GRAPH = ("tensor", "post_accumulate", "node_pre", "node_post")
REMEMBERED_REMOVALS = 1024  # a removed hook may still fire (`bound-per-call`)


class HookProbe(Part):
    def __init__(self, probe: Probe) -> None:
        super().__init__(probe)
        self._events = probe.builder.hooks
        # A copy of a module has hooks with the same keys, so the owner is part of the name.
        self._named: dict[tuple[int, int], Registration] = {}
        self._by_key: weakref.WeakValueDictionary[int, Registration] = weakref.WeakValueDictionary()
        self._removed: OrderedDict[tuple[int, int], Registration] = OrderedDict()
        self._sweep_at = 1024

    # Registering

    @guarded
    def added(self, hook: Hook, prepend: bool) -> None:
        event = self._describe(hook, origin_of(outside_frame()[0].f_code.co_filename))
        event.prepend, event.at = prepend, self.recorder.here()
        self._register(hook, event)

    @guarded
    def retaining(self, tensor: Tensor, moved_from: tuple[Node, int] | None) -> None:
        assert tensor._grad_fn is not None
        node_id, earlier = self.probe.graph.id_of(tensor._grad_fn), None
        if moved_from is not None:
            earlier = self._events.drop_retain_grad(self.ids.of(moved_from[0]), moved_from[1])
        self._events.retain_grad(node_id, self.values.outline(tensor), earlier, late=False)

    def declare_those_on(self, node: Node) -> None:
        """Hooks that were registered before the recording began."""
        is_plain_leaf = type(node) is AccumulateGrad and not (
            node.variable._backward_hooks or node.variable._post_accumulate_grad_hooks
        )
        if is_plain_leaf and not (node._pre_hooks or node._post_hooks):  # as at every step
            return
        hooks = snapshot("node_pre", node, node._pre_hooks)
        hooks += snapshot("node_post", node, node._post_hooks)
        if isinstance(node, AccumulateGrad):
            leaf = node.variable
            hooks += snapshot("tensor", leaf, leaf._backward_hooks)
            hooks += snapshot("post_accumulate", leaf, leaf._post_accumulate_grad_hooks)
        for output_nr, table in () if isinstance(node, AccumulateGrad) else node._tensor_hooks:
            for hook in snapshot("tensor", node, table):
                self.registration_of(hook, output_nr)
        for hook in hooks:
            self.registration_of(hook)
        for keeper in (node._retained or {}).values():
            if (tensor := keeper()) is not None:
                value = self.values.outline(tensor)
                self._events.retain_grad(self.ids.of(node), value, None, late=True)

    def registration_of(self, hook: Hook, output_nr: int = 0) -> Registration:
        """A hook whose registration was not seen is declared when first met."""
        name = self._name(hook)
        found = self._named.get(name) or self._removed.get(name)
        if found is None:
            event = self._describe(hook, "user")
            event.late, event.output = True, event.output or output_nr
            # Describing it may have declared its owner, and with that the hook itself.
            found = self._named.get(name) or self._register(hook, event)
        return found

    def _name(self, hook: Hook) -> tuple[int, int]:
        is_copyable = hook.owner is not None and hook.kind not in ON_GRAPH
        return hook.key, self.ids.of(hook.owner) if is_copyable else 0

    def _describe(self, hook: Hook, registrar: Origin) -> events.Hook:
        event = self._events.describe(hook.function, hook.kind, registrar)
        owner = hook.owner
        if isinstance(owner, Tensor):
            event.tensor, event.output = self.values.outline(owner), owner._output_nr
            owner = owner._grad_fn
        if isinstance(owner, Node):
            event.node = self.probe.graph.id_of(owner)
        elif isinstance(owner, Module):
            event.owner = self.builder.modules.id_of(owner)
        elif owner is not None:
            event.owner = self.ids.of(owner)
        return event

    def _register(self, hook: Hook, event: events.Hook) -> Registration:
        name = self._name(hook)
        if declared := self._named.get(name):  # just now, together with its owner
            event.id = declared.event.id
        self._named[name] = registration = Registration(event)
        self._events.declare(registration, self.ids.of(hook) if hook.kind in LOOSE else None)
        if not event.late or hook.key not in self._by_key:
            self._by_key[hook.key] = registration
        if len(self._named) > self._sweep_at:
            knows = self.recorder.knows
            named = self._named.copy().items()
            self._named = {name: each for name, each in named if knows(each.holder or 0)}
            self._sweep_at = 2 * len(self._named) + 1024
        return registration

    @guarded
    def removed(self, key: int) -> None:
        registration = self._by_key.pop(key, None)
        if registration is None:
            return
        name = key, registration.event.owner
        self._named.pop(name, None)
        self._removed[name] = registration
        if len(self._removed) > REMEMBERED_REMOVALS:
            self._removed.popitem(last=False)
        self._events.remove(registration)

    # Firing

    def fire(self, hook: Hook, args: tuple[Any, ...]) -> Any:
        writes, span = self.probe.writes, self._begin(hook, args)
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
        registration, given = self.registration_of(hook), self.values.each(args)
        return self._events.begin_firing(registration, hook.function, args, given)

    @guarded
    def _end(
        self, span: Span, hook: Hook, args: tuple[Any, ...], returned: Any, writes: int
    ) -> None:
        self.values.forget_statistics()  # the hook may have written through `numpy()`
        holds_lists = hook.kind == "load_state_dict"  # in a named tuple
        is_editable = holds_lists or any(isinstance(arg, (dict, list)) for arg in args)
        may_have_changed = is_editable or writes != self.probe.writes
        self._events.end_firing(span, returned, args if may_have_changed else None)

    @guarded
    def skipped(self, hooks: Sequence[Hook]) -> None:
        for hook in hooks:
            self._events.skipped(self.registration_of(hook))
