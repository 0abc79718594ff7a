"""The Trace Event format, which Perfetto and chrome://tracing read.

A trace has no clock, so each step is given one millisecond.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from teachgrad.debugger.explain import explain
from teachgrad.debugger.replay import Moment, Replay
from teachgrad.debugger.text import printable
from teachgrad.debugger.trace import events
from teachgrad.debugger.views.describe import describe
from teachgrad.debugger.views.memory import bytes_at

TICKS_PER_STEP = 1000  # the format counts microseconds
CATEGORIES = {"visit": "node", "firing": "hook", "call": "module", "node": "forward"}


def lines(replay: Replay) -> Iterator[str]:
    yield '{"displayTimeUnit": "ms", "traceEvents": [\n'
    title = printable(" · ".join(filter(None, [replay.header.title, replay.header.engine])))
    yield json.dumps(
        {"ph": "M", "pid": 1, "tid": 1, "name": "process_name", "args": {"name": title}}
    )
    for record in _records(replay):
        yield ",\n" + json.dumps({"pid": 1, **record})
    yield "\n]}\n"


def _records(replay: Replay) -> Iterator[dict[str, Any]]:
    threads, held = set(), 0
    for moment in replay.moments():
        event = moment.event
        when = {"tid": event.thread + 1, "ts": moment.step * TICKS_PER_STEP}
        if event.thread not in threads:
            threads.add(event.thread)
            name = f"thread {event.thread + 1}"
            yield {"ph": "M", "tid": when["tid"], "name": "thread_name", "args": {"name": name}}
        yield {"ph": "X", **when, **_slice(moment)}
        before, held = held, bytes_at(moment.segment, moment.step)
        if held != before:
            yield {"ph": "C", **when, "name": "saved tensors", "args": {"bytes": held}}


def _slice(moment: Moment) -> dict[str, Any]:
    """A step that opens a span lasts as long as the span, so the steps inside nest under it."""
    event, span, tag = moment.event, moment.span, str(moment.event.__struct_config__.tag)
    opens = span is not None and span.opening is event
    last = min(span.last, moment.segment.last) if span and opens else moment.step
    text, (why, rule) = describe(moment.segment, event).text, explain(moment)
    details = {"step": moment.step, "what": text, "why": printable(why), "rule": rule}
    if moment.place:
        details["where"] = printable(moment.segment.syntax.where(moment.place))
    category = CATEGORIES.get(tag, tag)
    return {
        "dur": (max(last, moment.step) - moment.step + 1) * TICKS_PER_STEP,
        "name": printable(_name(moment)) or text,
        "cat": "pass end" if isinstance(event, events.End) else category,
        "args": details,
    }


def _name(moment: Moment) -> str:
    """Without values, so that the slices of one node or hook share a name and a colour."""
    match event := moment.event:
        case events.Visit():
            return moment.names.node_type(event.node)
        case events.Firing():
            return moment.names.hook(event.hook)
        case events.Node():
            return f"+ {event.name}"
    return ""
