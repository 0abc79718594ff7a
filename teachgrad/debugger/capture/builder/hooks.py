"""The events of a hook: its registration, its firings and its removal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from teachgrad._frames import Origin
from teachgrad.debugger.capture.functions import definition_of, name_of, owner_of
from teachgrad.debugger.capture.recorder import Recorder, Span
from teachgrad.debugger.capture.summaries import Describer
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import TensorValue, Value

GLOBAL = 0  # the holder of hooks that never die


class Registration:
    """One registration of a hook."""

    def __init__(self, event: events.Hook) -> None:
        self.event = event
        self.holder: int | None = None  # the id of what keeps it alive; None until it is declared
        self.removed_in: int | None = None  # the last segment that tells of its removal


class HookEvents:
    def __init__(self, recorder: Recorder, values: Describer[Any]) -> None:
        self._recorder, self._values = recorder, values

    def describe(self, function: Any, kind: str, registrar: Origin) -> events.Hook:
        """All but its target. `registrar` says whose code registered it."""
        origin = owner_of(function, registrar)
        event = events.Hook(self._recorder.new_id(), kind, name_of(function), origin)
        event.defined = definition_of(function, self._recorder.places)
        return event

    def declare(self, registration: Registration, holder: int | None = None) -> None:
        """Without `holder`, the hook lives as long as its target does."""
        event = registration.event
        if holder is None:
            holder = event.node or event.owner or (event.tensor.id if event.tensor else GLOBAL)
        registration.holder = holder
        self._recorder.emit(event, not event.late and event.origin != "engine")
        self._recorder.keep(holder, event.id, event)

    def remove(self, registration: Registration, *, inferred: bool = False) -> None:
        recorder, event = self._recorder, registration.event
        if registration.holder is None or registration.removed_in is not None:
            return
        registration.removed_in = recorder.segments
        if recorder.drop(registration.holder, event.id):
            at = None if inferred else recorder.here()
            removal = events.Removed(event.id, at=at, inferred=inferred)
            recorder.emit(removal, event.origin != "engine")

    def id_of(self, registration: Registration) -> int:
        """A removed hook may still fire (`bound-per-call`), in a segment that does not know it."""
        recorder = self._recorder
        if registration.removed_in not in (None, recorder.segments):
            registration.removed_in = recorder.segments
            recorder.repeat(registration.event)
            recorder.repeat(events.Removed(registration.event.id))
        return registration.event.id

    # `retain_grad`, which the trace counts among the hooks

    def retain_grad(
        self, node: int, tensor: TensorValue, earlier: events.Hook | None, *, late: bool
    ) -> events.Hook:
        """`earlier` is its registration on another node (`hook-stays-retain-moves`)."""
        recorder = self._recorder
        event = events.Hook(recorder.new_id(), "retain_grad", "retain_grad", "user", late=late)
        event.node, event.output, event.tensor = node, tensor.output, tensor
        event.at = None if late else recorder.here()
        if earlier is not None:
            event.moved_from = earlier.id
            self.drop_retain_grad(earlier.node, earlier.output)
        recorder.emit(event, not late)
        recorder.keep(node, ("retained", event.output), event)
        return event

    def drop_retain_grad(self, node: int, output: int) -> events.Hook | None:
        event = self._recorder.drop(node, ("retained", output))
        return event if isinstance(event, events.Hook) else None

    # Firings

    def begin_firing(
        self, registration: Registration, function: Any, args: Sequence[Any], given: list[Value]
    ) -> Span:
        """`given` describes `args`."""
        recorder = self._recorder
        firing = events.Firing(recorder.new_id(), self.id_of(registration), given)
        firing.at = recorder.here()
        live = {"function": function, "args": args, "kind": registration.event.kind}
        return recorder.begin(firing, live)

    def end_firing(self, span: Span, returned: Any, args: Sequence[Any] | None) -> events.End:
        """Give `args` unless the hook cannot have changed them."""
        firing = span.opening
        assert isinstance(firing, events.Firing)
        end = events.End(firing.id, self._values.of(returned))
        if args is not None and (after := self._values.each(args)) != firing.args:
            end.mutated = after
        self._recorder.end(span, end)
        return end

    def skipped(self, registration: Registration) -> None:
        self._recorder.emit(events.Skipped(self.id_of(registration)))
