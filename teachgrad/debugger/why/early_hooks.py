"""A hook looks for a gradient that does not exist yet."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from teachgrad.debugger.replay.histories import NodeHistory, enclosing
from teachgrad.debugger.replay.hook_kinds import FULL_BACKWARD
from teachgrad.debugger.trace import events
from teachgrad.debugger.why.detector import Detector
from teachgrad.debugger.why.evidence import graph
from teachgrad.debugger.why.evidence.code import argument, quote
from teachgrad.debugger.why.evidence.hook_code import HookCode
from teachgrad.debugger.why.evidence.run import Clue
from teachgrad.debugger.why.finding import Finding

CODE = "hook-too-early"
AFTER_ACCUMULATION = "use `register_post_accumulate_grad_hook` on the parameter."


class EarlyHooks(Detector):
    def on_firing(self, event: events.Firing) -> Iterator[Finding]:
        history = self.segment.hooks.get(event.hook)
        if history is None or history.event.kind != "backward":
            return
        hook, node = history.event, self.segment.node_around(self.segment.spans.get(event.span))
        if not (node and node.wrapper and node.wrapper.side == "output"):
            return
        if not self.should_check(hook.at, hook.owner):
            return
        code = HookCode(self.run.code, hook)
        read = code.read_of_grad()
        if read is None and not code.uses("grad_input"):
            return
        # On every layer of a model, a None for the first is to be expected.
        is_alone = sum(each.event.at == hook.at for each in self.segment.hooks.values()) == 1
        is_useless = read or (is_alone and not code.uses("grad_output"))
        missed = f"So `{quote(read)}` is None or a step old, and " if read else "So "
        yield self.run.finding(
            CODE,
            "fault" if is_useless else "note",
            "no-tracked-input",
            f"no input of the module requires grad, so {self.run.hook(hook)} fires as soon as the "
            f"output's gradient arrives, before the module's own nodes. {missed}`grad_input` "
            "holds only None.",
            AFTER_ACCUMULATION if read else "call `requires_grad_()` on the input.",
            (hook.at, "registered here"),
            self._input_of(node),
            (read, "read too early here"),
            evidence="inferred",
        )

    def _input_of(self, wrapper: NodeHistory) -> Clue:
        place = wrapper.event.at
        for span in graph.calls_around(self.segment, wrapper.event):
            place = span.opening.at
        calls = [n for n in ast.walk(self.run.code.at(place) or ast.Pass()) if argument(n, 0)]
        made = self.run.flow.definition(argument(calls[0], 0)) if calls else None
        return made or place, "this input does not require grad"

    def on_grad_missing(self, event: events.GradMissing) -> Iterator[Finding]:
        span = self.segment.spans.get(event.span)
        firings, history = enclosing(span, events.Firing), self.segment.pass_around(span)
        hook = self.segment.hooks.get(firings[0].opening.hook) if firings else None
        node = self.segment.node_around(span)
        if hook is None or history is None or node is None or not self.should_check(event.at):
            return
        if hook.event.kind == "backward" and node.wrapper and node.wrapper.side == "output":
            return
        changes = (visit.child(events.GradChanged) for visit in history.visits.values())
        if not any(each and each.tensor.id == event.tensor.id for each in changes):
            return
        read = self.run.code.at(event.at)
        is_tested = read is not None and isinstance(self.run.code.parents.get(read), ast.Compare)
        is_meant = is_tested and hook.event.kind not in FULL_BACKWARD
        yield self.run.finding(
            CODE,
            "note" if is_meant else "fault",
            "node-order",
            f"{self.run.hook(hook.event)} reads `{self.names.tensor(event.tensor)}.grad`, which "
            "this pass writes only later. It is None now, and a step old if it is not cleared.",
            f"use the gradient that the hook is given, or {AFTER_ACCUMULATION}",
            (hook.event.at, "registered here"),
            (event.at, "read too early here"),
        )
