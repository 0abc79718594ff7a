"""The probe for teachgrad's own engine, which reports to it (core/observer.py).

It keeps no tensor, node or module alive, and changes no result.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

from teachgrad._frames import entry_point, origin_of
from teachgrad.core import observer, overrides
from teachgrad.core.arrays.layout import owner_of
from teachgrad.core.engine.modes import state
from teachgrad.core.tensor import Tensor
from teachgrad.debugger.capture.builder import CONSTRUCTORS, TraceBuilder
from teachgrad.debugger.capture.identities import Identities
from teachgrad.debugger.capture.native.graph import GraphProbe
from teachgrad.debugger.capture.native.hooks import HookProbe
from teachgrad.debugger.capture.native.modules import ModuleProbe
from teachgrad.debugger.capture.native.part import guarded
from teachgrad.debugger.capture.native.passes import PassProbe
from teachgrad.debugger.capture.native.skipping import SkippingObserver
from teachgrad.debugger.capture.native.summaries import Summaries
from teachgrad.debugger.capture.recorder import Recorder, Span
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import TensorValue
from teachgrad.nn import Parameter
from teachgrad.nn.modules.module import Module

_OWN_FOLDER = os.path.dirname(__file__)


class _Routine(threading.local):
    """Whether the engine is in the middle of work in which a write or a cut is no step."""

    writes = False
    no_grad = False
    last_cut: tuple[events.Place | None, int] | None = None  # its place, and the step it was


class _ChangingGrad:
    """The `with` block around a change of `.grad`. A generator would be slower."""

    __slots__ = ("before", "how", "outer", "probe", "tensor")

    def __init__(self, probe: Probe, how: str, tensor: Tensor) -> None:
        self.probe, self.how, self.tensor = probe, how, tensor

    def __enter__(self) -> None:
        routine = self.probe._routine
        self.before = None if self.tensor._grad is None else self.probe._grad_of(self.tensor)
        self.outer, routine.writes = routine.writes, True

    def __exit__(self, error_type: object, *_: object) -> None:
        self.probe._routine.writes = self.outer
        if error_type is None:
            self.probe._grad_changed(self.how, self.tensor, self.before)


class Probe:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.ids = Identities(recorder)
        self.values = Summaries(self.ids, recorder.settings)
        self.builder = TraceBuilder(recorder, self.ids, self.values, Module)
        self.graph = GraphProbe(self)
        self.hooks = HookProbe(self)
        self.passes = PassProbe(self)
        self.modules = ModuleProbe(self)
        self.writes = 0  # so far, by which a firing knows whether its arguments may have changed
        self._routine = _Routine()

    @contextmanager
    def watching(self) -> Iterator[None]:
        self.recorder.on_stop, self.recorder.on_resume = self._detach, self._attach
        if self.recorder.skipping:
            observer.active = cast(observer.Observer, SkippingObserver(self))
        else:
            self._attach()
        try:
            yield
        finally:
            self._detach()
            self.ids.clear()

    def _attach(self) -> None:
        self.modules.watch_all_forwards()
        observer.active = self

    def _detach(self) -> None:
        observer.active = None
        self.modules.unwatch_forwards()

    @guarded
    def error_raised(self, error: Exception) -> None:
        self.builder.console.forget_error()
        self.builder.console.raised(error)

    # Gradients

    def changing_grad(self, how: str, tensor: Tensor) -> _ChangingGrad:
        return _ChangingGrad(self, how, tensor)

    @guarded
    def _grad_of(self, tensor: Tensor) -> TensorValue | None:
        return self.values.optional(tensor._grad)

    @guarded
    def _grad_changed(self, how: str, tensor: Tensor, before: TensorValue | None) -> None:
        after = self.values.optional(tensor._grad)
        if before is not None or after is not None:
            event = events.GradChanged(how, self.values.outline(tensor), before, after)
            self.builder.tensor_event(event, tensor)

    @guarded
    def grad_missing(self, tensor: Tensor) -> None:
        if _called_from_outside():  # and not, say, by an optimizer that skips the parameter
            self.builder.tensor_event(events.GradMissing(self.values.outline(tensor)), tensor)

    # Writes

    @guarded
    def written(self, tensor: Tensor, operation: str) -> None:
        self.writes += 1
        self.values.forget_statistics()
        if self._routine.writes:
            return
        entry = entry_point()
        if entry in CONSTRUCTORS:
            return
        # Operations and optimizers also write to memory of their own, which nobody else has seen.
        asked_for = entry.endswith("_") and (not entry.endswith("__") or entry.startswith("__i"))
        if asked_for or tensor.requires_grad or owner_of(tensor._array) in self.ids:
            self.builder.tensor_event(events.Written(operation, self.values.tensor(tensor)), tensor)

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
            self._end_step(span)

    @guarded
    def _begin_step(self, optimizer: object) -> Span:
        held = [p for group in vars(optimizer).get("param_groups", ()) for p in group["params"]]
        idle = [p for p in held if p._grad is None]
        return self.builder.begin_optimizer_step(optimizer, idle, len(held))

    @guarded
    def _end_step(self, span: Span) -> None:
        self.builder.end(span)

    # Where the graph begins and ends

    @guarded
    def tracking_changed(self, tensor: Tensor) -> None:
        is_new_parameter = isinstance(tensor, Parameter) and tensor not in self.ids
        describe = self.values.outline if is_new_parameter else self.values.tensor
        is_step = not is_new_parameter and entry_point() not in CONSTRUCTORS
        self.builder.tracking(tensor, describe(tensor), self.recorder.here(), step=is_step)

    @guarded
    def cut(self, how: str, tensor: Tensor, result: Tensor) -> None:
        if tensor.requires_grad and _called_from_outside():
            event = events.Cut(how, self.values.outline(tensor), self.values.tensor(result))
            self.builder.tensor_event(event, tensor)

    @guarded
    def transferred(self, tensor: Tensor, result: Tensor) -> None:
        event = events.Transfer(self.values.outline(tensor), self.values.tensor(result))
        self.builder.tensor_event(event, tensor)

    @guarded
    def unrecorded(self, operation: str, inputs: Sequence[Any]) -> None:
        """An operation runs with grad mode off. In a backward pass that is the normal thing."""
        if state.task is not None or self._routine.no_grad:
            return
        tracked = next((t for t in inputs if isinstance(t, Tensor) and t.requires_grad), None)
        if tracked is None or entry_point() in CONSTRUCTORS:
            return
        at = self.recorder.here()
        if (at, self.recorder.steps) != self._routine.last_cut:  # one for a composite
            cut = events.Cut("no_grad", self.values.outline(tracked), operation=operation)
            self.builder.tensor_event(cut, tracked)
        self._routine.last_cut = at, self.recorder.steps

    @contextmanager
    def expecting_no_grad(self) -> Iterator[None]:
        outer, self._routine.no_grad = self._routine.no_grad, True
        try:
            yield
        finally:
            self._routine.no_grad = outer


def _called_from_outside() -> bool:
    """Whether the engine's function that is reporting was called by the user or by a library."""
    frame = sys._getframe()
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_OWN_FOLDER):
        frame = frame.f_back
    while (caller := frame.f_back) is not None:
        if origin_of(caller.f_code.co_filename) != "engine":
            return True
        # A decorator's wrapper only passes the call on, and so does `__torch_function__`.
        if "<locals>" not in caller.f_code.co_qualname and caller.f_globals is not vars(overrides):
            break
        frame = caller
    return False
