"""A hook that fires in some passes is left out of another."""

from __future__ import annotations

from collections.abc import Iterator

from teachgrad.debugger.diagnose.detector import Detector
from teachgrad.debugger.diagnose.evidence import graph, silences
from teachgrad.debugger.diagnose.evidence.run import Recent, Run
from teachgrad.debugger.diagnose.finding import Finding
from teachgrad.debugger.stories import PassStory
from teachgrad.recording import events


class SkippedHooks(Detector):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._fired: set[int] = set()  # in this pass
        self._usual: Recent[events.Place | None, set[int]] = Recent()  # in the last from each call

    def on_firing(self, event: events.Firing) -> None:
        hook = self.chapter.hooks.get(event.hook)
        if hook and hook.event.origin != "engine" and not hook.event.node:
            self._fired.add(event.hook)

    def after_pass(self, story: PassStory) -> Iterator[Finding]:
        fired, self._fired = self._fired, set()
        missing = self._usual.get(story.opening.at, set()) - fired
        self._usual[story.opening.at] = fired
        pruned = (self.chapter.nodes.get(each) for each in story.pruned)
        hooks = [hook for node in pruned if node for hook in self.chapter.hooks_on(node)]
        hooks += [
            self.chapter.hooks[each] for each in sorted(missing) if each in self.chapter.hooks
        ]
        for hook in () if story.span.error else hooks:
            is_due = hook.firings and hook.event.origin != "engine" and hook.is_on(story.span.last)
            if is_due and self.is_fresh(hook.event.at, story.opening.at):
                reason = silences.why_missed(self.run, hook, story)
                if reason and not hook.skips:
                    yield silences.skipped(self.run, hook.event, story.opening, reason)

    def on_skipped(self, event: events.Skipped) -> Iterator[Finding]:
        hook, span = self.chapter.hooks.get(event.hook), self.chapter.spans.get(event.span)
        story = self.chapter.pass_around(span)
        if hook is None or story is None or event.hook in self.run.bypassed_hooks:
            return
        self.run.explained_hooks.add(event.hook)
        first = self.run.passes.get(graph.built_in(self.chapter, story))
        why = f" Pass {first.number}'s result does not depend on that output." if first else ""
        yield self.run.finding(
            "hook-skipped", "note", "full-hook-in-second-pass",
            f"{self.run.named_pass(story.opening)} skips {self.run.hook(hook.event)}: it reaches "
            f"the module's input without crossing its output, so there is no `grad_output`.{why}",
            "this is intended. To see every pass, put a tensor hook on the module's input.",
            (story.opening.at, "this pass skips the hook"),
            (first, "through the graph that is built here"),
            (hook.event.at, "registered here"),
        )  # fmt: skip
