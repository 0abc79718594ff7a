"""Questions about a gradient, where it is simple enough to work out in the head."""

from __future__ import annotations

from collections.abc import Iterator

from teachgrad.debugger.explain.explanation import code
from teachgrad.debugger.quiz.question import Choice, Question, question
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import sent_by
from teachgrad.debugger.replay.numbers import brief, elements_of, number, tensors_in
from teachgrad.debugger.replay.origins import results_of
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import TensorValue, Value

MAX_ELEMENTS, MAX_SIZE, FINEST = 4, 10_000, 0.25
MAX_EVENTS = 200  # that are searched for wrong answers


def what_value(moment: Moment) -> Question | None:
    for prompt, value in _asked(moment):
        if isinstance(value, TensorValue) and _is_simple(value):
            return question(moment.step, prompt, brief(value), _wrong(moment, value))
    return None


def _asked(moment: Moment) -> Iterator[tuple[str, Value]]:
    names, visit = moment.names, moment.visit
    match event := moment.event:
        case events.GradChanged() if event.how == "retained" or (event.before and visit):
            yield f"What does `{names.tensor(event.tensor)}.grad` become?", event.after
        case events.End() if event.id in moment.segment.passes:
            results = list(tensors_in([event.result]))
            for value in results[:1]:
                yield f"What does `grad()` return{' first' * (len(results) > 1)}?", value
        case events.Ran():
            yield from _sending(moment, event.node, event.grads, event.sent)
        case events.Visit() if visit and visit.first == visit.last:
            yield from _sending(moment, event.node, event.grads, sent_by(visit))


def _sending(
    moment: Moment, node: int, grads: list[Value], sent: list[Value]
) -> Iterator[tuple[str, Value]]:
    history = moment.segment.nodes.get(node)
    if history is None or history.wrapper or history.order or len(grads) != 1:
        return  # the source has no formula for these to be worked out from
    name = code(moment.names.node(node))
    for edge, value in history.along_edges(sent):
        if history.inputs.count(edge[0]) == 1:
            target = code(moment.names.edge(*edge))
            yield f"{name} runs on {brief(grads[0])}. What does it send to {target}?", value


def _is_simple(tensor: TensorValue) -> bool:
    elements = elements_of(tensor) or []
    return 0 < len(elements) <= MAX_ELEMENTS and all(
        not isinstance(each, str) and abs(each) < MAX_SIZE and each % FINEST == 0
        and float(number(each)) == each
        for each in elements
    )  # fmt: skip


def _wrong(moment: Moment, right: TensorValue) -> Iterator[Choice]:
    """The run's other values of that shape, nearest first: a slip most often gives one of them."""
    segment = moment.segment
    near = range(moment.step - MAX_EVENTS // 2, moment.step + MAX_EVENTS // 2)
    for step in sorted(near, key=lambda each: abs(each - moment.step)):
        if not segment.first <= step <= segment.last:
            continue
        then = Moment(segment, step)
        shown = results_of(then.event)
        if isinstance(then.event, events.Firing) and then.span:
            shown = [*shown, then.span.result]
        for value in tensors_in(shown):
            if (
                value.shape == right.shape
                and _is_simple(value)
                and value.elements != right.elements
            ):
                yield Choice(brief(value))
    for factor in 2, 0, -1:
        elements = [factor * float(each) + 0.0 for each in right.elements or ()]
        if elements != right.elements:
            guess = TensorValue(0, 0, right.shape, elements=list(elements))
            yield Choice(brief(guess))
