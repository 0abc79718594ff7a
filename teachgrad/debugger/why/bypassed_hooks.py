"""Finds hooks that did not fire although their module ran."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator

from teachgrad.debugger.replay.histories import PassHistory, Span, enclosing
from teachgrad.debugger.replay.hook_kinds import FULL_BACKWARD, PER_CALL, kind_of
from teachgrad.debugger.replay.numbers import tensors_in
from teachgrad.debugger.text import listed
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import Group
from teachgrad.debugger.why.detector import Detector
from teachgrad.debugger.why.evidence import graph
from teachgrad.debugger.why.evidence.bounded import BoundedDict
from teachgrad.debugger.why.evidence.code import last_name, quote, receiver
from teachgrad.debugger.why.evidence.run import Run
from teachgrad.debugger.why.finding import Finding


class BypassedHooks(Detector):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._live: dict[int, dict[int, events.Hook]] = defaultdict(dict)  # by module; 0 is global
        self._outputs: BoundedDict[int, tuple[events.Call, list[int]]] = (
            BoundedDict()
        )  # of its last call
        self._late: list[tuple[events.Hook, events.Call, list[int]]] = []

    def on_hook(self, hook: events.Hook) -> None:
        if hook.kind in PER_CALL:
            self._live[hook.owner][hook.id] = hook
        if "backward" in hook.kind and hook.owner in self._outputs:
            self._late.append((hook, *self._outputs[hook.owner]))

    def on_removed(self, event: events.Removed) -> None:
        if history := self.segment.hooks.get(event.hook):
            self._live.get(history.event.owner, {}).pop(event.hook, None)

    def on_gone(self, event: events.Gone) -> None:
        for each in event.ids:
            self._live.pop(each, None)

    def on_call(self, call: events.Call) -> Iterator[Finding]:
        span = self.segment.spans[call.id]
        self._outputs[call.module] = call, [t.node for t in tensors_in([span.result]) if t.node]
        hooks = [*self._live.get(call.module, {}).values(), *self._live.get(0, {}).values()]
        if not hooks:
            return
        if call.direct and not enclosing(span, events.Firing):  # a hook does so to avoid recursion
            yield self._called_directly(call, hooks)
        elif returned := self._unwrappable(span):
            skipped = [each for each in hooks if each.kind in FULL_BACKWARD and each.owner]
            if skipped:
                yield self._not_wrapped(call, skipped, f"a `{returned}`")

    def _unwrappable(self, call: Span[events.Call]) -> str:
        """The type of the output, if it has a graph and is neither a tensor nor a tuple."""
        result = call.result
        if isinstance(result, Group) and result.type != "tuple":
            return result.type if any(each.tracked for each in tensors_in([result])) else ""
        return result.strip("<>") if isinstance(result, str) and result.startswith("<") else ""

    def _called_directly(self, call: events.Call, hooks: list[events.Hook]) -> Finding:
        self.run.explained_hooks.update(each.id for each in hooks)
        name = quote(receiver(self.run.code.call_at(call.at, "forward")))
        name = name or self.names.module(call.module)
        titles = listed(dict.fromkeys(kind_of(each.kind).title for each in hooks))
        return self.run.finding(
            "hook-never-fired",
            "fault" if any(each.owner for each in hooks) else "note",
            "forward-order",
            f"`{name}.forward()` is called directly. Module hooks are run by `__call__`, so its "
            f"{titles} did not run. Modules inside it are called as usual.",
            f"call `{name}(…)`, without `.forward`.",
            (call.at, "skips the hooks"),
            *((each.at, "registered here") for each in hooks),
        )

    def _not_wrapped(self, call: events.Call, hooks: list[events.Hook], returned: str) -> Finding:
        self.run.explained_hooks.update(each.id for each in hooks)
        self.run.bypassed_hooks.update(each.id for each in hooks)
        module = self.segment.modules.get(call.module)
        forward = module and self.run.code.method(module.type, "forward")
        returns = [each for each in ast.walk(forward or ast.Pass()) if isinstance(each, ast.Return)]
        returns.sort(key=_returns_a_container, reverse=True)
        return self.run.finding(
            "hook-never-fired",
            "fault",
            "grad-output-slots",
            f"{self.run.hook(hooks[0])} is attached by wrapping the module's output, and only a "
            f"tensor or a tuple is wrapped. This module returned {returned}, so the hook never "
            "entered the graph.",
            "return a tensor or a tuple, or register a tensor hook on the output that matters.",
            (next(iter(returns), None), f"returns {returned}"),
            *((each.at, "registered here") for each in hooks),
            (call.at, "called here"),
        )

    def after_pass(self, history: PassHistory) -> Iterator[Finding]:
        late, self._late = self._late, []
        for hook, call, outputs in late:
            if any(each in history.visits for each in outputs) and self.should_check(hook.at):
                self.run.explained_hooks.add(hook.id)
                yield self.run.finding(
                    "hook-never-fired",
                    "fault",
                    "bound-per-call",
                    f"{self.run.hook(hook)} was registered after the forward pass. Backward hooks "
                    "are built into the graph during the call, so "
                    f"{self.run.named_pass(history.opening)} went through the module without it.",
                    "register the hook before calling the module.",
                    (hook.at, "registered too late here"),
                    (graph.outermost_call(self.segment, call).at, "called here"),
                    (history.opening.at, "this pass misses it"),
                )


def _returns_a_container(statement: ast.Return) -> bool:
    return isinstance(statement.value, ast.Dict | ast.List) or last_name(statement.value) == "dict"
