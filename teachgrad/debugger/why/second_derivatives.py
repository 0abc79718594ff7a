"""A higher derivative that is silently wrong, as part of the first backward was not recorded."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from teachgrad.debugger.replay.histories import PassHistory
from teachgrad.debugger.trace import events
from teachgrad.debugger.why.detector import Detector
from teachgrad.debugger.why.evidence.bounded import BoundedDict
from teachgrad.debugger.why.evidence.code import last_name
from teachgrad.debugger.why.evidence.cuts import loss_of
from teachgrad.debugger.why.evidence.gaps import UnrecordedBackward, unrecorded_parts
from teachgrad.debugger.why.evidence.run import Run
from teachgrad.debugger.why.finding import Finding


class SecondDerivatives(Detector):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._unrecorded: BoundedDict[
            events.Place | None, tuple[events.Pass, UnrecordedBackward]
        ] = BoundedDict()  # by the call

    def after_pass(self, history: PassHistory) -> Iterator[Finding]:
        for first, part in list(self._unrecorded.values()):
            if not history.span.error and self._differentiates(history, first):
                del self._unrecorded[first.at]
                yield self.run.finding(
                    "derivative-incomplete",
                    "fault",
                    part.rule,
                    f"{self.run.named_pass(history.opening)} differentiates the result of "
                    f"{self.run.named_pass(first)}, but {part.cause}. The terms that go through it "
                    "are silently missing.",
                    part.fix,
                    *part.clues,
                    (first.at, "the first derivative"),
                    (history.opening.at, "differentiated again here"),
                    evidence="inferred",
                )
        if history.opening.create_graph:
            self._unrecorded.pop(history.opening.at, None)
            if found := next(unrecorded_parts(self.run, history), None):
                self._unrecorded[history.opening.at] = history.opening, found

    def _differentiates(self, history: PassHistory, first: events.Pass) -> bool:
        nodes = (self.segment.nodes.get(each) for each in history.visits)
        if any(node and node.event.made_in == first.number for node in nodes):
            return True
        # If nothing at all was recorded, only the source shows that the loss uses the result.
        if first.at is None or not self.should_check(history.opening.at, first.at):
            return False
        behind = self.run.flow.behind(loss_of(self.run, history.opening.at), _is_detached)
        calls = (each for each in behind if last_name(each) == "grad")
        return any(first.at[:2] in self.run.code.lines(each) for each in calls)


def _is_detached(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "detach"
