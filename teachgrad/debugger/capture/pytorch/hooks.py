"""Hooks: putting a stand-in where each is stored, and its firings and its removal."""

from __future__ import annotations

import itertools
import weakref
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from teachgrad._frames import Origin
from teachgrad.debugger.capture.builder.hooks import Registration
from teachgrad.debugger.capture.pytorch import internals
from teachgrad.debugger.capture.pytorch.internals import Table
from teachgrad.debugger.capture.pytorch.part import Part, guarded
from teachgrad.debugger.capture.pytorch.tables import (
    INTERNAL_KEY,
    InternalHook,
    Watched,
    multi_grad_cell,
    unwatched,
)
from teachgrad.debugger.capture.recorder import Span
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.kinds import HookKind
from teachgrad.debugger.trace.values import NOT_SEEN, TensorValue, Value

if TYPE_CHECKING:
    from teachgrad.debugger.capture.pytorch.graph import NodeInfo
    from teachgrad.debugger.capture.pytorch.probe import Probe

LONG_TABLE = 32


class Target(NamedTuple):
    """What a hook is on. With nothing set, it is global."""

    info: NodeInfo | None = None
    output: int = 0
    tensor: TensorValue | None = None
    owner: int = 0


class NewRegistration(NamedTuple):
    """A registration that is happening now, as opposed to one that is found later."""

    key: int
    at: events.Place | None
    registrar: Origin
    prepend: bool = False


class WrappedRegistration(Registration):
    """The registration of a hook that has a stand-in."""

    def __init__(self, probe: Probe, event: events.Hook) -> None:
        super().__init__(event)
        self.probe = probe
        # A checkpoint fires hundreds of these. At the least detail, their arguments are left out.
        settings = probe.recorder.settings
        is_least_detail = settings.values == "shapes" and not settings.watch_writes
        self.omits_args = (
            is_least_detail and event.origin == "engine" and event.kind.endswith("pack")
        )
        self.serves: WrappedRegistration | None = None  # the multi-grad hook
        self.before: Callable[[], None] | None = None  # called outside each firing
        self.within: Callable[[], None] | None = None
        self.stand_in: weakref.ref[Watched] | None = None


class HookProbe(Part):
    def __init__(self, probe: Probe) -> None:
        super().__init__(probe)
        self.new_globals: deque[NewRegistration] = deque()
        self._dropped: deque[WrappedRegistration] = deque()

    # Registering

    def watch(self, function: Any, kind: HookKind, new: NewRegistration | None) -> Watched:
        """A stand-in for `function`. It is not declared yet."""
        function = unwatched(function)  # of an earlier recording
        event = self.builder.hooks.describe(function, kind, new.registrar if new else "user")
        event.late = new is None
        if new:
            event.at, event.prepend = new.at, new.prepend
        return Watched(function, WrappedRegistration(self.probe, event))

    def declare(self, watched: Watched, target: Target, holder: int | None = None) -> None:
        registration = watched.watched_as
        event, info = registration.event, target.info
        event.node, event.output = info.id if info else 0, target.output
        event.tensor, event.owner = target.tensor, target.owner
        if holder is None:
            # Code that deletes a hook from its table, as `prune.remove` does, tells nobody.
            dropped = self._dropped.append
            registration.stand_in = weakref.ref(watched, _calling(dropped, registration))
        self.builder.hooks.declare(registration, holder)

    def loose(self, function: Any, kind: HookKind, new: NewRegistration | None) -> Watched:
        """A hook that lives in no table, and for as long as PyTorch holds its stand-in."""
        watched = self.watch(function, kind, new)
        self.declare(watched, Target(), holder=self.ids.of(watched))
        return watched

    def is_watched(self, hook: Any) -> bool:
        return type(hook) is Watched and hook.watched_as.probe is self.probe

    def wrap_table(
        self,
        table: Table,
        kind: HookKind,
        target: Callable[[], Target],
        new: NewRegistration | None = None,
    ) -> None:
        """Watch every hook in `table`, however it got there."""
        if len(table) == 1 and INTERNAL_KEY in table:
            return
        for key, hook in self._entries_to_check(table):
            is_bound = kind == "load_state_dict_pre" and type(hook) is internals.BoundHook
            function = hook.hook if is_bound else hook
            if type(function) is InternalHook:
                continue
            if not self.is_watched(function):
                now = new if new and new.key == key else None
                function = self.watch(function, kind, now)
                if is_bound:
                    hook.hook = function
                self.probe.tables.put(table, key, hook if is_bound else function)
                self._watch_multi_grad(function, now)
            if function.watched_as.holder is None:
                function.watched_as.event.kind = kind
                self.declare(function, target())

    def _entries_to_check(self, table: Table) -> list[tuple[int, Any]]:
        """Of a long table only the ends, where hooks are added, or many would take n² time."""
        if len(table) <= LONG_TABLE:
            return list(table.items())

        def is_new(entry: tuple[int, Any]) -> bool:
            return not self.is_watched(entry[1]) or entry[1].watched_as.holder is None

        entries: Any = table.items()
        first = list(itertools.takewhile(is_new, entries))
        last = list(itertools.takewhile(is_new, reversed(entries)))
        return list(dict(first + last[::-1]).items())

    def _watch_multi_grad(self, watched: Watched, new: NewRegistration | None) -> None:
        if cell := multi_grad_cell(watched.watched_function):
            if not self.is_watched(cell.cell_contents):
                by_user = new and new._replace(registrar="user")
                cell.cell_contents = self.loose(cell.cell_contents, "multi_grad", by_user)
            watched.watched_as.serves = cell.cell_contents.watched_as

    def wrap_global_hooks(self, new: NewRegistration | None = None) -> None:
        for table, kind in internals.global_tables():
            if table and (new is None or new.key in table):
                self.wrap_table(table, kind, Target, new)

    def catch_up(self) -> None:
        while self.new_globals:
            self.wrap_global_hooks(self.new_globals.popleft())
        while self._dropped:
            self.removed(self._dropped.popleft(), inferred=True)

    def removed(self, registration: WrappedRegistration, *, inferred: bool = False) -> None:
        self.builder.hooks.remove(registration, inferred=inferred)
        if registration.serves:
            self.builder.hooks.remove(registration.serves)

    # Firing

    @guarded
    def begin(self, watched: Watched, args: tuple[Any, ...]) -> Span | None:
        registration = watched.watched_as
        if registration.holder is None:  # on a node that only an unrecorded pass has reached
            return None
        probe, event = self.probe, registration.event
        given: list[Value] = [NOT_SEEN]
        if registration.omits_args:
            probe.graph.note_new_nodes()
        else:
            probe.passes.before_hook(registration, args)
            if registration.before:
                registration.before()
            # The node whose tensor is being packed is only half built.
            probe.spans.catch_up(*args * (event.kind != "pack"))
            with probe.values.without_numbers(event.origin == "engine"):
                given = probe.values.each(args)
        span = self.builder.hooks.begin_firing(registration, watched.watched_function, args, given)
        if registration.within:
            registration.within()
        return span

    @guarded
    def end(
        self, registration: WrappedRegistration, span: Span, args: tuple[Any, ...], returned: Any
    ) -> None:
        probe, event = self.probe, registration.event
        if registration.omits_args:
            probe.graph.note_new_nodes()
            self.recorder.end(span, events.End(span.opening.id, NOT_SEEN))
            return
        probe.spans.catch_up(*(returned, args) * (event.kind != "pack"))
        with probe.values.without_numbers(event.origin == "engine"):
            end = self.builder.hooks.end_firing(span, returned, args)
        if event.kind == "tensor":
            changed = end.result or (end.mutated[0] if end.mutated else None)
            probe.passes.tensor_hook_returned(event.output, changed)


def _calling(
    function: Callable[[WrappedRegistration], None], registration: WrappedRegistration
) -> Any:
    return lambda _: function(registration)
