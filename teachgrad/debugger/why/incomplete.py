"""A trace that stops before its program has finished. What came later may have gone wrong."""

from __future__ import annotations

from collections.abc import Iterator

from teachgrad.debugger.notices import NEEDS_PYTORCH
from teachgrad.debugger.trace import events
from teachgrad.debugger.why.detector import Detector
from teachgrad.debugger.why.evidence.run import Run
from teachgrad.debugger.why.finding import Finding

CODES = ("incomplete-recording", "needs-pytorch")


class Incomplete(Detector):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._exit: events.Exit | None = None

    def on_warned(self, event: events.Warned) -> Iterator[Finding]:
        if event.category == NEEDS_PYTORCH:
            fix = "run the same command with `--engine torch`."
            place = event.at, "it stopped here"
            yield self.run.finding("needs-pytorch", "note", "", event.message, fix, place)

    def on_exit(self, event: events.Exit) -> None:
        self._exit = event

    def at_end(self) -> Iterator[Finding]:
        if self._exit is None:
            reason = "the run was killed or is still going, or the file is cut off"
        elif self._exit.error == "KeyboardInterrupt":
            reason = "the run was interrupted"
        else:
            reason = self._exit.cut_short
        if reason:
            cause = f"the recording ends early: {reason}. Whatever came later is not checked."
            fix = "record the run to its end. To keep that short, give the program fewer steps."
            yield self.run.finding("incomplete-recording", "note", "", cause, fix)
