"""A hook that never fired, or that a pass left out."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from teachgrad.debugger.replay.histories import PassHistory
from teachgrad.debugger.trace import events
from teachgrad.debugger.why.detector import MAX_CHECKS, Detector
from teachgrad.debugger.why.evidence import silences
from teachgrad.debugger.why.evidence.idleness import why_idle
from teachgrad.debugger.why.evidence.leaves import Reason
from teachgrad.debugger.why.evidence.run import Run
from teachgrad.debugger.why.finding import Finding

MAX_WAITING = 2000
UNWATCHED = ("unpack", "callback")  # it is normal for these not to fire
CERTAIN = ("view", "late", "vanished", "copy")  # a fault even if the same line's other hooks fire


@dataclass
class Waiting:
    """A hook that has not fired so far."""

    hook: events.Hook
    passes: int = 0  # in which it did not fire
    kind: str = ""  # of the best reason so far
    if_never: Finding | None = None
    if_later: Finding | None = None  # reported instead if the hook does fire later


class SilentHooks(Detector):
    """A silent hook is only a note if other hooks from the same line do fire."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._waiting: dict[int, Waiting] = {}
        self._firing_lines: set[events.Place | None] = set()

    def on_hook(self, hook: events.Hook) -> None:
        self._waiting.pop(hook.moved_from, None)
        if hook.at is None or hook.origin == "engine" or hook.late or hook.moved_from:
            return
        # `backward(inputs=…)` turns on `retain_grad` by itself.
        is_implied = hook.kind == "retain_grad" and "backward" in self.run.syntax.line(hook.at)
        if not (is_implied or hook.kind in UNWATCHED) and len(self._waiting) < MAX_WAITING:
            self._waiting[hook.id] = waiting = Waiting(hook)
            history = self.segment.hooks[hook.id]
            if not history.firings and self.should_check("idle", hook.at):
                self._note(waiting, why_idle(self.run, history))

    def on_firing(self, event: events.Firing) -> Iterator[Finding]:
        if waiting := self._waiting.pop(event.hook, None):
            self._firing_lines.add(waiting.hook.at)
            if waiting.if_later:
                yield waiting.if_later

    def on_grad(self, event: events.GradChanged) -> None:
        node = self.segment.nodes.get(event.tensor.node) if event.how == "retained" else None
        for each in self.segment.hooks_on(node) if node else ():
            if each.event.kind == "retain_grad" and each.event.id in self._waiting:
                del self._waiting[each.event.id]
                self._firing_lines.add(each.event.at)

    def on_raised(self, event: events.Raised) -> None:
        if event.span:
            self._waiting.clear()  # the error is why they did not get their turn

    def after_pass(self, history: PassHistory) -> Iterator[Finding]:
        for waiting in list(self._waiting.values()):
            hook = self.segment.hooks.get(waiting.hook.id)
            if hook is None or waiting.passes >= MAX_CHECKS or hook.born > history.span.first:
                continue
            waiting.passes += 1
            if not self.should_check(hook.event.at, history.opening.at):
                continue
            reason = silences.why_missed(self.run, hook, history)
            if reason and reason.kind in CERTAIN:
                del self._waiting[waiting.hook.id]
                yield self._finding(waiting.hook, reason)
            elif reason and waiting.kind in ("", "idle", "unused"):
                self._note(waiting, reason)
                if reason.kind in ("cut", "captured"):
                    waiting.if_later = silences.skipped(
                        self.run, hook.event, history.opening, reason
                    )

    def _note(self, waiting: Waiting, reason: Reason) -> None:
        waiting.kind, waiting.if_never = reason.kind, self._finding(waiting.hook, reason)

    def _finding(self, hook: events.Hook, reason: Reason) -> Finding:
        verb = "kept nothing" if hook.kind == "retain_grad" else "never fired"
        return self.run.finding(
            "hook-never-fired",
            "note" if reason.kind == "idle" else "fault",
            reason.rule,
            f"{self.run.hook(hook)} {verb}: {reason.cause}.",
            reason.fix,
            *reason.clues,
            (hook.at, "registered here"),
            step=reason.step or hook.step,
        )

    def at_end(self) -> Iterator[Finding]:
        for waiting in self._waiting.values():
            finding = waiting.if_never
            if finding is None or waiting.hook.id in self.run.explained_hooks:
                continue
            if waiting.hook.at not in self._firing_lines and not self.run.is_cut_short:
                yield finding
            elif waiting.kind not in ("idle", "after"):
                yield replace(finding, severity="note")
