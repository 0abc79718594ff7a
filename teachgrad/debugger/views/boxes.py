"""What the graph says in each box and along each edge: names, values and gradients."""

from __future__ import annotations

import bisect
import functools
import math
import weakref
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from teachgrad.debugger import chain_rule
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import NEVER, NodeHistory, PassHistory, Span, enclosing
from teachgrad.debugger.replay.numbers import brief, examples_of, shape_of, size_of, tensors_in
from teachgrad.debugger.replay.segment import Segment
from teachgrad.debugger.text import NUMBER, count, shorten, shorten_path
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import TensorValue, Value
from teachgrad.debugger.views.describe import order_mark, outcome_of
from teachgrad.debugger.views.gradients import latest_pass
from teachgrad.debugger.views.graph import Fold, Unit
from teachgrad.debugger.views.rows import Piece

MAX_TITLE, MAX_COMPACT_TITLE = 28, 16
MAX_COMPACT_EXPRESSION = MAX_EDGE_LABEL = 12
Label = tuple[Piece, ...]


class BoxText(NamedTuple):
    title: Label  # "e = a * b = -6"
    gradient: Label  # "grad 0.7864"; empty until one arrives
    kind: Label  # "MulBackward0 ◆2"
    final_gradient: str  # as it will read when the pass is over, so that room can be kept for it


class EdgeText(NamedTuple):
    arrow: Piece  # ▼ values go down it; △ a gradient will come up it; ▲ one has
    label: str  # the local derivative, such as "× −3", once the gradient has gone along
    final_label: str


class _Kept(NamedTuple):
    """The text that is the same at every step of a segment."""

    titles: dict[tuple[int, bool], Label]  # by node, and whether it is compact
    gradients: dict[tuple[int, int], Label]  # by pass and node


_kept: weakref.WeakKeyDictionary[Segment, _Kept] = weakref.WeakKeyDictionary()


def passes_shown(moment: Moment) -> list[PassHistory]:
    """Those that are running, innermost first; else the last, until a new graph takes over."""
    if spans := enclosing(moment.span, events.Pass):
        return [moment.segment.passes[span.opening.id] for span in spans]
    latest, focus = latest_pass(moment), moment.node
    return [latest] if latest and focus and focus.born <= latest.span.last else []


class Captions:
    """The text of the boxes and edges at one step. With `compact`, it leaves out what it can."""

    def __init__(
        self, moment: Moment, units: Iterable[list[NodeHistory]], *, compact: bool = False
    ) -> None:
        self.moment, self.compact = moment, compact
        self.passes = passes_shown(moment)
        self._kept = _kept.setdefault(moment.segment, _Kept({}, {}))
        self._users: dict[int, list[NodeHistory]] = defaultdict(list)
        for members in units:
            for node in members if len(members) == 1 else ():
                for source in node.inputs:
                    self._users[source].append(node)

    def box(self, unit: Unit, members: list[NodeHistory]) -> BoxText:
        segment, first = self.moment.segment, members[0]
        if isinstance(unit, Fold):
            module, result = segment.modules.get(unit.module), self._result_of(unit)
            name = f"⊞ {shorten_path(self.moment.names.module(unit.module), 22)}"
            title = self._title([name], [result] if result else [])
            kind, node = module.type if module else "", result.node if result else 0
        elif leaf := first.event.leaf:
            title = self._title(self._names_of(first), [self._leaf_value(first, leaf)])
            kind, node = "leaf" if self.compact else first.event.name, unit
        else:
            if (unit, self.compact) not in self._kept.titles:
                values = [*tensors_in(self.moment.names.returned(first.event))]
                self._kept.titles[unit, self.compact] = self._title(self._names_of(first), values)
            title = self._kept.titles[unit, self.compact]
            kind, node = "BackwardHook" if first.wrapper else first.event.name, unit
        kind_label = ((shorten(kind, 30), "node"), *marks_of(self.moment, members))
        history = self._pass_of(node)
        if history is None:
            return BoxText(title, (), kind_label, "")
        key, visit = (history.opening.id, node), history.visits.get(node)
        if key not in self._kept.gradients:
            self._kept.gradients[key] = self._gradient(history, node, NEVER - 1)
        final, step = self._kept.gradients[key], self.moment.step
        gradient = final if visit and visit.last <= step else self._gradient(history, node, step)
        return BoxText(title, gradient, kind_label, "".join(text for text, _ in final))

    def edge(self, consumer: list[NodeHistory], producer: list[NodeHistory], at: int) -> EdgeText:
        """The edge at position `at` among the inputs of the box that holds `consumer`."""
        sources = {each.event.id for each in producer}
        sender = consumer[0]
        if len(consumer) > 1:
            sender = next((n for n in consumer if not sources.isdisjoint(n.inputs)), sender)
        node = sender.event.id
        history = self._pass_of(node)
        if history is None or sources <= history.pruned:
            return EdgeText(("▼", "faint" if self.passes else "plain"), "", "")
        visit = history.visits.get(node)
        if visit and visit.child(events.Captured):
            return EdgeText(("▼", "faint"), "", "")
        label = chain_rule.edge_label(self.moment.segment, node, at) if len(consumer) == 1 else ""
        label = label if len(label) <= MAX_EDGE_LABEL else ""
        if visit and visit.last <= self.moment.step and not visit.error:
            return EdgeText(("▲", "changed"), label, label)
        return EdgeText(("△", "faint"), "", label)

    def _pass_of(self, node: int) -> PassHistory | None:
        for history in self.passes:
            if node in history.expected and node not in history.pruned:
                return history
        return None

    def _names_of(self, node: NodeHistory) -> list[str]:
        """The variable and the expression, as far as the node has them, or else its number."""
        names = self.moment.names
        tag, expression = names.tag(node.event.id), names.expression(node.event.id)
        if self.compact and len(expression) > MAX_COMPACT_EXPRESSION:
            expression = ""
        if expression and tag.startswith("#"):
            return [expression]
        limit = MAX_COMPACT_TITLE if self.compact else 22
        return [shorten_path(tag, limit) or "a leaf", *filter(None, [expression])]

    def _title(self, names: list[str], values: list[TensorValue]) -> Label:
        """The most that fits: the name, the expression that made the value, and the value."""
        limit = MAX_COMPACT_TITLE if self.compact else MAX_TITLE
        if len(values) != 1:
            return (names[0], "name"), (f" = {len(values)} tensors" * bool(values), "value")
        (tensor,) = values
        size = math.prod(tensor.shape)
        # "[3]" alone would be read as a vector that holds a 3.
        shape = f"[{count(size, 'value')}]" if len(tensor.shape) == 1 else f"[{shape_of(tensor)}]"
        if tensor.batch:
            shape = f"[{shape_of(tensor)}, {examples_of(tensor)}]"
        name, value = " = ".join(names), brief(tensor) if _has_numbers(tensor) else shape
        if len(name) + len(value) + 3 > limit:
            name = names[0]
        if (
            len(name) + len(value) + 3 > limit
            and len(value) > len(shape)
            and (size > 1 or tensor.batch)
        ):
            value = shape
        return (name, "faint" if name.startswith("#") else "name"), (f" = {value}", "value")

    def _result_of(self, fold: Fold) -> TensorValue | None:
        call = self.moment.segment.spans.get(fold.call)
        if call is None or fold.in_pass or call.last > self.moment.step:
            return None
        return call.result if isinstance(call.result, TensorValue) else None

    def _leaf_value(self, node: NodeHistory, leaf: TensorValue) -> TensorValue:
        """As this graph used it. Its node may be older, and have outlived an optimizer's step."""
        users = self._users[node.event.id]
        for user in users:
            for saved in user.event.saved:
                if saved.value and saved.value.id == leaf.id and _has_numbers(saved.value):
                    return saved.value
        used = min((user.born for user in users), default=self.moment.step)
        known = [each for each in _values_of(self.moment.segment, leaf) if each[0] <= used]
        since, value = known[-1] if known else (0, leaf)
        # After a pass, an update that the recorder did not see may have changed it.
        is_current = known and not any(since <= visit.first < used for visit in node.visits)
        return value if is_current else TensorValue(leaf.id, leaf.storage, leaf.shape)

    def _gradient(self, history: PassHistory, node: int, step: int) -> Label:
        visit = history.visits.get(node)
        if visit and visit.first <= step:
            came, now = _sizes(visit.opening.grads), self._after_hooks(visit, step)
            return ("grad ", "faint"), (
                f"{came} → {now}" if now not in ("", came) else came,
                "changed",
            )
        # A delivery counts from the step after its sender's last, and is shown with that last.
        arrived, due = history.arrived(node, step + 1), history.expected[node]
        if not arrived:
            return ()
        if due <= 2:
            deliveries = history.deliveries[node]
            terms = [size_of(each.value) for each in deliveries[:arrived]]
            is_a_sum = len({each.output for each in deliveries}) == 1
            if due == 1 or (is_a_sum and all(map(NUMBER.fullmatch, terms))):
                return ("grad ", "faint"), (" + ".join(terms + ["?"] * (due - arrived)), "changed")
        return ((f"{arrived} of {due} in", "faint"),)

    def _after_hooks(self, visit: Span[events.Visit], step: int) -> str:
        """What the hooks that have fired so far have made of a node's gradient."""
        segment, ran = self.moment.segment, visit.child(events.Ran)
        if visit.child(events.Firing) is None:
            return ""
        if ran and (ran.step or visit.last) <= step:
            return _sizes(ran.grads)
        changes = _changes_by_hooks(segment, visit) if len(visit.opening.grads) == 1 else []
        so_far = bisect.bisect(changes, step, key=lambda change: change[0])
        return changes[so_far - 1][1] if so_far else ""


@functools.lru_cache(8)  # it is the same at every step of the visit
def _changes_by_hooks(segment: Segment, visit: Span[events.Visit]) -> list[tuple[int, str]]:
    """Each step at which a hook changes a node's gradient, and the size that it leaves."""
    changes = []
    for event in visit.children:
        if isinstance(event, events.Firing):
            _, left, how = outcome_of(segment, segment.spans[event.id])
            if how and segment.kind_of_hook(event.hook).subject in ("grad", "grad_outputs"):
                changes.append((event.step, size_of(next(tensors_in([left]), None))))
    return changes


def _sizes(grads: list[Value]) -> str:
    return size_of(grads[0]) if len(grads) == 1 else f"for {len(grads)} outputs"


def marks_of(moment: Moment, members: list[NodeHistory]) -> Label:
    """The order of derivative that the nodes compute, and the number of their hooks."""
    order = order_mark(max(node.order for node in members))
    hooks = sum(_hooks_at(moment, node) for node in members) if moment.segment.hooks else 0
    return (order and f" {order}", "changed"), (f" ◆{hooks}" * bool(hooks), "hook")


def _hooks_at(moment: Moment, node: NodeHistory) -> int:
    if node.wrapper:
        hooks = [hook for hook in moment.segment.hooks_on(node) if hook.is_on(moment.step)]
        own = sum(hook.event.origin != "engine" for hook in hooks)
        return own + len(node.wrapper.hooks) if hooks else 0
    added, removed = _hook_changes(moment.segment, node)
    return bisect.bisect(added, moment.step) - bisect.bisect(removed, moment.step)


@functools.lru_cache(128)
def _hook_changes(segment: Segment, node: NodeHistory) -> tuple[list[int], list[int]]:
    """The steps at which a node gains a hook, and those at which it loses one."""
    hooks = [hook for hook in segment.hooks_on(node) if hook.born < hook.removed]
    return sorted(hook.born for hook in hooks), sorted(hook.removed for hook in hooks)


def _has_numbers(value: TensorValue) -> bool:
    return bool(value.elements or value.stats)


Sightings = dict[int, list[tuple[int, TensorValue]]]  # by storage: each step and value
_sightings: weakref.WeakKeyDictionary[Segment, Sightings] = weakref.WeakKeyDictionary()


def _values_of(segment: Segment, leaf: TensorValue) -> list[tuple[int, TensorValue]]:
    """Each step at which the segment shows what a leaf holds, with that value."""
    if segment not in _sightings:
        found: Sightings = defaultdict(list)
        step = segment.first
        for event in segment.events:
            step = max(step, event.step)
            if event.carried:
                continue
            if isinstance(event, events.Tracking | events.Written):
                found[event.tensor.storage].append((step, event.tensor))
            elif isinstance(event, events.Node) and event.leaf and _has_numbers(event.leaf):
                found[event.leaf.storage].append((step, event.leaf))
        _sightings[segment] = found
    outline = TensorValue(leaf.id, leaf.storage, leaf.shape)  # after a write through a view
    seen = _sightings[segment].get(leaf.storage, [])
    return [(step, value if value.id == leaf.id else outline) for step, value in seen]
