"""Finds parameters that get gradients and never change, in a run that updates others."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from teachgrad.debugger.text import count, listed
from teachgrad.debugger.trace import events
from teachgrad.debugger.why.detector import Detector
from teachgrad.debugger.why.evidence import graph
from teachgrad.debugger.why.evidence.bounded import BoundedDict
from teachgrad.debugger.why.evidence.parameters import Leaf
from teachgrad.debugger.why.evidence.run import Run
from teachgrad.debugger.why.finding import Finding

MIN_PASSES = 3


class MissingUpdates(Detector):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._registered: BoundedDict[int, bool] = BoundedDict()  # modules that are in another
        self._callers: BoundedDict[int, str] = BoundedDict()  # by a module that is in none
        self._step: events.OptimizerStep | None = None

    def on_assigned(self, event: events.Assigned) -> None:
        if event.role == "module":
            self._registered[event.member] = True

    def on_call(self, event: events.Call) -> None:
        is_known = event.module in self._registered or event.module in self._callers
        if not is_known and (around := graph.calls_around(self.segment, event)):
            self._callers[event.module] = self.names.module(around[0].opening.module)

    def on_optimizer_step(self, event: events.OptimizerStep) -> None:
        self._step = event

    def at_end(self) -> Iterator[Finding]:
        leaves = [e for e in self.run.leaves.by_id.values() if e.is_parameter and e.was_nonzero]
        sees_updates = self.run.sees("written") and not self.run.leaves.has_unseen_updates
        if not sees_updates or not any(each.was_updated for each in leaves):
            return
        by_caller = defaultdict(list)
        for leaf in leaves:
            if leaf.gradients >= MIN_PASSES and not leaf.was_updated:
                by_caller[self._callers.get(leaf.module, "")].append(leaf)
        for caller, group in by_caller.items():
            yield self._finding(group, caller)

    def _finding(self, leaves: list[Leaf], caller: str) -> Finding:
        names = listed(f"`{each.name}`" for each in leaves)
        passes = count(min(each.gradients for each in leaves), "pass", "passes")
        cause = f"{passes} bring gradients to {names}, and the trace has no update of them. "
        if caller:
            cause += f"`{caller}` calls their module, which is not registered in it, and so is "
            cause += "missing from its `parameters()`."
            fix = "keep layers in an `nn.ModuleList` or an attribute, not in a plain list or dict."
        else:
            cause += "Other parameters are updated."
            fix = "give them to an optimizer. If they should stay fixed, `requires_grad_(False)` "
            fix += "saves computing their gradients."
        return self.run.finding(
            "parameter-not-updated",
            "note",
            "",
            cause,
            fix,
            *((each.made_at, "made here") for each in leaves[:: max(1, len(leaves) // 3)]),
            (self._step, "this step leaves them as they are"),
            step=self._step.step if self._step else 0,
        )
