"""An optimizer holds parameters that never get a gradient, so it never changes them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from teachgrad.debugger.replay.histories import PassHistory
from teachgrad.debugger.text import listed
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import TensorValue
from teachgrad.debugger.why.detector import Detector
from teachgrad.debugger.why.evidence import leaves
from teachgrad.debugger.why.evidence.leaves import Reason
from teachgrad.debugger.why.evidence.run import BoundedDict, Run
from teachgrad.debugger.why.finding import Finding


class IdleParameters(Detector):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._history: PassHistory | None = None
        self._cleared: BoundedDict[int, events.GradChanged] = BoundedDict()  # since the last pass
        # By optimizer: the parameters that have had no gradient at any step, and what to say.
        self._suspects: BoundedDict[int, tuple[set[int], Finding | None]] = BoundedDict()

    def after_pass(self, history: PassHistory) -> None:
        self._history = history
        self._cleared.clear()

    def on_grad(self, event: events.GradChanged) -> None:
        if event.how == "cleared":
            self._cleared[event.tensor.id] = event

    def on_optimizer_step(self, event: events.OptimizerStep) -> None:
        idle = {each.id: each for each in event.idle if each.tracked}
        inside = self.segment.spans[event.id].children
        if any(isinstance(each, events.Pass) for each in inside):  # a closure makes the gradients
            return
        suspects, finding = self._suspects.get(event.optimizer, (set(idle), None))
        if not suspects <= idle.keys():
            suspects, finding = suspects & idle.keys(), None
        if suspects and not finding and self.should_check(event.optimizer):
            ordered = [each for each in idle.values() if each.id in suspects]
            is_all = not any(isinstance(each, events.Written | events.Cut) for each in inside)
            finding = self._finding(event, ordered, is_all)
        self._suspects[event.optimizer] = suspects, finding

    def _finding(
        self, step: events.OptimizerStep, idle: list[TensorValue], is_all: bool
    ) -> Finding | None:
        if (reason := self._reason(step, idle)) is None:
            return None
        names = listed(f"`{self.names.tensor(each)}`" for each in idle)
        return self.run.finding(
            "parameter-not-trained",
            "fault" if is_all or not reason.deliberate else "note",
            reason.rule,
            f"the optimizer never has a gradient for {names}: {reason.cause}.",
            reason.fix,
            *reason.clues,
            (step.at, "this step changes nothing" if is_all else "skipped here"),
        )

    def _reason(self, step: events.OptimizerStep, idle: list[TensorValue]) -> Reason | None:
        history, rule = self._history, "accumulate-in-place"
        if step.span:
            return None  # it is run by a hook, in the middle of a pass
        if history is None:
            fix = "call `backward()` on the loss before `step()`."
            return Reason("early", "no backward pass runs before the step", fix, rule)
        if cleared := self._cleared.get(idle[0].id):
            return Reason(
                "cleared",
                "the gradients are cleared between `backward()` and `step()`",
                "call `zero_grad()` before `backward()`, or after `step()`.",
                rule,
                [(cleared.at, "cleared here")],
            )
        if self.segment.passes.get(history.opening.id) is not history:
            return None
        reasons = [
            leaves.why_leaf_unreached(self.run, history, each) for each in (idle[0], idle[-1])
        ]
        return min(reasons, key=lambda each: (each.deliberate, each.kind == "unused"))

    def at_end(self) -> Iterator[Finding]:
        for _, finding in self._suspects.values():
            if finding:  # in a run that was cut short, they might have had one later
                yield replace(finding, severity="note") if self.run.is_cut_short else finding
