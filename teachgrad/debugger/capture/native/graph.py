"""Nodes, as they are made."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Any

from teachgrad.core.engine.accumulate import AccumulateGrad
from teachgrad.core.engine.node import Edge, Node
from teachgrad.core.engine.op import Op
from teachgrad.core.observer import Duals
from teachgrad.core.tensor import Tensor
from teachgrad.debugger.capture.native.part import Part, guarded
from teachgrad.debugger.trace import events

_UNREAD: Any = object()


class GraphProbe(Part):
    @guarded
    def created(self, node: Node, outputs: Sequence[Any]) -> None:
        if self.recorder.knows(self.ids.of(node)):
            return
        self.recorder.allow_new_segment()
        event = self._describe(node, self.edges(node.next_functions))
        event.outputs, event.at = self.values.each(outputs), self.recorder.here()
        event.module, event.made_by, event.made_in = self.builder.makers()
        self.builder.node(event, node, outputs)

    @guarded
    def carried_forward(self, node: Node, inputs: Duals, outputs: Duals) -> None:
        facts, ins, outs, each = self._describe(node, []), [*inputs], [*outputs], self.values.each
        event = events.Tangent(
            facts.name,
            each(value for value, _ in ins),
            each(tangent for _, tangent in ins),
            each(value for value, _ in outs),
            each(tangent for _, tangent in outs),
            facts.saved,
            facts.settings,
            at=self.recorder.here(),
        )
        self.recorder.emit(event)

    def edges(self, edges: Iterable[Edge]) -> list[events.Edge]:
        return [(0 if node is None else self.id_of(node), number) for node, number in edges]

    def id_of(self, node: Node) -> int:
        """A leaf's node, or one from before the recording began, is declared when first met."""
        node_id = self.ids.of(node)
        if not self.recorder.knows(node_id):
            self._declare_late(node)
        return node_id

    def _declare_late(self, newest: Node) -> None:
        id_of, knows = self.ids.of, self.recorder.knows
        stack = [newest]  # no recursion: the graph may be very deep
        while stack:
            node = stack[-1]
            unknown = [n for n, _ in node.next_functions if n is not None and not knows(id_of(n))]
            if unknown:
                stack += unknown
            elif not knows(id_of(stack.pop())):
                event = self._describe(node, self.edges(node.next_functions))
                event.late = event.leaf is None
                self.builder.node(event, node)
                self.probe.hooks.declare_those_on(node)

    def _describe(self, node: Node, edges: list[events.Edge]) -> events.Node:
        event = events.Node(self.ids.of(node), type(node).__name__, node._sequence, edges)
        if isinstance(node, AccumulateGrad):
            event.sequence, event.leaf = -1, self.values.kept(node.variable)
        kind: type = type(node)
        settings = dict.fromkeys(_saved_names(kind), _UNREAD)
        for saved in node._kept_tensors:
            public = getattr(node, "pytorch_names", {}).get(saved.name, saved.name)
            is_number = isinstance(saved.value, (int, float)) and saved.unpack_hook is None
            settings[public] = saved.value if is_number else None
            if saved.unpack_hook is not None:
                event.saved.append(events.Saved(saved.name))
            elif isinstance(saved.value, Tensor):
                is_as_saved = saved.version == saved.value._version_counter.count
                value = (self.values.kept if is_as_saved else self.values.outline)(saved.value)
                value.version = saved.version or 0
                event.saved.append(events.Saved(saved.name, value, saved.value._array.nbytes))
        for name, setting in settings.items():
            if setting is _UNREAD:
                settings[name] = getattr(node, f"_saved_{name}")
        event.settings = self.values.settings(settings.items())
        return event


@functools.cache
def _saved_names(kind: type) -> list[str]:
    if not issubclass(kind, Op):
        return []
    return [name.removeprefix("_saved_") for name in dir(kind) if name.startswith("_saved_")]
