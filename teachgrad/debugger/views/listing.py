"""A whole run as lines of text or as records, for `teachgrad show` and `Trace`."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from typing import Any, NamedTuple

from teachgrad.debugger import chain_rule
from teachgrad.debugger.chain_rule.edges import value_text
from teachgrad.debugger.explain import explain
from teachgrad.debugger.replay import Moment, Replay
from teachgrad.debugger.replay.numbers import brief, brief_exactly
from teachgrad.debugger.text import printable
from teachgrad.debugger.trace import events
from teachgrad.debugger.views.describe import describe, outcome_of
from teachgrad.debugger.views.worked import is_worked_at, rows_of, worked_rows

MAX_INDENT = 20
MAX_PLACE = 24
WIDTH = 80  # of an explanation, besides its indent
MATH_WIDTH = 100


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
                None if span.result is None else brief_exactly(span.result),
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
        return hook is not None and hook.origin != "engine"
    return isinstance(event, events.GradChanged) and event.how == "retained"


def _width_of_places(replay: Replay) -> int:
    """Enough for the last line of any source, short of a very long name."""
    replay.wait_until_indexed()
    syntax = replay.syntax
    ends = [(source, len(syntax.lines(source)), 0, 0, 0) for source in replay.file.sources]
    return min(max([9, *(len(syntax.where(end)) for end in ends)]), MAX_PLACE)


def timeline(replay: Replay, *, only_hooks: bool = False, explained: bool = False) -> Iterator[str]:
    header, shown, column = replay.header, 0, _width_of_places(replay)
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
        start = f"{moment.step:>5}  {printable(where):<{column}} {'  ' * min(depth, MAX_INDENT)}"
        yield start + text
        if explained:
            why = explain(moment)
            words = printable(why.text) + (f" [{why.rule}]" if why.rule else "")
            indent = " " * (len(start) + 4)
            yield from textwrap.wrap(
                words,
                WIDTH + len(indent),
                break_on_hyphens=False,
                initial_indent=indent,
                subsequent_indent=indent,
            )
            if is_worked_at(moment) and not isinstance(event, events.Skipped):
                yield from (indent + row.text for row in worked_rows(moment, WIDTH, grids=False))
    if only_hooks and not shown:
        has_any_fired = next(firings(replay), None) is not None
        yield "Only the engine's own hooks fired." if has_any_fired else "No hook fired."


def edges_as_json(replay: Replay) -> Iterator[dict[str, Any]]:
    """One record for each edge along which a gradient went."""
    for moment in filter(is_worked_at, replay.moments()):
        working = chain_rule.work(moment, in_full=True)
        if working is None or working.step != moment.step:
            continue
        for edge in working.edges:
            if edge.delivered is not None:
                yield {
                    "step": moment.step,
                    "node": working.node.event.name,
                    "to": edge.to,
                    "formula": edge.formula,
                    "worked": edge.worked_in_full,
                }


def math(replay: Replay) -> Iterator[str]:
    """The chain rule, worked at each node of every pass, and at each step of forward mode."""
    header, has_pass = replay.header, False
    yield printable(" · ".join(filter(None, [header.title, header.label])))
    for moment in replay.moments():
        event, names = moment.event, moment.names
        if isinstance(event, events.Pass):
            has_pass = True
            yield ""
            yield f"{moment.step:>5}  {describe(moment.segment, event).text}"
            for root, seed in zip(event.roots, event.seeds, strict=False):
                yield printable(f"{'':9}{names.edge(*root)} starts with the gradient {brief(seed)}")
        elif isinstance(event, events.GradChanged) and event.how == "accumulated":
            added = f"{value_text(event.before)} from before, plus that: " if event.before else ""
            grad = f"{names.tensor(event.tensor)}.grad"
            yield printable(f"{moment.step:>5}  {grad} = {added}{value_text(event.after)}")
        elif is_worked_at(moment):
            has_pass = True
            yield from _worked_step(moment)
    if not has_pass:
        yield "No backward pass ran."


def _worked_step(moment: Moment) -> Iterator[str]:
    if isinstance(moment.event, events.Skipped):
        title, rows = describe(moment.segment, moment.event).text, worked_rows(moment, MATH_WIDTH)
        rows = rows if chain_rule.why_skipped(moment) else []
    elif isinstance(moment.event, events.Tangent):
        title, rows = printable(f"{moment.event.name}, forwards"), worked_rows(moment, MATH_WIDTH)
    elif working := chain_rule.work(moment, in_full=True):
        title = printable(moment.names.node(working.node.event.id))
        rows = rows_of(working, chain_rule.paths_to(moment), MATH_WIDTH, grids=True)
    else:
        return
    yield f"{moment.step:>5}  {title}"
    yield from (" " * 9 + row.text for row in rows)
