"""The probe: the engine reports to it, and it describes what happened to the recorder.

It keeps no tensor, node or module alive, and changes no result.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from teachgrad._frames import entry_point, origin_of
from teachgrad.core import observer
from teachgrad.core.arrays.layout import owner_of
from teachgrad.core.engine.modes import state
from teachgrad.core.tensor import Tensor
from teachgrad.debugger.capture.console import Console
from teachgrad.debugger.capture.identities import Identities
from teachgrad.debugger.capture.native.graph import GraphProbe
from teachgrad.debugger.capture.native.hooks import HookProbe
from teachgrad.debugger.capture.native.modules import ModuleProbe
from teachgrad.debugger.capture.native.part import guarded
from teachgrad.debugger.capture.native.passes import PassProbe
from teachgrad.debugger.capture.native.summaries import Summaries
from teachgrad.debugger.capture.places import Places
from teachgrad.debugger.capture.recorder import Recorder, Span
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import TensorValue
from teachgrad.nn import Parameter

CONSTRUCTING = ("__init__", "__new__", "reset_parameters")  # a layer is setting up its weights


class _Routine(threading.local):
    """Whether the engine is in the middle of work in which a write or a cut is no news."""

    writes = False
    no_grad = False
    last_cut: tuple[events.Place | None, int] | None = None  # its place, and the step it was


class Probe:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.places = Places(recorder)
        self.console = Console(recorder, self.places)
        self.ids = Identities(recorder)
        self.values = Summaries(self.ids, recorder.settings)
        self.graph = GraphProbe(self)
        self.hooks = HookProbe(self)
        self.passes = PassProbe(self)
        self.modules = ModuleProbe(self)
        self.writes = 0  # so far, by which a firing knows whether its arguments may have changed
        self._routine = _Routine()

    @contextmanager
    def watching(self) -> Iterator[None]:
        self.recorder.on_stop = self._detach
        self.modules.watch_all_forwards()
        observer.active = self
        try:
            with self.console.listening():
                yield
        finally:
            self._detach()
            self.modules.unwatch_forwards()
            self.ids.clear()

    def _detach(self) -> None:
        if observer.active is self:
            observer.active = None

    def _emit(self, event: events.Event, *, step: bool = True) -> None:
        event.at = self.places.here()
        self.recorder.emit(event, step=step)

    @guarded
    def error_raised(self, error: Exception) -> None:
        self.console.forget_error()
        self.console.raised(error)

    # Gradients

    @contextmanager
    def changing_grad(self, how: str, tensor: Tensor) -> Iterator[None]:
        before, outer = self._grad_of(tensor), self._routine.writes
        self._routine.writes = True
        try:
            yield
        finally:
            self._routine.writes = outer
        self._grad_changed(how, tensor, before)

    @guarded
    def _grad_of(self, tensor: Tensor) -> TensorValue | None:
        return self.values.optional(tensor._grad)

    @guarded
    def _grad_changed(self, how: str, tensor: Tensor, before: TensorValue | None) -> None:
        after = self.values.optional(tensor._grad)
        if before is not None or after is not None:
            self._emit(events.GradChanged(how, self.values.outline(tensor), before, after))

    @guarded
    def grad_missing(self, tensor: Tensor) -> None:
        if _called_from_outside():  # an optimizer that skips a parameter is no news
            self._emit(events.GradMissing(self.values.outline(tensor)))

    # Writes

    @guarded
    def written(self, tensor: Tensor, operation: str) -> None:
        self.writes += 1
        self.values.recent_stats.clear()
        if self._routine.writes:
            return
        entry = entry_point()
        if entry in CONSTRUCTING:
            return
        # Operations and optimizers also write to memory of their own, which nobody else has seen.
        asked_for = entry.endswith("_") and (not entry.endswith("__") or entry.startswith("__i"))
        if asked_for or tensor.requires_grad or owner_of(tensor._array) in self.ids:
            self._emit(events.Written(operation, self.values.tensor(tensor)))

    @contextmanager
    def optimizer_step(self, optimizer: object) -> Iterator[None]:
        span = self._begin_step(optimizer)
        try:
            with self.expecting_no_grad():
                yield
        except BaseException as error:
            self.passes.fail(span, error)
            raise
        if span is not None:
            self.recorder.end(span, events.End(span.opening.id))

    @guarded
    def _begin_step(self, optimizer: object) -> Span:
        kind, at = type(optimizer).__name__, self.places.here()
        step = events.OptimizerStep(self.recorder.new_id(), self.ids.of(optimizer), kind, at=at)
        held = (p for group in vars(optimizer).get("param_groups", ()) for p in group["params"])
        step.idle = [self.values.outline(each) for each in held if each._grad is None]
        return self.recorder.begin(step)

    # Where the graph begins and ends

    @guarded
    def tracking_changed(self, tensor: Tensor) -> None:
        is_new_parameter = isinstance(tensor, Parameter) and tensor not in self.ids
        describe = self.values.outline if is_new_parameter else self.values.tensor
        event = events.Tracking(describe(tensor))
        self._emit(event, step=not is_new_parameter and entry_point() not in CONSTRUCTING)
        self.recorder.keep(event.tensor.id, "tracking", event)

    @guarded
    def cut(self, how: str, tensor: Tensor, result: Tensor) -> None:
        if tensor.requires_grad and _called_from_outside():
            self._emit(events.Cut(how, self.values.outline(tensor), self.values.tensor(result)))

    @guarded
    def transferred(self, tensor: Tensor, result: Tensor) -> None:
        self._emit(events.Transfer(self.values.outline(tensor), self.values.tensor(result)))

    @guarded
    def unrecorded(self, operation: str, inputs: Sequence[Any]) -> None:
        """An operation runs with grad mode off. In a backward pass that is the normal thing."""
        if state.task is not None or self._routine.no_grad:
            return
        tracked = next((t for t in inputs if isinstance(t, Tensor) and t.requires_grad), None)
        if tracked is None or entry_point() in CONSTRUCTING:
            return
        cut = events.Cut("no_grad", self.values.outline(tracked), operation=operation)
        cut.at = self.places.here()
        if (cut.at, self.recorder.steps) != self._routine.last_cut:  # one for a composite
            self.recorder.emit(cut)
        self._routine.last_cut = cut.at, self.recorder.steps

    @contextmanager
    def expecting_no_grad(self) -> Iterator[None]:
        outer, self._routine.no_grad = self._routine.no_grad, True
        try:
            yield
        finally:
            self._routine.no_grad = outer


def _called_from_outside() -> bool:
    """Above this frame are the probe's method, its guard, the engine's, and its caller."""
    return origin_of(sys._getframe(4).f_code.co_filename) != "engine"
