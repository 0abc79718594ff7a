"""Modules: what they hold, and their calls."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from teachgrad.core.engine.hooks import Hook
from teachgrad.core.engine.node import Node
from teachgrad.core.tensor import Tensor
from teachgrad.debugger.capture.native.part import Part, guarded
from teachgrad.debugger.capture.recorder import Span
from teachgrad.debugger.trace import events
from teachgrad.nn.modules.module import Module

if TYPE_CHECKING:
    from teachgrad.debugger.capture.native import Probe


class ModuleProbe(Part):
    def __init__(self, probe: Probe) -> None:
        super().__init__(probe)
        self._forwards: dict[type[Module], Callable[..., Any]] = {}  # as they were

    # What they hold

    @guarded
    def created(self, module: Module) -> None:
        self._declare(module, late=False)

    def id_of(self, module: Module) -> int:
        """A copy, or a module from before the recording began, is declared when first met."""
        module_id = self.ids.of(module)
        if not self.recorder.knows(module_id):
            self._declare(module, late=True)
            for role in ("parameter", "buffer", "module"):
                for name, member in list(vars(module).get(f"_{role}s", {}).items()):
                    self.assigned(module, role, name, member, late=True)
            if "_forward_hooks" in vars(module):  # else `__init__` has yet to run
                forward = module._list_forward_pre_hooks() + module._list_forward_hooks()
                backward = [hook for hooks in module._list_backward_hooks() for hook in hooks]
                for hook in [each.hook for each in forward] + backward:
                    self.probe.hooks.id_of(hook)
        return module_id

    def _declare(self, module: Module, *, late: bool) -> None:
        event = events.Module(self.ids.of(module), type(module).__name__, late=late)
        event.at = None if late else self.here()
        self.recorder.emit(event, step=False)
        self.recorder.keep(event.id, "module", event)
        self.watch_forward(type(module))

    @guarded
    def assigned(
        self, module: Module, role: str, name: str, member: Any, *, late: bool = False
    ) -> None:
        event = events.Assigned(self.id_of(module), role, name, late=late)
        event.at = None if late else self.here()
        if isinstance(member, Module):
            event.member = self.id_of(member)
        elif isinstance(member, Tensor):
            event.value = self.values.outline(member)  # a new layer's are not yet initialised
            event.member = event.value.id
        self.recorder.emit(event, step=not late)
        self.recorder.keep(event.module, ("member", name), event)

    # Calls

    def call(
        self,
        module: Module,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        direct: bool = False,
    ) -> Any:
        span = self._begin(module, args, kwargs, direct)
        try:
            output = function(*args, **kwargs)
        except BaseException as error:
            self.fail(span, error)
            raise
        if span is not None:
            self._end(span, output)
        return output

    @guarded
    def _begin(
        self, module: Module, args: tuple[Any, ...], kwargs: dict[str, Any], direct: bool
    ) -> Span:
        recorder, values = self.recorder, self.values
        recorder.allow_cut()
        if recorder.thread.span is None:
            values.recent_stats.clear()  # the next batch may be in the same NumPy buffer
        module_id = self.id_of(module)
        given = values.each(args), values.keywords(kwargs)
        return recorder.begin(
            events.Call(recorder.new_id(), module_id, *given, direct, at=self.here())
        )

    @guarded
    def _end(self, span: Span, output: Any) -> None:
        self.recorder.end(span, events.End(span.opening.id, self.values.of(output)))

    @guarded
    def forward_starting(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        given = self.values.each(args), self.values.keywords(kwargs)
        self.recorder.emit(events.Forward(*given, at=self.here()))

    @guarded
    def wrapped(self, node: Node, side: str, module: Module, hooks: Sequence[Hook]) -> None:
        hook_ids = [self.probe.hooks.id_of(hook) for hook in hooks]
        event = events.Wrapper(self.ids.of(node), side, self.id_of(module), hook_ids)
        self.recorder.emit(event, step=False)
        self.recorder.keep(event.node, "wrapper", event)

    # A direct `module.forward(x)` passes through no code of ours, so while recording it is wrapped.

    def watch_all_forwards(self, kind: type[Module] = Module) -> None:
        for subclass in kind.__subclasses__():
            self.watch_forward(subclass)
            self.watch_all_forwards(subclass)

    def watch_forward(self, kind: type[Module]) -> None:
        owner: Any = next(each for each in kind.__mro__ if "forward" in vars(each))
        forward = vars(owner)["forward"]
        if owner in self._forwards or owner is Module or not inspect.isfunction(forward):
            return

        @functools.wraps(forward)
        def watched_forward(module: Module, /, *args: Any, **kwargs: Any) -> Any:
            span = self.recorder.thread.span
            opening = span and span.opening
            called = isinstance(opening, events.Call) and opening.module == self.ids.of(module)
            if called or self.recorder.stopped or not isinstance(module, Module):
                return forward(module, *args, **kwargs)
            return self.call(module, functools.partial(forward, module), args, kwargs, direct=True)

        self._forwards[owner] = forward
        owner.forward = watched_forward

    def unwatch_forwards(self) -> None:
        while self._forwards:
            owner, forward = self._forwards.popitem()
            if getattr(vars(owner).get("forward"), "__wrapped__", None) is forward:
                owner.forward = forward
