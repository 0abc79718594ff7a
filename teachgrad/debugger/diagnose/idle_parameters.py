"""An optimizer holds parameters that never get a gradient, so it never changes them."""

from __future__ import annotations

from collections.abc import Iterator

from teachgrad.debugger.diagnose.detector import Detector
from teachgrad.debugger.diagnose.evidence import leaves
from teachgrad.debugger.diagnose.evidence.leaves import Reason
from teachgrad.debugger.diagnose.evidence.run import Recent, Run
from teachgrad.debugger.diagnose.finding import Finding
from teachgrad.debugger.stories import PassStory
from teachgrad.debugger.text import listed
from teachgrad.recording import events


class IdleParameters(Detector):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._story: PassStory | None = None
        self._cleared: Recent[int, events.GradChanged] = Recent()  # since the last pass
        # By optimizer: the parameters that have had no gradient at any step, and what to say.
        self._suspects: Recent[int, tuple[set[int], Finding | None]] = Recent()

    def after_pass(self, story: PassStory) -> None:
        self._story = story
        self._cleared.clear()

    def on_grad(self, event: events.GradChanged) -> None:
        if event.how == "cleared":
            self._cleared[event.tensor.id] = event

    def on_optimizer_step(self, event: events.OptimizerStep) -> None:
        idle, story = {each.id: each for each in event.idle if each.tracked}, self._story
        inside = self.chapter.spans[event.id].children
        if any(isinstance(each, events.Pass) for each in inside):  # a closure makes the gradients
            return
        suspects, finding = self._suspects.get(event.optimizer, (set(idle), None))
        if not suspects <= idle.keys():
            suspects, finding = suspects & idle.keys(), None
        is_current = story is not None and self.chapter.passes.get(story.opening.id) is story
        if suspects and story and is_current and not finding and self.is_fresh(event.optimizer):
            ordered = [each for each in idle.values() if each.id in suspects]
            if cleared := self._cleared.get(ordered[0].id):
                reason = Reason(
                    "cleared", "the gradients are cleared between `backward()` and `step()`",
                    "call `zero_grad()` before `backward()`, or after `step()`.",
                    "accumulate-in-place", [(cleared.at, "cleared here")],
                )  # fmt: skip
            else:
                ends = ordered[0], ordered[-1]
                reasons = [leaves.why_leaf_unreached(self.run, story, each) for each in ends]
                reason = min(reasons, key=lambda each: (each.deliberate, each.sort == "unused"))
            is_all = not any(isinstance(each, events.Written) for each in inside)
            names = listed(f"`{self.names.tensor(each)}`" for each in ordered)
            finding = self.run.finding(
                "parameter-not-trained", "fault" if is_all or not reason.deliberate else "note",
                reason.rule,
                f"the optimizer never has a gradient for {names}: {reason.cause}.", reason.fix,
                *reason.clues, (event.at, "this step changes nothing" if is_all else "skipped here"),
            )  # fmt: skip
        self._suspects[event.optimizer] = suspects, finding

    def at_end(self) -> Iterator[Finding]:
        yield from (finding for _, finding in self._suspects.values() if finding)
