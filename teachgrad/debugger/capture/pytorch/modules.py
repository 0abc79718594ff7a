"""Modules: what they hold, their hooks and their calls."""

from __future__ import annotations

import re
import weakref
from functools import partial
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any

import torch
from torch.nn import Module
from torch.utils.hooks import BackwardHook

from teachgrad.debugger.capture.pytorch import internals
from teachgrad.debugger.capture.pytorch.hooks import Fresh, Target
from teachgrad.debugger.capture.pytorch.part import Function, Part, Patches, aside
from teachgrad.debugger.capture.pytorch.registering import JUST_LOOKING
from teachgrad.debugger.capture.recorder import Span
from teachgrad.debugger.trace import events

if TYPE_CHECKING:
    from teachgrad.debugger.capture.pytorch.probe import Probe


REGISTERS_A_HOOK = re.compile(r"_?register_\w*hook")
SETTERS = {"register_parameter": "parameter", "register_buffer": "buffer", "add_module": "module"}


class ModuleProbe(Part):
    def __init__(self, probe: Probe) -> None:
        super().__init__(probe)
        self.awaited: dict[Span, CodeType | None] = {}  # a call with hooks -> its `forward`

    def install(self, patches: Patches) -> None:
        patches.around(Module, "__init__", self._create)
        patches.around(Module, "__setattr__", self._set_attribute)
        patches.around(Module, "__delattr__", self._delete)
        for name, role in SETTERS.items():
            patches.around(Module, name, partial(self._register_member, role))
        for name in filter(REGISTERS_A_HOOK.fullmatch, list(vars(Module))):
            patches.around(Module, name, self._register_hook)
        for name in "state_dict", "load_state_dict":
            patches.around(Module, name, self._use)
        patches.around(*internals.CALL_MODULE, self._call)
        patches.around(BackwardHook, "setup_input_hook", partial(self._wrap, "input"))
        patches.around(BackwardHook, "setup_output_hook", partial(self._wrap, "output"))

    # What they hold

    def _create(self, create: Function, module: Module, /, *args: Any, **kwargs: Any) -> None:
        create(module, *args, **kwargs)
        self._created(module)

    @aside
    def _created(self, module: Module) -> None:
        self.probe.hooks.catch_up()
        self._declare(module, late=False)

    def id_of(self, module: Module) -> int:
        """A copy, or a module from before the recording began, is declared when first met."""
        module_id = self.ids.of(module)
        if not self.recorder.knows(module_id):
            self._declare(module, late=True)
            for role, table in internals.MEMBERS.items():
                for name, member in list(vars(module).get(table, {}).items()):
                    self._tell_member(module, role, name, member, late=True)
            self._adopt_hooks(module)
        return module_id

    @aside
    def meet(self, module: Module) -> None:
        self.probe.hooks.catch_up()
        self.id_of(module)

    def _declare(self, module: Module, *, late: bool) -> None:
        event = events.Module(self.ids.of(module), type(module).__name__, late=late)
        event.at = None if late else self.here()
        self.recorder.emit(event, step=False)
        self.recorder.keep(event.id, "module", event)

    def _register_member(
        self, role: str, register: Function, module: Module, name: str, *args: Any, **kwargs: Any
    ) -> None:
        self.meet(module)
        register(module, name, *args, **kwargs)
        self._assigned(module, role, name)

    def _set_attribute(self, assign: Function, module: Module, name: str, value: Any) -> None:
        """Parameters and buffers go on to their `register_…` method. Modules do not."""
        modules = vars(module).get(internals.MEMBERS["module"], ())
        is_member = issubclass(type(value), Module) or name in modules
        if is_member:
            self.meet(module)
        assign(module, name, value)
        if is_member and name in modules:
            self._assigned(module, "module", name)

    def _delete(self, delete: Function, module: Module, name: str) -> None:
        tables = internals.MEMBERS.items()
        roles = [role for role, table in tables if name in vars(module).get(table, ())]
        delete(module, name)
        if roles:
            self._assigned(module, roles[0], name)

    @aside
    def _assigned(self, module: Module, role: str, name: str) -> None:
        table = vars(module).get(internals.MEMBERS[role], {})
        self._tell_member(module, role, name, table[name] if name in table else None)  # noqa: SIM401

    def _tell_member(
        self, module: Module, role: str, name: str, member: Any, *, late: bool = False
    ) -> None:
        event = events.Assigned(self.id_of(module), role, name, late=late)
        event.at = None if late else self.here()
        if isinstance(member, Module):
            event.member = self.id_of(member)
        elif isinstance(member, torch.Tensor):
            self.probe.values.notes(member).is_announced = True
            event.value = self.probe.values.outline(member)  # a new layer's are not initialised
            event.member = event.value.id
        self.recorder.emit(event, step=not late)
        self.recorder.keep(event.module, ("member", name), event)

    # Their hooks

    def _register_hook(self, register: Function, module: Module, *args: Any, **kwargs: Any) -> Any:
        self.meet(module)
        handle = register(module, *args, **kwargs)
        self._registered(module, handle.id, kwargs.get("prepend", args[1:] == (True,)))
        return handle

    @aside
    def _registered(self, module: Module, key: int, prepend: Any) -> None:
        self._adopt_hooks(module, self.probe.registrations.fresh(key, bool(prepend)))

    def _adopt_hooks(self, module: Module, fresh: Fresh | None = None) -> None:
        for table, kind in internals.module_tables(module):
            self.probe.hooks.adopt(table, kind, lambda: Target(owner=self.ids.of(module)), fresh)

    def _use(self, method: Function, module: Module, /, *args: Any, **kwargs: Any) -> Any:
        self.meet(module)
        return method(module, *args, **kwargs)

    # Calls

    def _call(self, call: Function, module: Module, /, *args: Any, **kwargs: Any) -> Any:
        span = self.begin(module, args, kwargs)
        try:
            output = call(module, *args, **kwargs)
        except BaseException as error:
            self.probe.spans.fail(span, error)
            raise
        finally:
            self.awaited.pop(span, None)  # type: ignore[arg-type]
        if span is not None:
            self.probe.spans.end(span, output)
        return output

    @aside
    def begin(
        self,
        module: Module,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        caller: FrameType | None = None,
    ) -> Span:
        """A direct `forward()` is noticed once its own frame runs, and so names its `caller`."""
        recorder, values, direct = self.recorder, self.probe.values, caller is not None
        at = self.probe.places.around(caller) if direct else self.here()
        self.probe.spans.catch_up(args, kwargs)
        recorder.allow_cut()
        module_id = self.id_of(module)
        has_hooks = not direct and internals.calls_have_hooks(module)
        if has_hooks:  # some may have been written straight into a table
            self._adopt_hooks(module)
            self.probe.hooks.adopt_global_hooks()
        given = values.each(args), values.keywords(kwargs)
        call = events.Call(recorder.new_id(), module_id, *given, direct, at=at)
        span = recorder.begin(call)
        if has_hooks:
            self.awaited[span] = getattr(module.forward, "__code__", None)
        return span

    @aside
    def forward_starts(self, call: Span, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.probe.spans.catch_up(args, kwargs)
        given = self.probe.values.each(args), self.probe.values.keywords(kwargs)
        self.recorder.emit(events.Forward(*given, at=call.opening.at))

    # The identity nodes around a call with backward hooks (`two-wrapper-nodes`)

    def _wrap(self, side: str, wrap: Function, bound: BackwardHook, values: Any) -> Any:
        wrapped = wrap(bound, values)
        self._wrapped(side, bound, wrapped if isinstance(wrapped, tuple) else (wrapped,))
        return wrapped

    @aside
    def _wrapped(self, side: str, bound: Any, values: tuple[Any, ...]) -> None:
        graph, hooks = self.probe.graph, self.probe.hooks
        positions = bound.input_tensors_index if side == "input" else bound.output_tensors_index
        tensors = [values[at] for at in positions or () if values[at].requires_grad]
        if not tensors:
            return
        graph.note_new_nodes()
        graph.meet(tensors, up_to_date=True)
        node = tensors[0].grad_fn
        run_here = bound.user_hooks
        if side == "output":
            run_here = bound.user_pre_hooks + run_here * (bound.input_tensors_index is None)
        ids = [hooks.id_of(each.watched_as) for each in run_here if hooks.is_watched(each)]
        event = events.Wrapper(graph.known(node).id, side, self.id_of(bound.module), ids)
        self.recorder.emit(event, step=False)
        self.recorder.keep(event.node, "wrapper", event)
        if side == "input":
            runner = next(iter(node.register_hook(JUST_LOOKING).values()))
            runner.watched_as.within = partial(self._tell_if_skipped, weakref.ref(bound))

    def _tell_if_skipped(self, reference: weakref.ref[BackwardHook]) -> None:
        """`full-hook-in-second-pass`"""
        bound, hooks = reference(), self.probe.hooks
        if bound is not None and bound.grad_outputs is None:
            for hook in filter(hooks.is_watched, bound.user_hooks):
                self.recorder.emit(events.Skipped(hooks.id_of(hook.watched_as)))
