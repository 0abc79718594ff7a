"""A hook that fires in some passes is left out of another."""

from __future__ import annotations

from collections.abc import Iterator

from teachgrad.debugger.replay.histories import PassHistory
from teachgrad.debugger.trace import events
from teachgrad.debugger.why.detector import Detector
from teachgrad.debugger.why.evidence import graph, silences
from teachgrad.debugger.why.evidence.bounded import BoundedDict
from teachgrad.debugger.why.evidence.run import Run
from teachgrad.debugger.why.finding import Finding


class SkippedHooks(Detector):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._fired: set[int] = set()  # in this pass
        self._usual: BoundedDict[events.Place | None, set[int]] = (
            BoundedDict()
        )  # in the last from each call

    def on_firing(self, event: events.Firing) -> None:
        hook = self.segment.hooks.get(event.hook)
        if hook and hook.event.origin != "engine" and not hook.event.node:
            self._fired.add(event.hook)

    def after_pass(self, history: PassHistory) -> Iterator[Finding]:
        fired, self._fired = self._fired, set()
        missing = self._usual.get(history.opening.at, set()) - fired
        self._usual[history.opening.at] = fired
        pruned = (self.segment.nodes.get(each) for each in history.pruned)
        hooks = [hook for node in pruned if node for hook in self.segment.hooks_on(node)]
        hooks += [
            self.segment.hooks[each] for each in sorted(missing) if each in self.segment.hooks
        ]
        for hook in () if history.span.error else hooks:
            is_due = (
                hook.firings and hook.event.origin != "engine" and hook.is_on(history.span.last)
            )
            if is_due and self.should_check(hook.event.at, history.opening.at):
                reason = silences.why_missed(self.run, hook, history)
                if reason and not hook.skips:
                    yield silences.skipped(self.run, hook.event, history.opening, reason)

    def on_skipped(self, event: events.Skipped) -> Iterator[Finding]:
        hook, span = self.segment.hooks.get(event.hook), self.segment.spans.get(event.span)
        history = self.segment.pass_around(span)
        if hook is None or history is None or event.hook in self.run.bypassed_hooks:
            return
        self.run.explained_hooks.add(event.hook)
        first = self.run.passes.get(graph.built_in(self.segment, history))
        why = f" Pass {first.number}'s result does not depend on that output." if first else ""
        yield self.run.finding(
            "hook-skipped",
            "note",
            "full-hook-in-second-pass",
            f"{self.run.named_pass(history.opening)} skips {self.run.hook(hook.event)}: it reaches "
            f"the module's input without crossing its output, so there is no `grad_output`.{why}",
            "this is intended. To see every pass, put a tensor hook on the module's input.",
            (history.opening.at, "this pass skips the hook"),
            (first, "through the graph that is built here"),
            (hook.event.at, "registered here"),
        )
