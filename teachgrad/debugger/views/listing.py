"""A whole run as lines of text or as records, for `teachgrad show` and `Trace`."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from typing import Any, NamedTuple

from teachgrad.debugger.explain import explain
from teachgrad.debugger.replay import Moment, Replay
from teachgrad.debugger.replay.numbers import brief
from teachgrad.debugger.text import printable
from teachgrad.debugger.trace import events
from teachgrad.debugger.views.describe import describe, outcome_of

MAX_INDENT = 20


class Firing(NamedTuple):
    """One call of one hook."""

    step: int
    kind: str
    hook: str  # the function's `__name__`
    origin: str  # "user", "library" or "engine"
    pass_number: int | None  # None outside a backward pass
    target: str  # what the hook is registered on
    given: str
    returned: str | None  # None if it returned None
    error: str | None  # the type of the exception that it raised

    def as_json(self) -> dict[str, Any]:
        return {key.removesuffix("_number"): value for key, value in self._asdict().items()}


def _pass_number(moment: Moment) -> int | None:
    return moment.running_pass.opening.number if moment.running_pass else None


def firings(replay: Replay) -> Iterator[Firing]:
    """In the order in which they began."""
    for moment in replay.moments():
        event, segment = moment.event, moment.segment
        if isinstance(event, events.Firing) and event.hook in segment.hooks:
            hook, span = segment.hooks[event.hook].event, segment.spans[event.id]
            yield Firing(
                moment.step,
                hook.kind,
                hook.name,
                hook.origin,
                _pass_number(moment),
                segment.names.target(hook),
                brief(outcome_of(segment, span)[0]),
                None if span.result is None else brief(span.result),
                span.error or None,
            )


def steps_as_json(replay: Replay) -> Iterator[dict[str, Any]]:
    for moment in replay.moments():
        event, place = moment.event, moment.place
        yield {
            "step": moment.step,
            "event": event.__struct_config__.tag,
            "depth": moment.segment.depth_of(event),
            "pass": _pass_number(moment),
            "text": describe(moment.segment, event).text,
            "file": place and replay.syntax.path(place[0]),
            "line": place and place[1],
        }


def is_about_a_hook(moment: Moment) -> bool:
    """A hook that is not the engine's own fires, or is skipped."""
    event = moment.event
    if isinstance(event, events.Firing | events.Skipped):
        hook = moment.segment.hooks.get(event.hook)
        return hook is not None and hook.event.origin != "engine"
    return isinstance(event, events.GradChanged) and event.how == "retained"


def timeline(replay: Replay, *, only_hooks: bool = False, explained: bool = False) -> Iterator[str]:
    header, shown = replay.header, 0
    yield printable(" · ".join(filter(None, [header.title, header.label])))
    for moment in replay.moments():
        event, segment = moment.event, moment.segment
        depth, text = segment.depth_of(event), describe(segment, event).text
        if only_hooks:
            is_error = isinstance(event, events.Exit) and bool(event.error)
            if not (is_about_a_hook(moment) or isinstance(event, events.Pass) or is_error):
                continue
            depth = int(bool(moment.running_pass) and not isinstance(event, events.Pass))
            if isinstance(event, events.Firing | events.Skipped):
                text += printable(f" on {segment.names.target(segment.hooks[event.hook].event)}")
            shown += is_about_a_hook(moment)
        where = replay.syntax.where(moment.place) if moment.place else ""
        start = f"{moment.step:>5}  {printable(where):<9} {'  ' * min(depth, MAX_INDENT)}"
        yield start + text
        if explained:
            why = explain(moment)
            words = printable(why.text) + (f" [{why.rule}]" if why.rule else "")
            indent = " " * (len(start) + 4)
            yield from textwrap.wrap(
                words,
                80 + len(indent),
                break_on_hyphens=False,
                initial_indent=indent,
                subsequent_indent=indent,
            )
    if only_hooks and not shown:
        yield "No hook fired."
