"""A hook that never fired, or that a pass left out."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from teachgrad.debugger.diagnose.detector import TRIES, Detector
from teachgrad.debugger.diagnose.evidence import silences
from teachgrad.debugger.diagnose.evidence.leaves import Reason
from teachgrad.debugger.diagnose.evidence.run import Run
from teachgrad.debugger.diagnose.finding import Finding
from teachgrad.debugger.stories import PassStory
from teachgrad.recording import events

MAX_WAITING = 2000
UNWATCHED = ("unpack", "callback")  # their silence says nothing of its own
CERTAIN = ("view", "late", "vanished", "copy")  # a fault even if the same line's other hooks fire


@dataclass
class Waiting:
    hook: events.Hook
    passes: int = 0
    sort: str = ""  # of the best reason so far
    finding: Finding | None = None


class SilentHooks(Detector):
    """One line may register many hooks, or one in each step. If some fire, the rest is a note."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._waiting: dict[int, Waiting] = {}
        self._firing_lines: set[events.Place | None] = set()

    def on_hook(self, hook: events.Hook) -> None:
        self._waiting.pop(hook.moved_from, None)
        is_users = hook.origin != "engine" and hook.at and not (hook.late or hook.moved_from)
        if is_users and hook.kind not in UNWATCHED and len(self._waiting) < MAX_WAITING:
            if hook.kind != "retain_grad" or "retain_grad" in self.run.syntax.line(
                hook.at or (0, 0, 0, 0, 0)
            ):
                self._waiting[hook.id] = waiting = Waiting(hook)
                if self.is_fresh("idle", hook.at):
                    self._note(waiting, None)

    def on_firing(self, event: events.Firing) -> None:
        if waiting := self._waiting.pop(event.hook, None):
            self._firing_lines.add(waiting.hook.at)

    def on_grad(self, event: events.GradChanged) -> None:
        if event.how == "retained" and (node := self.chapter.nodes.get(event.tensor.node)):
            for each in self.chapter.hooks_on(node):
                if each.event.kind == "retain_grad":
                    self.on_firing(events.Firing(0, each.event.id, []))

    def on_raised(self, event: events.Raised) -> None:
        if event.span:
            self._waiting.clear()  # the error is why they did not get their turn

    def after_pass(self, story: PassStory) -> Iterator[Finding]:
        for waiting in list(self._waiting.values()):
            hook = self.chapter.hooks.get(waiting.hook.id)
            if hook is None or waiting.passes >= TRIES or hook.born > story.span.first:
                continue
            waiting.passes += 1
            if not self.is_fresh(hook.event.at, story.opening.at):
                continue
            reason = silences.why_missed(self.run, hook, story)
            if reason and reason.sort in CERTAIN:
                del self._waiting[waiting.hook.id]
                yield self._finding(waiting.hook, reason)
            elif reason and waiting.sort in ("", "idle", "unused"):
                self._note(waiting, reason)

    def _note(self, waiting: Waiting, reason: Reason | None) -> None:
        if hook := self.chapter.hooks.get(waiting.hook.id):
            reason = reason or silences.why_idle(self.run, hook)
            waiting.sort, waiting.finding = reason.sort, self._finding(hook.event, reason)

    def _finding(self, hook: events.Hook, reason: Reason) -> Finding:
        verb = "kept nothing" if hook.kind == "retain_grad" else "never fired"
        return self.run.finding(
            "hook-never-fired", "note" if reason.sort == "idle" else "fault", reason.rule,
            f"{self.run.hook(hook)} {verb}: {reason.cause}.", reason.fix,
            *reason.clues, (hook.at, "registered here"), step=hook.step,
        )  # fmt: skip

    def at_end(self) -> Iterator[Finding]:
        for waiting in self._waiting.values():
            if waiting.finding is None or waiting.hook.id in self.run.explained_hooks:
                continue
            if waiting.sort == "idle":
                self._note(waiting, None)
            if waiting.hook.at not in self._firing_lines:
                if waiting.sort != "idle" or not self.run.is_cut_short:
                    yield (
                        waiting.finding
                        if not self.run.is_cut_short
                        else replace(waiting.finding, severity="note")
                    )
            elif waiting.sort != "idle":
                yield replace(waiting.finding, severity="note")
