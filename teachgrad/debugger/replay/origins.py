"""From a step to the earlier steps that explain it: what made a value, a hook or a node."""

from __future__ import annotations

import weakref
from collections.abc import Iterator

from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import NodeHistory, enclosing
from teachgrad.debugger.replay.numbers import tensors_in
from teachgrad.debugger.replay.segment import Segment
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import TensorValue, Value

_firsts: weakref.WeakKeyDictionary[Segment, dict[int, int]] = weakref.WeakKeyDictionary()


def results_of(event: events.Event) -> list[Value]:
    """The values that may be new with this event."""
    match event:
        case events.Node():
            return event.outputs
        case events.Tangent():
            return [*event.outputs, *event.tangents]
        case events.Ran():
            return event.sent
        case events.End():
            return [event.result, *(event.mutated or ())]
        case events.Visit():
            return event.grads
        case events.Pass():
            return event.seeds
        case events.Call() | events.Firing():
            return event.args
        case events.GradChanged():
            return [event.after]
        case events.Tracking() | events.Written():
            return [event.tensor]
        case events.Assigned():
            return [event.value]
        case events.Cut() | events.Transfer():
            return [event.result]
    return []


def step_showing(segment: Segment, event: events.Event) -> int:
    """An event that is no step is shown with the step that opened its span."""
    span = None if event.step else segment.span_of(event)
    return span.first if span else event.step


def producer_of(moment: Moment, tensor: TensorValue) -> int:
    """The step at which the tensor first appears, or 0 if that is this one or is not known."""
    segment = moment.segment
    if segment not in _firsts:
        firsts = _firsts[segment] = {}
        for event in segment.events:
            for value in tensors_in(results_of(event)):
                if value.id not in firsts:
                    firsts[value.id] = step_showing(segment, event)
    step = _firsts[segment].get(tensor.id, 0)
    return 0 if step == moment.step else step


def turn_of(moment: Moment, node: NodeHistory) -> int:
    """The step at which this pass reaches the node, or else the one that made it."""
    history = moment.running_pass
    if history and (visit := history.visits.get(node.event.id)):
        return visit.first
    return node.event.step or (node.visits[0].first if node.visits else 0)


def links(moment: Moment) -> Iterator[tuple[str, int]]:
    """For the hook and the node of a step: what happens at another step, and which that is."""
    segment, names, node = moment.segment, moment.names, moment.node
    firings = [span.opening for span in enclosing(moment.span, events.Firing)]
    names_a_hook = isinstance(moment.event, events.Skipped | events.Removed)
    for event in [moment.event] if names_a_hook else firings:
        if hook := segment.hooks.get(getattr(event, "hook", 0)):
            yield (f"{names.hook(hook.event.id)} is registered", hook.event.step)
    if node is None:
        return
    name = names.node(node.event.id)
    yield (f"{name} is made", node.event.step)
    if node.event.made_by and (visits := enclosing(node.span, events.Visit)):
        yield (f"{names.node(node.event.made_by)}, whose backward made it", visits[0].first)
    for visit in node.visits[:9]:
        if history := segment.pass_around(visit):
            yield (f"pass {history.opening.number} reaches {name}", visit.first)
