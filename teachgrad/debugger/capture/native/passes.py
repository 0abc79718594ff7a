"""Backward passes, and their visits to nodes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from teachgrad.core.engine.node import Grads, Node
from teachgrad.core.engine.task import GraphTask
from teachgrad.debugger.capture.native.part import Part, guarded
from teachgrad.debugger.capture.recorder import Span
from teachgrad.debugger.trace import events

if TYPE_CHECKING:
    from teachgrad.debugger.capture.native import Probe


class Running:
    """A pass that is under way."""

    def __init__(self, span: Span, number: int) -> None:
        self.span = span
        self.number = number
        self.visit: Span | None = None
        self.steps_at_visit = 0


class PassProbe(Part):
    def __init__(self, probe: Probe) -> None:
        super().__init__(probe)
        self._running: dict[GraphTask, Running] = {}

    @contextmanager
    def running(self, task: GraphTask, seeds: Grads) -> Iterator[None]:
        running = self._begin(task, seeds)
        try:
            yield
        except BaseException as error:
            if running is not None:
                self.recorder.thread.span = (
                    running.visit or running.span
                )  # it may be another thread's
                self.fail(running.span, error)
            raise
        finally:
            self._running.pop(task, None)
        if running is not None:
            self._end(task, running.span)

    @guarded
    def _begin(self, task: GraphTask, seeds: Grads) -> Running:
        number, graph = self.recorder.next_pass(), self.probe.graph
        opening = events.Pass(
            self.recorder.new_id(),
            number,
            "backward" if task.accumulates else "grad",
            graph.edges(task.roots),
            self.values.each(seeds),
            None if task.inputs is None else graph.edges(task.inputs),
            task.retain_graph,
            task.create_graph,
            [self.ids.of(node) for node in task.waiting if node not in task.to_reach],
            at=self.here(),
        )
        running = self._running[task] = Running(self.recorder.begin(opening), number)
        return running

    @guarded
    def _end(self, task: GraphTask, span: Span) -> None:
        self.values.recent_stats.clear()
        result = None if task.accumulates else self.values.of(tuple(task.captured))
        self.recorder.end(span, events.End(span.opening.id, result, at=span.opening.at), step=True)

    @guarded
    def node_reached(self, task: GraphTask, node: Node, arrived: Grads) -> None:
        if running := self._running.get(task):  # else it began before the recording did
            visit = events.Visit(
                self.recorder.new_id(), self.probe.graph.id_of(node), self.values.each(arrived)
            )
            running.visit = self.recorder.begin(visit, parent=running.span)
            running.steps_at_visit = self.recorder.steps

    @guarded
    def node_captured(self, task: GraphTask, node: Node, grads: Grads) -> None:
        if (running := self._running.get(task)) and running.visit:
            self.recorder.emit(events.Captured(self.ids.of(node), self.values.each(grads)))
            self._leave(running, events.End(running.visit.opening.id))

    @guarded
    def node_ran(self, task: GraphTask, node: Node, grads: Grads, sent: Grads) -> None:
        if (running := self._running.get(task)) and running.visit:
            visit = running.visit.opening
            assert isinstance(visit, events.Visit)
            eventful = self.recorder.steps != running.steps_at_visit
            given = self.values.each(grads) if eventful else visit.grads
            # Where nothing else happens at a node, the visit and the run are one step.
            is_step = bool(sent) and (eventful or bool(node._post_hooks))
            self.recorder.emit(events.Ran(visit.node, given, self.values.each(sent)), step=is_step)

    @guarded
    def node_left(self, task: GraphTask, node: Node, sent: Grads) -> None:
        if (running := self._running.get(task)) and running.visit:
            targets = dict.fromkeys(target for target, _ in node.next_functions if target)
            end = events.End(
                running.visit.opening.id,
                self.values.of(sent) if node._post_hooks else None,
                ready=[self.ids.of(target) for target in targets if not task.waiting[target]],
                released=not task.retain_graph,
            )
            if end.released and node._kept_tensors:
                node_id = self.ids.of(node)
                self.recorder.keep(node_id, "released", events.Released(node_id, running.number))
            self._leave(running, end)

    def _leave(self, running: Running, end: events.End) -> None:
        assert running.visit is not None
        self.recorder.end(running.visit, end)
        running.visit = None
