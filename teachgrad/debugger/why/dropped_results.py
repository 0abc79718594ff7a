"""A hook computes a new value and does not return it, so nothing changes."""

from __future__ import annotations

from collections.abc import Iterator

from teachgrad.debugger.trace import events
from teachgrad.debugger.why.detector import Detector
from teachgrad.debugger.why.evidence.code import quote
from teachgrad.debugger.why.evidence.hook_code import HookCode
from teachgrad.debugger.why.finding import Finding


class DroppedResults(Detector):
    def on_firing(self, event: events.Firing) -> Iterator[Finding]:
        hook, span = self.segment.hooks.get(event.hook), self.segment.spans[event.id]
        if hook is None or span.result is not None or not self.should_check(hook.event.defined):
            return
        if dropped := HookCode(self.run.code, hook.event).dropped_result():
            yield self.run.finding(
                "hook-result-dropped",
                "fault",
                "replacements-chain",
                f"{self.run.hook(hook.event)} ends with `{quote(dropped)}` and returns None, which "
                "leaves the value as it was.",
                "return the new value from the hook.",
                (dropped, "computed, and not returned"),
                (hook.event.at, "registered here"),
                evidence="inferred",
            )
