"""A trace that can be stepped through. Every view reads it through here."""

from __future__ import annotations

import bisect
import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from teachgrad.debugger.chapter import Chapter
from teachgrad.debugger.names import Names
from teachgrad.debugger.stories import AnySpan, NodeState, NodeStory, PassStory, Span, enclosing
from teachgrad.debugger.syntax import Syntax
from teachgrad.recording import events
from teachgrad.recording.reader import TraceError, TraceFile

CHAPTERS_KEPT = 4


@dataclass(frozen=True)
class Moment:
    """The run, stopped at one step."""

    chapter: Chapter
    step: int

    @property
    def event(self) -> events.Event:
        return self.chapter.steps[self.step - self.chapter.first]

    @property
    def names(self) -> Names:
        return self.chapter.names

    @property
    def span(self) -> AnySpan | None:
        return self.chapter.span_of(self.event)

    @cached_property
    def running_pass(self) -> PassStory | None:
        return self.chapter.pass_around(self.span)

    @cached_property
    def visit(self) -> Span[events.Visit] | None:
        """The running pass's visit to a node, if the step is inside one."""
        visits, story = enclosing(self.span, events.Visit), self.running_pass
        return visits[0] if visits and story and visits[0].parent is story.span else None

    @property
    def visited_node(self) -> NodeStory | None:
        return self.chapter.node_around(self.visit)

    @property
    def node(self) -> NodeStory | None:
        """The node that this step is about, or else the one that the last such step was."""
        return self.chapter.nodes.get(self.chapter.focus[self.step - self.chapter.first][0])

    @property
    def place(self) -> events.Place | None:
        """The user's code to look at: for a node, the line that made it; for a hook, its body."""
        event, chapter = self.event, self.chapter
        if isinstance(event, events.Firing | events.Skipped) and event.hook in chapter.hooks:
            hook = chapter.hooks[event.hook].event
            if hook.origin != "engine" and (hook.defined or hook.at):
                return hook.defined or hook.at
        story = self.running_pass
        if self.visit and story and event.at in (None, story.opening.at):
            node = self.visited_node
            return (node and node.event.at) or story.opening.at
        return event.at or (story.opening.at if story else None)

    @cached_property
    def _running_passes(self) -> list[PassStory]:
        return [self.chapter.passes[span.opening.id] for span in enclosing(self.span, events.Pass)]

    def state_of(self, node: int) -> NodeState:
        """In the innermost pass that has to do with it."""
        for story in self._running_passes:
            state = story.state_of(node, self.step)
            if state != "idle":
                return state
        return "idle"


class Replay:
    """Only a few segments are parsed at a time, however long the trace is."""

    def __init__(self, file: TraceFile) -> None:
        self.file = file
        self.header = file.header
        self.syntax = syntax = Syntax(file.sources)

        @functools.lru_cache(CHAPTERS_KEPT)
        def chapter(index: int) -> Chapter:
            first = file.extents[index].steps + 1
            file.wait_for_segment(index)
            return Chapter(index, first, file.events_of(index), syntax)

        self.chapter = chapter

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
            chapter = self.chapter(len(self.file.extents) - 1)
        except TraceError:  # `at` will say what is wrong, to whoever goes that far
            return self.file.extents[-1][2:]
        numbers = [story.opening.number for story in chapter.passes.values()]
        return chapter.last, max([self.file.extents[-1].passes, *numbers])

    def index_of(self, step: int) -> int:
        """Of the segment that holds `step`."""
        self.file.wait_for(step)
        return max(0, bisect.bisect_left(self.file.extents, step, key=lambda each: each.steps) - 1)

    def at(self, step: int) -> Moment:
        """A step beyond either end means that end."""
        index = self.index_of(max(1, step))
        while not (chapter := self.chapter(index)).steps:
            if index == 0:
                raise TraceError(
                    f"{self.file.name} has no steps: it ends before anything happened."
                )
            index -= 1
        return Moment(chapter, min(max(step, chapter.first), chapter.last))

    def chapters(self) -> Iterator[Chapter]:
        index = 0
        while index < len(self.file.extents):
            yield self.chapter(index)
            index += 1

    def moments(self) -> Iterator[Moment]:
        for chapter in self.chapters():
            for step in range(chapter.first, chapter.last + 1):
                yield Moment(chapter, step)

    def warning(self) -> str:
        """What a reader should know about how the file ends."""
        self.wait_until_indexed()
        last = self.chapter(len(self.file.extents) - 1).steps[-1:]
        if self.file.warning or (last and isinstance(last[0], events.Exit)):
            return self.file.warning
        return f"{self.file.name} has no last line: the run was killed, or is still going."
