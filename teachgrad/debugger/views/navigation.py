"""Finding the step to go to. A search may cross the whole trace, so it can be cancelled."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from pathlib import PureWindowsPath
from typing import Any, Literal, NamedTuple

from teachgrad._frames import cell_name, place_name
from teachgrad.debugger.replay import Moment, Replay
from teachgrad.debugger.replay.numbers import non_finite, tensors_in
from teachgrad.debugger.replay.origins import results_of
from teachgrad.debugger.replay.segment import Segment
from teachgrad.debugger.trace import events
from teachgrad.debugger.views.describe import describe
from teachgrad.debugger.views.listing import is_about_a_hook


class Search(NamedTuple):
    """A test for the steps to stop at, with its name for messages."""

    title: str
    matches: Callable[[Moment], bool]
    words: tuple[bytes, ...] = ()  # a segment whose text has none of these is not even parsed


def _of_kind(title: str, *kinds: type[events.Event]) -> Search:
    words = tuple(f'"{kind.__struct_config__.tag}"'.encode() for kind in kinds)
    return Search(title, lambda moment: isinstance(moment.event, kinds), words)


def _is_error(moment: Moment) -> bool:
    event = moment.event
    return isinstance(event, events.Raised) or (
        isinstance(event, events.Exit) and bool(event.error)
    )


def _has_non_finite(moment: Moment) -> bool:
    """Whether a value that the step shows holds a NaN or an infinity."""
    event, span = moment.event, moment.span
    shown = [event]
    if isinstance(event, events.Firing | events.Visit) and span:
        shown += [each for each in (span.child(events.Ran), span.end) if each and not each.step]
    return any(non_finite(each) for one in shown for each in tensors_in(results_of(one)))


def _concerns_a_hook(moment: Moment) -> bool:
    return isinstance(moment.event, events.Hook | events.Removed) or is_about_a_hook(moment)


HOOK = Search("hook", is_about_a_hook, (b'"firing"', b'"skipped"', b'"retained"'))
PASS = _of_kind("pass", events.Pass)
WARNING = _of_kind("warning", events.Warned, events.Skipped)
ERROR = Search("error", _is_error, (b'"raised"', b'"exit"'))
NON_FINITE = Search("NaN or infinity", _has_non_finite, (b'"nan', b'inf"', b'"infinities"'))

FILTERS = (
    Search("hooks", _concerns_a_hook, (*HOOK.words, b'"hook"')),
    _of_kind("backward", events.Pass, events.Visit, events.Ran, events.Captured, events.End),
    _of_kind("new nodes and tangents", events.Node, events.Tangent),
    _of_kind("modules", events.Call, events.Forward, events.Assigned, events.OptimizerStep),
    _of_kind(".grad", events.GradChanged, events.GradMissing),
    _of_kind("writes and cuts", events.Written, events.Cut, events.Tracking, events.Transfer),
    _of_kind("output and errors", events.Printed, events.Warned, events.Raised, events.Exit),
)


def any_of(title: str, searches: Iterable[Search]) -> Search:
    listed = list(searches)
    words = tuple(word for search in listed for word in search.words)
    return Search(
        title,
        lambda moment: any(search.matches(moment) for search in listed),
        words if all(search.words for search in listed) else (),
    )


def containing(text: str) -> Search:
    """Steps whose line in the timeline holds `text`, in any case."""
    wanted = text.casefold()

    def matches(moment: Moment) -> bool:
        event = moment.event
        said = getattr(event, "text", "") or getattr(event, "message", "")
        if isinstance(event, events.Firing):
            said = moment.names.hook(event.hook)  # the timeline cuts a long name short
        return wanted in f"{describe(moment.segment, event).text}\n{said}".casefold()

    return Search(f"match for {text!r}", matches)


def write_to(storage: int) -> Search:
    def matches(moment: Moment) -> bool:
        event = moment.event
        if isinstance(event, events.GradChanged) and event.before and event.after:
            return event.before.storage == event.after.storage == storage
        return isinstance(event, events.Written) and event.tensor.storage == storage

    return Search("write to that memory", matches, (str(storage).encode(),))


class Breakpoint(NamedTuple):
    """A place to stop at. It goes by name, so it holds in every iteration and after a rerun."""

    on: Literal["node", "hook", "module", "name", "line"]  # "name" is any of the first three
    name: str  # for a line, the path of its file
    line: int = 0

    def __str__(self) -> str:
        if self.on == "line" and cell_name(self.name):
            return place_name(self.name, self.line)
        if self.on == "line":
            return f"line {self.line} of {PureWindowsPath(self.name).name}"
        return f"{self.on} {self.name}"

    def search(self) -> Search:
        words = {"hook": HOOK.words, "module": (b'"call"',)}.get(self.on, ())
        return Search("breakpoint", self._matches, words)

    def _matches(self, moment: Moment) -> bool:
        if self.on != "line":
            on, names = _called(moment, moment.event)
            return self.on in (on, "name") and self.name in names
        place = moment.place
        if place is None or place[1] != self.line:
            return False
        return moment.segment.syntax.path(place[0]) == self.name and not _goes_on(moment)


def _called(moment: Moment, event: events.Event) -> tuple[Any, list[str]]:
    """What begins with `event`, and the names that it goes by, the most exact first."""
    names = moment.names
    match event:
        case events.Firing() | events.Skipped():
            return "hook", [names.hook(event.hook)]
        case events.Call():
            module = moment.segment.modules.get(event.module)
            return "module", [names.module(event.module), module.type if module else ""]
        case events.Visit():
            node = event.node
            return "node", [names.node(node), names.node_type(node), names.variable(node)]
    return "", []


def breakpoints_for(moment: Moment) -> Iterator[Breakpoint]:
    """The breakpoints that it makes sense to offer at a step."""
    around = [span.opening for span in moment.span.outwards()] if moment.span else []
    if isinstance(moment.event, events.Hook):
        yield Breakpoint("hook", moment.names.hook(moment.event.id))
    for event in [moment.event, *around]:
        on, names = _called(moment, event)
        if on in ("hook", "module"):
            yield Breakpoint(on, names[0])
    if node := moment.node:
        yield Breakpoint("node", moment.names.node(node.event.id))
        yield Breakpoint("node", node.event.name)
        if node.event.module:
            yield Breakpoint("module", moment.names.module(node.event.module))


def _goes_on(moment: Moment) -> bool:
    """Whether the step before was on the same line."""
    if moment.step == moment.segment.first:
        return False
    before, now = Moment(moment.segment, moment.step - 1).place, moment.place
    return before is not None and now is not None and before[:2] == now[:2]


def find(
    replay: Replay,
    search: Search,
    start: int,
    direction: int,
    cancelled: Callable[[], bool] = lambda: False,
) -> int | None:
    """The nearest such step after `start`, or with a `direction` of -1 before it."""
    index = replay.index_of(max(1, start))
    while 0 <= index < len(replay.file.extents) and not cancelled():
        replay.file.wait_for_segment(index)
        text = replay.file.text_of(index) if search.words else b""
        is_promising = not search.words or any(word in text for word in search.words)
        if is_promising and (step := find_in(replay.segment(index), search, start, direction)):
            return step
        index += direction
    return None


def find_in(
    segment: Segment, search: Search, start: int, direction: int, limit: int | None = None
) -> int | None:
    forwards = range(max(segment.first, start + 1), segment.last + 1)
    backwards = range(min(segment.last, start - 1), segment.first - 1, -1)
    steps = (forwards if direction > 0 else backwards)[:limit]
    return next((step for step in steps if search.matches(Moment(segment, step))), None)


def same_place(old: Moment, replay: Replay) -> int:
    """The step of another run that is most like `old`: near it, of its kind, on the same code."""

    def looks(moment: Moment) -> tuple[object, ...]:
        code = moment.segment.syntax.line(moment.place).strip() if moment.place else ""
        names = [name.partition(" #")[0] for name in _called(moment, moment.event)[1]]
        return type(moment.event), code, names

    near, wanted = replay.at(old.step), looks(old)
    steps = range(near.segment.first, near.segment.last + 1)
    nearest = sorted(steps, key=lambda step: abs(step - near.step))
    return next(
        (step for step in nearest if looks(Moment(near.segment, step)) == wanted), near.step
    )


def step_over(moment: Moment, direction: int) -> int:
    """To the neighbouring step that is not inside a span which begins or ends here."""
    segment, event, span = moment.segment, moment.event, moment.span
    if direction > 0:
        if isinstance(event, events.Opening) and span:
            return min(span.last, segment.last) + 1
        return moment.step + 1
    if isinstance(event, events.End) and span:
        return span.first
    if moment.step == segment.first:
        return moment.step - 1
    before, depth = Moment(segment, moment.step - 1), segment.depth_of(event)
    inner = [
        each for each in (before.span.outwards() if before.span else ()) if each.depth >= depth
    ]
    return inner[-1].first if inner else before.step


def step_out(moment: Moment, direction: int) -> int | None:
    """To just after the span around this step, or back to its start. None if there is none."""
    if direction < 0 and isinstance(moment.event, events.End) and moment.span:
        return moment.span.first
    around = moment.segment.spans.get(moment.event.span)
    if around is None:
        return None
    ends_in_a_step = around.end is not None and bool(around.end.step)
    after = min(around.last, moment.segment.last) + (not ends_in_a_step)
    return after if direction > 0 else around.first


def hooks_that_fired(replay: Replay, cancelled: Callable[[], bool] = lambda: False) -> set[int]:
    replay.wait_until_indexed()
    fired: set[int] = set()
    for index in range(len(replay.file.extents)):
        if cancelled():
            break
        found = replay.file.events_with(index, b'"firing"')
        fired.update(event.hook for event in found if isinstance(event, events.Firing))
    return fired
