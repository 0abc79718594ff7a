"""One segment of a trace, read into histories. It needs no other segment."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from teachgrad.debugger.replay.histories import (
    NEVER,
    AnySpan,
    HookHistory,
    NodeHistory,
    PassHistory,
    Span,
    enclosing,
    holder_of,
)
from teachgrad.debugger.replay.hook_kinds import Kind, kind_of
from teachgrad.debugger.replay.names import Names
from teachgrad.debugger.replay.syntax import Syntax
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.events import Event


class Segment:
    """The events of one segment, indexed by span, node, hook and pass.

    An event that is no step takes effect at the next step. An unknown id is passed over.
    """

    def __init__(self, index: int, first: int, lines: Sequence[Event], syntax: Syntax) -> None:
        self.index = index
        self.first = first
        self.events = lines
        self.syntax = syntax
        self.steps: list[Event] = []
        self.focus: list[tuple[int, int]] = []  # per step: the node of interest, and since when
        self.spans: dict[int, Span[Any]] = {}
        self.nodes: dict[int, NodeHistory] = {}
        self.hooks: dict[int, HookHistory] = {}
        self.modules: dict[int, events.Module] = {}
        self.passes: dict[int, PassHistory] = {}  # by the id of the span
        self.leaf_nodes: dict[int, int] = {}  # a leaf tensor -> its newest AccumulateGrad
        self._focus = (0, first)
        self._hooks_on: dict[tuple[NodeHistory, str | None], list[HookHistory]] = {}
        for event in lines:
            self._read(event)

    @property
    def last(self) -> int:
        return self.first + len(self.steps) - 1

    def span_of(self, event: Event) -> AnySpan | None:
        """The span that `event` opens or closes, or else the one around it."""
        own = event.id if isinstance(event, events.Opening | events.End) else 0
        return self.spans.get(own) or self.spans.get(event.span)

    def depth_of(self, event: Event) -> int:
        around = self.spans.get(event.span)
        return 0 if around is None else around.depth + 1

    def pass_around(self, span: AnySpan | None) -> PassHistory | None:
        passes = enclosing(span, events.Pass)
        return self.passes[passes[0].opening.id] if passes else None

    def node_around(self, span: AnySpan | None) -> NodeHistory | None:
        """The node whose visit `span` is, or is inside."""
        visits = enclosing(span, events.Visit)
        return self.nodes.get(visits[0].opening.node) if visits else None

    def kind_of_hook(self, hook: int) -> Kind:
        return kind_of(self.hooks[hook].event.kind if hook in self.hooks else "unknown")

    @cached_property
    def names(self) -> Names:
        return Names(self)

    @cached_property
    def parts(self) -> dict[int, list[NodeHistory]]:
        """For each node but the leaves', the list of all that are connected to it."""
        parts: dict[int, list[NodeHistory]] = {}
        for node_id, node in self.nodes.items():
            if node.event.leaf:
                continue  # every round of training shares the leaves, so they connect nothing
            parts[node_id] = [node]
            for other in (*node.inputs, node.event.made_by):
                if other in parts and parts[other] is not parts[node_id]:
                    smaller, larger = sorted((parts[node_id], parts[other]), key=len)
                    larger += smaller
                    parts.update((each.event.id, larger) for each in smaller)
        return parts

    def hooks_on(self, node: NodeHistory, kind: str | None = None) -> list[HookHistory]:
        """A node's hooks, oldest first. For a leaf's node, also those of the leaf itself."""
        if (node, kind) not in self._hooks_on:
            found = self._hooks_by_holder.get(node.event.id, [])
            if node.event.leaf:
                found = found + self._hooks_by_holder.get(node.event.leaf.id, [])
            found = [hook for hook in found if kind in (None, hook.event.kind)]
            self._hooks_on[node, kind] = sorted(found, key=lambda hook: hook.event.id)
        return self._hooks_on[node, kind]

    def hooks_of(self, owner: int) -> list[HookHistory]:
        """The hooks of a module or an optimizer; for 0, the global ones."""
        return self._hooks_by_holder.get(owner, [])

    @cached_property
    def _hooks_by_holder(self) -> Mapping[int, list[HookHistory]]:
        found = defaultdict(list)
        for hook in self.hooks.values():
            found[holder_of(hook.event)].append(hook)
        return found

    # Reading

    def _read(self, event: Event) -> None:
        now = self.first + len(self.steps)
        around = None if event.carried else self.spans.get(event.span)
        if around is not None:
            around.children.append(event)
        if isinstance(event, events.Opening):
            self._open(event, around, now)
        elif isinstance(event, events.End):
            self._close(event, now)
        elif not isinstance(event, events.Ran):
            self._note(event, around, now)
        if event.step and not event.carried:
            if node := self._node_concerned(event, around):
                self._focus = node, now
            self.steps.append(event)
            self.focus.append(self._focus)

    def _open(self, opening: events.Opening, around: AnySpan | None, now: int) -> None:
        if opening.id in self.spans:
            return
        span: Span[Any] = Span(opening, around, now)
        self.spans[opening.id] = span
        if isinstance(opening, events.Visit):
            if around is not None and (history := self.passes.get(around.opening.id)):
                history.visits[opening.node] = span
            if node := self.nodes.get(opening.node):
                node.visits.append(span)
        elif isinstance(opening, events.Firing) and opening.hook in self.hooks:
            self.hooks[opening.hook].firings.append(span)
        elif isinstance(opening, events.Pass):
            self.passes[opening.id] = PassHistory(span, self.nodes)

    def _close(self, end: events.End, now: int) -> None:
        if (span := self.spans.get(end.id)) is None:
            return
        span.end, span.last = end, now if end.step else now - 1
        if end.released and isinstance(span.opening, events.Visit):
            node, history = self.nodes.get(span.opening.node), self.passes.get(end.span)
            if node and history and node.freed[0] == NEVER:
                node.freed = now, history.opening.number

    def _note(self, event: Event, around: AnySpan | None, now: int) -> None:
        born = 0 if event.late or event.carried else now
        match event:
            case events.Node():
                self._add_node(NodeHistory(event, born, around))
            case events.Gone():
                for each in event.ids:
                    if node := self.nodes.get(each):
                        node.gone = now
            case events.Hook():
                self.hooks.setdefault(event.id, HookHistory(event, born))
                if earlier := self.hooks.get(event.moved_from):
                    earlier.removed = now
            case events.Removed() if event.hook in self.hooks:
                self.hooks[event.hook].removed = born
            case events.Skipped() if event.hook in self.hooks:
                self.hooks[event.hook].skips.append(event)
            case events.Wrapper() if event.node in self.nodes:
                self.nodes[event.node].wrapper = event
            case events.Released() if event.node in self.nodes:
                self.nodes[event.node].freed = born, event.by_pass
            case events.Module():
                self.modules[event.id] = event

    def _add_node(self, node: NodeHistory) -> None:
        event = node.event
        if maker := self.nodes.get(event.made_by):
            node.order = maker.order + 1
        else:
            behind = (self.nodes[each].order for each, _ in event.edges if each in self.nodes)
            node.order = max(behind, default=0)
        if event.leaf:
            self.leaf_nodes[event.leaf.id] = event.id
        self.nodes[event.id] = node

    def _node_concerned(self, event: Event, around: AnySpan | None) -> int:
        match event:
            case events.Node():
                node = event.id
            case events.Visit() | events.Ran():
                node = event.node
            case events.Hook() if event.node or event.tensor:
                node = event.node or self.leaf_nodes.get(event.tensor.id if event.tensor else 0, 0)
            case events.Pass() if event.roots:
                node = event.roots[0][0]
            case _:
                visits = enclosing(around, events.Visit)
                node = visits[0].opening.node if visits else 0
        return node if node in self.nodes else 0
