"""One pass that is under way, and its visits to nodes.

At a node the engine calls tensor hooks, pre-hooks, the node and post-hooks (`node-order`). The
first hook of each stage, whoever's it is, tells that the stage before is over. So each method here
may be called several times in a visit, and acts the first time.
"""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import torch

from teachgrad.debugger.capture.pytorch import internals
from teachgrad.debugger.capture.pytorch.gradients import Retention
from teachgrad.debugger.capture.pytorch.graph import Known
from teachgrad.debugger.capture.recorder import Span
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import NOT_SEEN, TensorValue, Value

if TYPE_CHECKING:
    from teachgrad.debugger.capture.pytorch.probe import Probe

Grad = torch.Tensor | None


class Visit:
    def __init__(self, known: Known, span: Span, grads: list[Value], steps: int) -> None:
        self.known = known
        self.span = span
        self.grads = grads  # as the tensor hooks have left them
        self.steps = steps  # of the trace, when it began
        self.has_started = self.has_run = self.has_post_hooks = self.is_accumulating = False
        self.grad_before: TensorValue | None = None  # of its leaf
        self.hook_is_open = False  # a tensor hook has begun, and has not returned


class Running:
    def __init__(
        self,
        probe: Probe,
        span: Span,
        waiting: Counter[Known],
        to_run: set[Known],
        retentions: dict[int, list[Retention]],
    ) -> None:
        assert isinstance(span.opening, events.Pass)
        self.probe, self.recorder, self.values = probe, probe.recorder, probe.values
        self.span, self.opening = span, span.opening
        self.waiting = waiting
        self.pass_id: int | None = None
        self.started_by = threading.get_ident()
        self._to_run = to_run
        self._nodes_run = 0
        self._retentions = retentions
        self._visits: dict[int, Visit] = {}  # by thread: each device has its own
        self._at_door: dict[Known, dict[int, Grad]] = {}

    def _visit_to(self, known: Known | None = None) -> Visit | None:
        visit = self._visits.get(threading.get_ident())
        return visit if visit and known in (None, visit.known) else None

    # The stages of a visit

    def at_door(self, known: Known, output: int, grad: Grad) -> None:
        if self._visit_to(known) is None:
            self._at_door.setdefault(known, {})[output] = grad
            if output == known.width - 1:
                self.reach(known, {})

    def reach(self, known: Known, grads: Mapping[int, Grad]) -> Visit:
        if visit := self._visit_to(known):
            return visit
        self._leave_unrun(threading.get_ident())
        grads = {**grads, **self._at_door.pop(known, {})}
        self.recorder.thread.span = self.span
        self._meet(list(grads.values()))  # sums, in a pass that makes a graph
        given = [
            self.values.of(grads[at]) if at in grads else NOT_SEEN for at in range(known.width)
        ]
        span = self.recorder.begin(events.Visit(self.recorder.new_id(), known.id, given))
        visit = Visit(known, span, list(given), self.recorder.steps)
        self._visits[threading.get_ident()] = visit
        return visit

    def tensor_hook_returned(self, output: int, changed: Value) -> None:
        if (visit := self._visit_to()) and output < len(visit.grads):
            visit.grads[output], visit.hook_is_open = changed or visit.grads[output], False

    def start(self, known: Known, grads: Sequence[Grad]) -> None:
        visit = self.reach(known, dict(enumerate(grads)))
        if visit.has_started:
            return
        visit.has_started = True
        self._look_at_retained(known)
        if known.is_leaf:
            visit.is_accumulating = True
            visit.grad_before = self.values.optional(internals.running_node().variable.grad)

    def accumulated(self) -> None:
        if (visit := self._visit_to()) and visit.is_accumulating:
            visit.is_accumulating = False
            leaf = internals.running_node().variable
            self.probe.gradients.changed("accumulated", leaf, visit.grad_before)

    def ran(
        self, known: Known, sent: Sequence[Grad], grads: Sequence[Grad], *, has_post_hooks: bool
    ) -> None:
        if (visit := self._visit_to(known)) is None or visit.has_run:
            return
        visit.has_run, visit.has_post_hooks = True, has_post_hooks
        if known.is_custom:
            self.values.forget_statistics()
        self.accumulated()
        self._meet(sent)
        opening = visit.span.opening
        assert isinstance(opening, events.Visit)
        eventful = self.recorder.steps != visit.steps
        given = self.values.each(grads) if eventful else opening.grads
        # Where nothing else happens at a node, the visit and the run are one step.
        is_step = bool(sent) and (eventful or has_post_hooks)
        self.recorder.emit(events.Ran(known.id, given, self.values.each(sent)), step=is_step)

    def leave(self, known: Known, sent: Sequence[Grad]) -> None:
        if (visit := self._visit_to(known)) is None or _is_an_anomaly(sent):
            return
        self._nodes_run += 1
        self.waiting.subtract(known.inputs)
        end = events.End(
            visit.span.opening.id,
            self.values.of(sent) if visit.has_post_hooks else None,
            ready=[each.id for each in dict.fromkeys(known.inputs) if not self.waiting[each]],
            released=not self.opening.retain_graph,
        )
        if end.released and known.saves:
            self.recorder.keep(known.id, "released", events.Released(known.id, self.opening.number))
        self.recorder.end(self._visits.pop(threading.get_ident()).span, end)
        if threading.get_ident() != self.started_by:
            self.recorder.thread.span = None

    def _meet(self, grads: Sequence[Grad]) -> None:
        if self.opening.create_graph:
            self.probe.graph.meet(grads)
        self.probe.graph.note_new_nodes()

    def _look_at_retained(self, known: Known) -> None:
        if self._retentions:
            retentions = self._retentions.get(known.id, []) + self._retentions.get(0, [])
            self.probe.gradients.look_at(retentions, known)

    # No hook says when `grad()` has captured a gradient, or when a node has raised an error.

    def _leave_unrun(self, thread: int) -> None:
        if visit := self._visits.pop(thread, None):
            self.recorder.thread.span = visit.span
            if visit.known not in self._to_run:
                self._look_at_retained(visit.known)
                self.recorder.emit(events.Captured(visit.known.id, visit.grads))
            self.recorder.end(visit.span, events.End(visit.span.opening.id))

    def leave_all(self) -> None:
        for thread in list(self._visits):
            self._leave_unrun(thread)

    def enter_callbacks(self) -> None:
        self.leave_all()
        self.recorder.thread.span = self.span

    def enter_failed_visit(self) -> bool:
        """Returns whether the pass has stopped short of some node."""
        for thread, visit in list(self._visits.items()):
            if visit.known not in self._to_run and not visit.hook_is_open:
                self._leave_unrun(thread)
        spans = [visit.span for visit in self._visits.values()]
        self.recorder.thread.span = spans[0] if spans else self.span
        return bool(spans) or self._nodes_run < len(self._to_run)


def _is_an_anomaly(sent: Sequence[Grad]) -> bool:
    """Then the engine is about to raise an error, after the last hook (`anomaly-mode`)."""
    if not (torch.is_anomaly_enabled() and torch.is_anomaly_check_nan_enabled()):
        return False
    plain = [grad for grad in sent if grad is not None and internals.has_plain_memory(grad)]
    with internals.no_dispatch_overrides():
        return any(bool(grad.isnan().any()) for grad in plain)
