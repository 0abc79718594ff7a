"""A run as a row of facts that do not depend on ids, line numbers or who recorded it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Literal, NamedTuple, TypeAlias

from teachgrad.debugger.chapter import Chapter
from teachgrad.debugger.hook_kinds import kind_of
from teachgrad.debugger.replay import Replay
from teachgrad.recording import events
from teachgrad.recording.values import Value

Topic: TypeAlias = Literal[
    "hooks", "node order", "passes", "calls", "gradients", "writes", "errors", "values"
]
Values: TypeAlias = dict[str, Value]
Content: TypeAlias = tuple[Topic, Hashable, Values]


class Fact(NamedTuple):
    topic: Topic
    key: Hashable  # equal for the same thing in two runs
    values: Values  # by what to call them
    chapter: Chapter
    event: events.Event

    @property
    def is_counted(self) -> bool:
        """The rest of a span is not a second hook, node or call."""
        return self.topic == "errors" or not isinstance(self.event, events.End | events.Ran)


class Facts:
    def __init__(self, replay: Replay, observed: set[str]) -> None:
        self._replay = replay
        self._observed = observed  # by both recorders
        self.registrations: Counter[Hashable] = Counter()
        self.registered: dict[Hashable, Fact] = {}  # the latest of each
        self.has_broken_off = False  # its facts have run out, though the program went on

    def __iter__(self) -> Iterator[Fact]:
        is_whole = False
        self._replay.wait_until_indexed()
        for chapter in self._replay.chapters():
            for event in chapter.events:
                if event.carried:
                    continue
                if isinstance(event, events.Hook):
                    self._note_registration(chapter, event)
                elif content := self._content(chapter, event):
                    is_whole = isinstance(event, events.Exit)
                    topic, key, values = content
                    story = chapter.pass_around(chapter.spans.get(event.span))
                    function = story and story.opening.function  # `grad` is no match for `backward`
                    yield Fact(topic, (key, function), values, chapter, event)
        self.has_broken_off = not is_whole

    def _note_registration(self, chapter: Chapter, hook: events.Hook) -> None:
        if hook.origin == "engine" or hook.at is None or hook.moved_from:
            return
        target = _node_type(chapter, hook.node), _module_type(chapter, hook.owner)
        key = hook.kind, hook.name, target
        self.registrations[key] += 1
        self.registered[key] = Fact("hooks", key, {}, chapter, hook)

    def _content(self, chapter: Chapter, event: events.Event) -> Content | None:
        if event.__struct_config__.tag not in self._observed:
            return None
        match event:
            case events.Firing() | events.Skipped():
                return _about_hook(chapter, event)
            case events.Call():
                key: Hashable = "call", _module_type(chapter, event.module), event.direct
                # A direct call may be seen with its defaults filled in.
                given = _numbered("argument", event.args) | event.kwargs
                return "calls", key, {} if event.direct else given
            case events.OptimizerStep():
                return "calls", ("step", event.type), {}
            case events.Pass():
                flags = event.function, event.retain_graph, event.create_graph
                return "passes", flags, _numbered("starting gradient", event.seeds)
            case events.Visit():
                key = "visit", _node_type(chapter, event.node)
                return "node order", key, _numbered("incoming gradient", event.grads)
            case events.Ran():
                return "node order", ("ran", _node_type(chapter, event.node)), _sent(chapter, event)
            case events.Captured():
                return "gradients", "captured", _numbered("gradient", event.grads)
            case events.GradChanged() if event.how in ("accumulated", "retained"):
                return "gradients", event.how, {".grad": event.after}
            case events.Written():
                return "writes", ("written", event.operation), {"the new value": event.tensor}
            case events.Cut():
                return "writes", ("cut", event.how, event.operation), {}
            case events.End():
                return self._about_end(chapter, event)
            case events.Exit() if not event.cut_short:
                return "errors", ("exit", event.status, event.error), {}
        return None

    def _about_end(self, chapter: Chapter, end: events.End) -> Content | None:
        span = chapter.spans.get(end.id)
        if span is None or (begun := self._content(chapter, span.opening)) is None:
            return None
        topic, key, given = begun
        if end.error:
            return "errors", ("failed", key, end.error), {}
        if isinstance(span.opening, events.Visit):  # what its post-hooks did, they have told
            return topic, ("end", key), {}
        if _has_no_values(chapter, span.opening):
            return topic, ("end", key), {}
        values: Values = {"the result": end.result}
        if isinstance(span.opening, events.Firing):
            after = span.opening.args if end.mutated is None else end.mutated
            values |= {f"{name} afterwards": each for name, each in zip(given, after, strict=False)}
        return topic, ("end", key), values


def _about_hook(chapter: Chapter, event: events.Firing | events.Skipped) -> Content | None:
    story = chapter.hooks.get(event.hook)
    if story is None or story.event.origin == "engine":
        return None
    hook = story.event
    if isinstance(event, events.Skipped):
        return "hooks", ("skipped", hook.name), {}
    given = {} if _has_no_values(chapter, event) else kind_of(hook.kind).arguments(event)
    return "hooks", (hook.kind, hook.name), given


def _has_no_values(chapter: Chapter, event: events.Event) -> bool:
    """When a layer registers its weights, they hold whatever was in their memory."""
    hook = chapter.hooks.get(event.hook) if isinstance(event, events.Firing) else None
    return hook is not None and hook.event.kind == "parameter_registration"


def _sent(chapter: Chapter, ran: events.Ran) -> Values:
    story = chapter.nodes.get(ran.node)
    sent = [value for _, value in story.along_edges(ran.sent)] if story else []
    return _numbered("outgoing gradient", sent)


def _numbered(noun: str, values: list[Value]) -> Values:
    if len(values) == 1:
        return {f"the {noun}": values[0]}
    return {f"{noun} {at}": value for at, value in enumerate(values)}


def _node_type(chapter: Chapter, node: int) -> str:
    return chapter.nodes[node].event.name if node in chapter.nodes else ""


def _module_type(chapter: Chapter, module: int) -> str:
    return chapter.modules[module].type if module in chapter.modules else ""
