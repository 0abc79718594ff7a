"""A trace that can be stepped through. Every view reads it through here."""

from __future__ import annotations

import bisect
import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from teachgrad.debugger.replay.histories import (
    AnySpan,
    NodeHistory,
    NodeState,
    PassHistory,
    Span,
    enclosing,
)
from teachgrad.debugger.replay.names import Names
from teachgrad.debugger.replay.segment import Segment
from teachgrad.debugger.replay.syntax import Syntax
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.reader import TraceError, TraceFile

SEGMENTS_KEPT = 4


@dataclass(frozen=True)
class Moment:
    """The run, stopped at one step."""

    segment: Segment
    step: int

    @property
    def event(self) -> events.Event:
        return self.segment.steps[self.step - self.segment.first]

    @property
    def chapter(self) -> Segment:
        """The released name of `segment`."""
        return self.segment

    @property
    def names(self) -> Names:
        return self.segment.names

    @property
    def span(self) -> AnySpan | None:
        return self.segment.span_of(self.event)

    @cached_property
    def running_pass(self) -> PassHistory | None:
        return self.segment.pass_around(self.span)

    @cached_property
    def visit(self) -> Span[events.Visit] | None:
        """The running pass's visit to a node, if the step is inside one."""
        visits, history = enclosing(self.span, events.Visit), self.running_pass
        return visits[0] if visits and history and visits[0].parent is history.span else None

    @property
    def visited_node(self) -> NodeHistory | None:
        return self.segment.node_around(self.visit)

    @property
    def node(self) -> NodeHistory | None:
        """The node that this step is about, or else the one that the last such step was."""
        return self.segment.nodes.get(self.segment.focus[self.step - self.segment.first][0])

    @property
    def place(self) -> events.Place | None:
        """The user's code to look at: for a node, the line that made it; for a hook, its body."""
        event, segment = self.event, self.segment
        if isinstance(event, events.Firing | events.Skipped) and event.hook in segment.hooks:
            hook = segment.hooks[event.hook].event
            if hook.origin != "engine" and (hook.defined or hook.at):
                return hook.defined or hook.at
        history = self.running_pass
        if self.visit and history and event.at in (None, history.opening.at):
            node = self.visited_node
            return (node and node.event.at) or history.opening.at
        return event.at or (history.opening.at if history else None)

    @cached_property
    def _running_passes(self) -> list[PassHistory]:
        return [self.segment.passes[span.opening.id] for span in enclosing(self.span, events.Pass)]

    def state_of(self, node: int) -> NodeState:
        """The state of a node in the innermost running pass that involves it."""
        for history in self._running_passes:
            state = history.state_of(node, self.step)
            if state != "idle":
                return state
        return "idle"


class Replay:
    """Only a few segments are parsed at a time, however long the trace is."""

    def __init__(self, file: TraceFile) -> None:
        self.file = file
        self.header = file.header
        self.syntax = syntax = Syntax(file.sources)

        @functools.lru_cache(SEGMENTS_KEPT)
        def segment(index: int) -> Segment:
            first = file.extents[index].steps + 1
            file.wait_for_segment(index)
            return Segment(index, first, file.events_of(index), syntax)

        self.segment = self.chapter = segment  # `chapter` is its released name

    @property
    def is_indexed(self) -> bool:
        return self.file.indexed

    def wait_until_indexed(self) -> None:
        self.file.wait_for(math.inf)

    def totals(self) -> tuple[int, int]:
        """How many steps and passes there are. Until the file is indexed, how many at least."""
        return self._final_totals if self.file.indexed else self.file.extents[-1][2:]

    @cached_property
    def _final_totals(self) -> tuple[int, int]:
        try:
            segment = self.segment(len(self.file.extents) - 1)
        except TraceError:  # `at` will say what is wrong, to whoever goes that far
            return self.file.extents[-1][2:]
        numbers = [history.opening.number for history in segment.passes.values()]
        return segment.last, max([self.file.extents[-1].passes, *numbers])

    def index_of(self, step: int) -> int:
        """The index of the segment that holds `step`."""
        self.file.wait_for(step)
        return max(0, bisect.bisect_left(self.file.extents, step, key=lambda each: each.steps) - 1)

    def at(self, step: int) -> Moment:
        """The run at `step`. A step beyond either end means that end."""
        index = self.index_of(max(1, step))
        while not (segment := self.segment(index)).steps:
            if index == 0:
                raise TraceError(
                    f"{self.file.name} has no steps: it ends before anything happened."
                )
            index -= 1
        return Moment(segment, min(max(step, segment.first), segment.last))

    def segments(self) -> Iterator[Segment]:
        index = 0
        while index < len(self.file.extents):
            yield self.segment(index)
            index += 1

    chapters = segments  # the released name

    def moments(self) -> Iterator[Moment]:
        for segment in self.segments():
            for step in range(segment.first, segment.last + 1):
                yield Moment(segment, step)

    def warning(self) -> str:
        """What a reader should know about how the file ends."""
        self.wait_until_indexed()
        last = self.segment(len(self.file.extents) - 1).steps[-1:]
        if self.file.warning or (last and isinstance(last[0], events.Exit)):
            return self.file.warning
        return f"{self.file.name} has no last line: the run was killed, or is still going."
