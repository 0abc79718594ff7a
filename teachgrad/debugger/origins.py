"""From a step to the earlier steps that explain it: what made a value, a hook or a node."""

from __future__ import annotations

import weakref
from collections.abc import Iterator

from teachgrad.debugger.chapter import Chapter
from teachgrad.debugger.numbers import tensors_in
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.stories import NodeStory, enclosing
from teachgrad.recording import events
from teachgrad.recording.values import TensorValue, Value

_firsts: weakref.WeakKeyDictionary[Chapter, dict[int, int]] = weakref.WeakKeyDictionary()


def results_of(event: events.Event) -> list[Value]:
    """The values that may be new with this event."""
    match event:
        case events.Node():
            return event.outputs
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


def step_showing(chapter: Chapter, event: events.Event) -> int:
    """An event that is no step is shown with the step that opened its span."""
    span = None if event.step else chapter.span_of(event)
    return span.first if span else event.step


def producer_of(moment: Moment, tensor: TensorValue) -> int:
    """The step at which the tensor first appears, or 0 if that is this one or is not known."""
    chapter = moment.chapter
    if chapter not in _firsts:
        firsts = _firsts[chapter] = {}
        for event in chapter.events:
            for value in tensors_in(results_of(event)):
                if value.id not in firsts:
                    firsts[value.id] = step_showing(chapter, event)
    step = _firsts[chapter].get(tensor.id, 0)
    return 0 if step == moment.step else step


def turn_of(moment: Moment, node: NodeStory) -> int:
    """The step at which this pass reaches the node, or else the one that made it."""
    story = moment.running_pass
    if story and (visit := story.visits.get(node.event.id)):
        return visit.first
    return node.event.step or (node.visits[0].first if node.visits else 0)


def links(moment: Moment) -> Iterator[tuple[str, int]]:
    """For the hook and the node of a step: what happens at another step, and which that is."""
    chapter, names, node = moment.chapter, moment.names, moment.node
    firings = [span.opening for span in enclosing(moment.span, events.Firing)]
    names_a_hook = isinstance(moment.event, events.Skipped | events.Removed)
    for event in [moment.event] if names_a_hook else firings:
        if hook := chapter.hooks.get(getattr(event, "hook", 0)):
            yield (f"{names.hook(hook.event.id)} is registered", hook.event.step)
    if node is None:
        return
    name = names.node(node.event.id)
    yield (f"{name} is made", node.event.step)
    if node.event.made_by and (visits := enclosing(node.span, events.Visit)):
        yield (f"{names.node(node.event.made_by)}, whose backward made it", visits[0].first)
    for visit in node.visits[:9]:
        if story := chapter.pass_around(visit):
            yield (f"pass {story.opening.number} reaches {name}", visit.first)
