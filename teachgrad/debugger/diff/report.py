"""A comparison as lines of text."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import PurePath

from teachgrad.debugger.diff import Comparison, Difference
from teachgrad.debugger.diff.facts import Fact, Topic
from teachgrad.debugger.replay import Moment, Replay
from teachgrad.debugger.replay.hook_kinds import kind_of
from teachgrad.debugger.replay.origins import step_showing
from teachgrad.debugger.text import count, listed, printable, sentence, shorten
from teachgrad.debugger.trace import events
from teachgrad.debugger.views.describe import describe

SIDES = "AB"
MAX_HOOKS = 10
MAX_CODE = 100
NOUNS: dict[Topic, tuple[str, str]] = {
    "passes": ("pass", "passes"),
    "node order": ("node", "nodes"),
    "hooks": ("hook firing", "hook firings"),
    "gradients": ("stored gradient", "stored gradients"),
    "calls": ("call", "calls"),
    "writes": ("write or cut", "writes and cuts"),
    "errors": ("error or ending", "errors and endings"),
}


ALWAYS_COUNTED: tuple[Topic, ...] = ("passes", "node order", "hooks")


def report(result: Comparison, replays: tuple[Replay, Replay]) -> Iterator[str]:
    return map(printable, _lines(result, replays))


def _lines(result: Comparison, replays: tuple[Replay, Replay]) -> Iterator[str]:
    for side, replay in zip(SIDES, replays, strict=True):
        header = replay.header
        name = replay.file.name
        is_named = PurePath(name).stem == PurePath(header.title).stem or header.title in name
        title = "" if is_named else header.title
        parts = [name, title, f"{header.engine} {header.engine_version}"]
        yield f"{side}  {' · '.join(filter(None, parts))}"
    yield ""
    if result.first is None:
        matched = [count(result.matched[each], *NOUNS[each]) for each in ALWAYS_COUNTED]
        matched += [count(result.values_compared, "value")] * bool(result.values_compared)
        yield f"No difference in {listed(matched)}."
    else:
        yield from _difference("The first difference", result.first)
        if result.first_in_structure and result.first_in_structure != result.first:
            yield from _difference("The first that is not in values", result.first_in_structure)
        yield from _summary(result)
    if result.values_within_rounding:
        noisy = count(result.values_within_rounding, "value")
        yield f"Rounding noise, left where larger numbers cancel, is not counted ({noisy})."
    if result.has_drift and (result.first or result.values_within_rounding):
        yield "A parameter's gradient is only rounding noise, which the optimizer scales up to real"
        yield "steps. So its module's output is not compared, though what follows from that is."
    if result.is_partial:
        yield "One recording stops before its run did, so the two are compared up to there."
    if any(replay.header.values == "shapes" for replay in replays):
        yield "A trace holds only shapes, so no numbers are compared."


def _difference(title: str, difference: Difference) -> Iterator[str]:
    detail = f" {sentence(difference.detail)}." if difference.detail else ""
    yield f"{title} is in {difference.topic}.{detail}"
    for side, fact, before in zip(SIDES, difference.sides, difference.before, strict=True):
        if fact is not None:
            yield from _step(f"  {side}  ", fact)
        elif before is not None:
            yield from _step(f"  {side}  has nothing like it after ", before)
        else:
            yield f"  {side}  has nothing like it"
    yield ""


def _step(start: str, fact: Fact) -> Iterator[str]:
    segment, event = fact.segment, fact.event
    if isinstance(event, events.Hook):
        yield f"{start}registers {_hook(fact)}"
        yield from _source(fact, event.at)
        return
    if not segment.first <= (step := step_showing(segment, event)) <= segment.last:
        yield f"{start}a step that the trace has lost"
        return
    moment = Moment(segment, step)
    text = describe(segment, moment.event).text
    if isinstance(event, events.End) and event.step != step:
        text += f", which raises {event.error}" if event.error else ", as it returns"
    yield f"{start}step {step}: {text}"
    yield from _source(fact, moment.place)
    if isinstance(moment.event, events.Firing) and moment.event.hook in segment.hooks:
        hook = segment.hooks[moment.event.hook].event
        if hook.at and (moment.place is None or hook.at[:2] != moment.place[:2]):
            yield from _source(fact, hook.at)


def _source(fact: Fact, place: events.Place | None) -> Iterator[str]:
    if place is not None:
        syntax = fact.segment.syntax
        code = shorten(syntax.line(place).strip(), MAX_CODE)
        yield f"       {syntax.file_and_line(place)}  {code}".rstrip()


def _hook(fact: Fact, *, on: bool = True) -> str:
    hook, names = fact.event, fact.segment.names
    assert isinstance(hook, events.Hook)
    name = "" if hook.kind == "retain_grad" else f" `{names.hook(hook.id)}`"
    return f"the {kind_of(hook.kind).title}{name}" + f" on {names.target(hook)}" * on


def _summary(result: Comparison) -> Iterator[str]:
    yield f"{'':20}{'in both':>10}{'only in A':>11}{'only in B':>11}"
    for topic, (_, plural) in NOUNS.items():
        counts = result.matched[topic], result.unmatched[0][topic], result.unmatched[1][topic]
        if any(counts[1:]) or (counts[0] and topic != "errors"):
            yield f"{plural:20}{counts[0]:>10,}{counts[1]:>11,}{counts[2]:>11,}"
    if result.values_compared:
        yield ""
        yield f"{result.values_differing:,} of {count(result.values_compared, 'value')} differ."
    for surplus in result.extra_hooks[:MAX_HOOKS]:
        side, fact = surplus.side, surplus.example
        place, syntax = fact.event.at, fact.segment.syntax
        where = f" ({syntax.file_and_line(place)})" if place else ""
        if surplus.in_other:
            times = f"{count(surplus.in_own, 'time')}, and {SIDES[1 - side]} {surplus.in_other}"
            yield f"{SIDES[side]} registers {_hook(fact, on=False)}{where} {times}."
        else:
            yield f"Only {SIDES[side]} registers {_hook(fact)}{where}."
    if (more := len(result.extra_hooks) - MAX_HOOKS) > 0:
        yield f"… and {count(more, 'more hook')}."
