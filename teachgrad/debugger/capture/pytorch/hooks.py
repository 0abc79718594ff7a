"""Hooks: putting a stand-in where each is stored, and its firings and its removal."""

from __future__ import annotations

import weakref
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from teachgrad._frames import Origin
from teachgrad.debugger.capture.functions import definition_of, owner_of
from teachgrad.debugger.capture.pytorch import internals
from teachgrad.debugger.capture.pytorch.internals import Table
from teachgrad.debugger.capture.pytorch.part import Part, aside
from teachgrad.debugger.capture.pytorch.tables import OWN, Own, Watched, multi_grad_cell, unwatched
from teachgrad.debugger.capture.recorder import Span
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.kinds import HookKind
from teachgrad.debugger.trace.values import NOT_SEEN, TensorValue, Value

if TYPE_CHECKING:
    from teachgrad.debugger.capture.pytorch.graph import Known
    from teachgrad.debugger.capture.pytorch.probe import Probe

GLOBAL = 0  # the holder of hooks that never die


class Target(NamedTuple):
    """What a hook is on. With nothing set, it is global."""

    known: Known | None = None
    output: int = 0
    tensor: TensorValue | None = None
    owner: int = 0


class Fresh(NamedTuple):
    """A registration that is happening now, as opposed to one that is found later."""

    key: int
    at: events.Place | None
    registrar: Origin
    prepend: bool = False


class Registration:
    def __init__(self, probe: Probe, event: events.Hook) -> None:
        self.probe = probe
        self.event = event
        # A checkpoint fires hundreds of these. At the least detail, their arguments are left out.
        settings = probe.recorder.settings
        is_thrifty = settings.values == "shapes" and not settings.watch_writes
        self.is_routine = is_thrifty and event.origin == "engine" and event.kind.endswith("pack")
        self.holder: int | None = None  # it lives as long as this does. None until it is declared
        self.known: Known | None = None  # the node that it is on
        self.removed_in: int | None = None  # the last segment that has heard of it
        self.serves: Registration | None = None  # the multi-grad hook
        self.before: Callable[[], None] | None = None  # called outside each firing
        self.within: Callable[[], None] | None = None
        self.stand_in: weakref.ref[Watched] | None = None


class HookProbe(Part):
    def __init__(self, probe: Probe) -> None:
        super().__init__(probe)
        self.fresh_globals: deque[Fresh] = deque()
        self._dropped: deque[Registration] = deque()

    # Registering

    def watch(self, function: Any, kind: HookKind, fresh: Fresh | None) -> Watched:
        """A stand-in, of which the trace has not heard yet."""
        function = unwatched(function)  # of an earlier recording
        named = getattr(function, "func", function)
        name = str(getattr(named, "__name__", type(named).__name__))
        origin = owner_of(function, fresh.registrar if fresh else "user")
        event = events.Hook(self.recorder.new_id(), kind, name, origin, late=fresh is None)
        event.defined = definition_of(function, self.probe.places)
        if fresh:
            event.at, event.prepend = fresh.at, fresh.prepend
        return Watched(function, Registration(self.probe, event))

    def declare(self, watched: Watched, target: Target, holder: int | None = None) -> None:
        registration = watched.watched_as
        event, known = registration.event, target.known
        event.node, event.output = known.id if known else 0, target.output
        event.tensor, event.owner = target.tensor, target.owner
        if holder is None:
            holder = event.node or event.owner or (event.tensor.id if event.tensor else GLOBAL)
            # Code that deletes a hook from its table, as `prune.remove` does, tells nobody.
            dropped = self._dropped.append
            registration.stand_in = weakref.ref(watched, _calling(dropped, registration))
        registration.holder, registration.known = holder, known
        self.recorder.emit(event, step=not event.late and event.origin != "engine")
        self.recorder.keep(holder, event.id, event)

    def loose(self, function: Any, kind: HookKind, fresh: Fresh | None) -> Watched:
        """A hook that lives in no table, and for as long as PyTorch holds its stand-in."""
        watched = self.watch(function, kind, fresh)
        self.declare(watched, Target(), holder=self.ids.of(watched))
        return watched

    def is_watched(self, hook: Any) -> bool:
        return type(hook) is Watched and hook.watched_as.probe is self.probe

    def adopt(
        self, table: Table, kind: HookKind, target: Callable[[], Target], fresh: Fresh | None = None
    ) -> None:
        """Watch every hook in `table`, however it got there."""
        if len(table) == 1 and OWN in table:
            return
        for key, hook in list(table.items()):
            is_bound = kind == "load_state_dict_pre" and type(hook) is internals.BoundHook
            function = hook.hook if is_bound else hook
            if type(function) is Own:
                continue
            if not self.is_watched(function):
                now = fresh if fresh and fresh.key == key else None
                function = self.watch(function, kind, now)
                if is_bound:
                    hook.hook = function
                self.probe.tables.put(table, key, hook if is_bound else function)
                self._watch_multi_grad(function, now)
            if function.watched_as.holder is None:
                function.watched_as.event.kind = kind
                self.declare(function, target())

    def _watch_multi_grad(self, watched: Watched, fresh: Fresh | None) -> None:
        if cell := multi_grad_cell(watched.watched_function):
            if not self.is_watched(cell.cell_contents):
                by_user = fresh and fresh._replace(registrar="user")
                cell.cell_contents = self.loose(cell.cell_contents, "multi_grad", by_user)
            watched.watched_as.serves = cell.cell_contents.watched_as

    def adopt_global_hooks(self, fresh: Fresh | None = None) -> None:
        for table, kind in internals.global_tables():
            if table and (fresh is None or fresh.key in table):
                self.adopt(table, kind, Target, fresh)

    def catch_up(self) -> None:
        while self.fresh_globals:
            self.adopt_global_hooks(self.fresh_globals.popleft())
        while self._dropped:
            self.removed(self._dropped.popleft(), inferred=True)

    def removed(self, registration: Registration, *, inferred: bool = False) -> None:
        event, holder = registration.event, registration.holder
        if holder is None or registration.removed_in is not None:
            return
        registration.removed_in = self.recorder.segments
        if self.recorder.drop(holder, event.id):
            at = None if inferred else self.here()
            removal = events.Removed(event.id, at=at, inferred=inferred)
            self.recorder.emit(removal, step=event.origin != "engine")
        if registration.serves:
            self.removed(registration.serves)

    def id_of(self, registration: Registration) -> int:
        """A removed hook may still fire (`bound-per-call`), in a segment that does not know it."""
        if registration.removed_in not in (None, self.recorder.segments):
            registration.removed_in = self.recorder.segments
            self.recorder.repeat(registration.event)
            self.recorder.repeat(events.Removed(registration.event.id))
        return registration.event.id

    # Firing

    @aside
    def begin(self, registration: Registration, args: tuple[Any, ...]) -> Span | None:
        if registration.holder is None:  # on a node that only an unrecorded pass has reached
            return None
        probe, event = self.probe, registration.event
        given: list[Value] = [NOT_SEEN]
        if registration.is_routine:
            probe.graph.note_new_nodes()
        else:
            probe.passes.before_hook(registration, args)
            if registration.before:
                registration.before()
            # The node whose tensor is being packed is only half built.
            probe.spans.catch_up(*args * (event.kind != "pack"))
            with probe.values.without_numbers(event.origin == "engine"):
                given = probe.values.each(args)
        firing = events.Firing(self.recorder.new_id(), self.id_of(registration), given)
        firing.at = self.here()
        span = self.recorder.begin(firing)
        if registration.within:
            registration.within()
        return span

    @aside
    def end(
        self, registration: Registration, span: Span, args: tuple[Any, ...], returned: Any
    ) -> None:
        probe, event, firing = self.probe, registration.event, span.opening
        assert isinstance(firing, events.Firing)
        if registration.is_routine:
            probe.graph.note_new_nodes()
            self.recorder.end(span, events.End(firing.id, NOT_SEEN))
            return
        probe.spans.catch_up(*(returned, args) * (event.kind != "pack"))
        with probe.values.without_numbers(event.origin == "engine"):
            end = events.End(firing.id, probe.values.of(returned))
            after = probe.values.each(args)
        end.mutated = after if after != firing.args else None
        self.recorder.end(span, end)
        if event.kind == "tensor":
            changed = end.result or (end.mutated[0] if end.mutated else None)
            probe.passes.tensor_hook_returned(event.output, changed)


def _calling(function: Callable[[Registration], None], registration: Registration) -> Any:
    return lambda _: function(registration)
