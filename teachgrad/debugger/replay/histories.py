"""What one segment of a trace says about a span, a node, a hook or a pass.

A history covers the whole segment and notes the step at which each thing happened. So the state at
any step can be read off it, and going backwards needs no undo.
"""

from __future__ import annotations

import bisect
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Generic, Literal, NamedTuple, TypeAlias, TypeVar, cast

from teachgrad.debugger.replay.ready_queue import Queue, Stay
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import Group, TensorValue, Value

NEVER = sys.maxsize  # the step of something that does not happen

OpeningT = TypeVar("OpeningT", bound=events.Opening, covariant=True)
WantedT = TypeVar("WantedT", bound=events.Opening)
EventT = TypeVar("EventT", bound=events.Event)
AnySpan: TypeAlias = "Span[events.Opening]"
NodeState: TypeAlias = Literal[
    "idle", "pruned", "waiting", "ready", "running", "ran", "captured", "failed"
]


class Span(Generic[OpeningT]):
    __slots__ = ("_first_by_kind", "children", "depth", "end", "first", "last", "opening", "parent")

    def __init__(self, opening: OpeningT, parent: AnySpan | None, step: int) -> None:
        self.opening = opening
        self.parent = parent
        self.depth: int = 0 if parent is None else parent.depth + 1
        self.children: list[events.Event] = []
        self.end: events.End | None = None  # None if the trace stops inside it
        self.first = step
        self.last = NEVER
        self._first_by_kind: dict[type, events.Event] | None = None

    @property
    def error(self) -> str:
        return self.end.error if self.end else ""

    @property
    def result(self) -> Value:
        return self.end.result if self.end else None

    def child(self, kind: type[EventT]) -> EventT | None:
        """The first event of that kind directly inside this span."""
        if self._first_by_kind is None:
            self._first_by_kind = {type(event): event for event in reversed(self.children)}
        return cast("EventT | None", self._first_by_kind.get(kind))

    def outwards(self) -> Iterator[AnySpan]:
        span: AnySpan | None = self
        while span is not None:
            yield span
            span = span.parent


def enclosing(span: AnySpan | None, kind: type[WantedT]) -> list[Span[WantedT]]:
    """`span` and those around it, innermost first, as far as they are of one kind."""
    spans = span.outwards() if span else ()
    return [each for each in spans if isinstance(each.opening, kind)]  # type: ignore[misc]


class NodeHistory:
    __slots__ = ("born", "event", "freed", "gone", "order", "span", "visits", "wrapper")

    def __init__(self, event: events.Node, born: int, span: AnySpan | None) -> None:
        self.event = event
        self.born = born
        self.span = span  # in which it was made
        self.gone = NEVER
        self.freed: tuple[int, int] = (NEVER, 0)  # from which step on, and by which pass
        self.order = 0  # 0 if forward made it, 1 if it is part of a first derivative, and so on
        self.wrapper: events.Wrapper | None = None
        self.visits: list[Span[events.Visit]] = []

    @property
    def inputs(self) -> list[int]:
        return [node for node, _ in self.event.edges if node]

    def along_edges(self, sent: list[Value]) -> list[tuple[tuple[int, int], Value]]:
        """Each edge with what was sent along it. An input that is not tracked is left out."""
        pairs = zip(self.event.edges, sent, strict=False)
        return [(edge, value) for edge, value in pairs if edge[0]]

    def tensor(self, output: int = 0) -> TensorValue | None:
        """The tensor whose gradient arrives at this output."""
        values = (value for value in self.event.outputs if isinstance(value, TensorValue))
        return self.event.leaf or next((v for v in values if v.output == output and v.node), None)


def wrappers_beside(node: NodeHistory) -> dict[str, events.Wrapper]:
    """By side, the nodes that carry the backward hooks of the module call that made `node`."""
    calls = enclosing(node.span, events.Call)
    children = calls[0].children if calls else []
    return {each.side: each for each in children if isinstance(each, events.Wrapper)}


class HookHistory:
    __slots__ = ("born", "event", "firings", "removed", "skips")

    def __init__(self, event: events.Hook, born: int) -> None:
        self.event = event
        self.born = born
        self.removed = NEVER
        self.firings: list[Span[events.Firing]] = []
        self.skips: list[events.Skipped] = []

    def is_on(self, step: int) -> bool:
        return self.born <= step < self.removed

    @property
    def origin(self) -> str:
        """Whose it is to the user: "user", "library" or "engine".

        The engine itself needs no forward hooks. Those whose code is in its package come from
        tools that the user called, such as pruning and `weight_norm`.
        """
        is_a_tools = self.event.origin == "engine" and self.event.kind in ("forward_pre", "forward")
        return "library" if is_a_tools else self.event.origin


def holder_of(hook: events.Hook) -> int:
    """The id of the node, module, optimizer or leaf that keeps a hook. 0 for a global one."""
    return hook.node or hook.owner or (hook.tensor.id if hook.tensor else 0)


class Delivery(NamedTuple):
    """One gradient that came along an edge."""

    step: int  # from which it counts
    sender: int  # 0 for a gradient with which the pass starts
    output: int
    value: Value


class PassHistory:
    def __init__(self, span: Span[events.Pass], nodes: Mapping[int, NodeHistory]) -> None:
        self.span = span
        self.opening = span.opening
        self.visits: dict[int, Span[events.Visit]] = {}  # by node, in the order of the pass
        self._nodes = nodes

    @cached_property
    def pruned(self) -> frozenset[int]:
        return frozenset(self.opening.pruned)

    @cached_property
    def inputs(self) -> frozenset[int]:
        return frozenset(node for node, _ in self.opening.inputs or ())

    @cached_property
    def expected(self) -> Counter[int]:
        """For each node behind the roots, how many edges lead into it."""
        counts: Counter[int] = Counter()
        frontier = [node for node, _ in self.opening.roots]
        while frontier:
            node = frontier.pop()
            counts[node] += 1
            if counts[node] == 1 and node in self._nodes:
                frontier += self._nodes[node].inputs
        return counts

    @cached_property
    def deliveries(self) -> dict[int, list[Delivery]]:
        found = defaultdict(list)
        for (node, output), seed in zip(self.opening.roots, self.opening.seeds, strict=False):
            found[node].append(Delivery(self.span.first, 0, output, seed))
        for sender, visit in self.visits.items():
            if sender in self._nodes and visit.end and not visit.error:
                edges = self._nodes[sender].event.edges
                for (node, output), value in zip(edges, sent_by(visit), strict=False):
                    if node and node not in self.pruned:
                        found[node].append(Delivery(visit.last + 1, sender, output, value))
        return dict(found)

    def arrived(self, node: int, step: int) -> int:
        return bisect.bisect_right(self.deliveries.get(node, ()), step, key=lambda each: each.step)

    def state_of(self, node: int, step: int) -> NodeState:
        visit = self.visits.get(node)
        if visit is not None and visit.first <= step:
            if visit.error and step >= visit.last:
                return "failed"
            if step <= visit.last:
                return "running"
            return "captured" if visit.child(events.Captured) else "ran"
        if node not in self.expected:
            return "idle"
        if node in self.pruned:
            return "pruned"
        deliveries, due = self.deliveries.get(node, ()), self.expected[node]
        return "ready" if len(deliveries) >= due and deliveries[due - 1].step <= step else "waiting"

    def queue(self, step: int) -> tuple[list[int], list[int]]:
        """The ready nodes in the order they would run, and those with some of their gradients."""
        ready, waiting = self._queues
        return ready.at(step), waiting.at(step)

    @cached_property
    def _queues(self) -> tuple[Queue, Queue]:
        ready, waiting = [], []
        for node, deliveries in self.deliveries.items():
            if node in self._nodes and node in self.expected and node not in self.pruned:
                due = self.expected[node]
                complete = deliveries[due - 1].step if len(deliveries) >= due else NEVER
                reached = self.visits[node].first if node in self.visits else NEVER
                waiting.append(Stay(node, deliveries[0].step, min(complete, reached)))
                ready.append(Stay(node, complete, reached))
        return Queue(ready, self._turn), Queue(waiting, lambda node: self.deliveries[node][0].step)

    def _turn(self, node: int) -> tuple[bool, int, int]:
        """Leaves come first, and then the nodes that were made last."""
        event, visit = self._nodes[node].event, self.visits.get(node)
        newness = NEVER if event.sequence < 0 else event.sequence
        return not event.leaf, -newness, visit.first if visit else NEVER


def sent_by(visit: Span[events.Visit]) -> list[Value]:
    """What went along each edge: the node's results, as its post-hooks left them."""
    if isinstance(visit.result, Group):
        return visit.result.items
    ran = visit.child(events.Ran)
    return ran.sent if ran else []
