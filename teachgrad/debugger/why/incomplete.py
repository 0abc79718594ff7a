"""Reports a trace that ends before its program did."""

from __future__ import annotations

from collections.abc import Iterator

from teachgrad.debugger.notices import NEEDS_PYTORCH
from teachgrad.debugger.text import printable
from teachgrad.debugger.trace import events
from teachgrad.debugger.why.detector import Detector
from teachgrad.debugger.why.evidence.run import Run
from teachgrad.debugger.why.finding import Finding

CODES = ("incomplete-recording", "needs-pytorch")


def is_end_of_window(event: events.Exit) -> bool:
    """Whether the recording ended because of `--passes`, and so where the user wanted it to."""
    return event.cut_short.endswith(("was the last one asked for", "never began"))


def window_of(run: Run) -> str:
    """A sentence on which passes `--passes` kept, or "" if the trace has all of them."""
    first, last = run.first_pass, next(reversed(run.passes), 0)
    ends_early = run.exit is not None and is_end_of_window(run.exit)
    if run.exit and ends_early and not first:
        return f"No pass was checked: {printable(run.exit.cut_short)}."
    if first <= 1 and not ends_early:
        return ""
    passes = f"pass {first} was" if first == last else f"passes {first} to {last} were"
    return f"Only {passes} checked, as `--passes` left the rest out of the recording."


class Incomplete(Detector):
    def on_warned(self, event: events.Warned) -> Iterator[Finding]:
        if event.category == NEEDS_PYTORCH:
            fix = "run the same command with `--engine torch`."
            place = event.at, "it stopped here"
            yield self.run.finding("needs-pytorch", "note", "", event.message, fix, place)

    def at_end(self) -> Iterator[Finding]:
        if self.run.exit is None:
            reason = "the run was killed or is still going, or the file is cut off"
        elif self.run.exit.error == "KeyboardInterrupt":
            reason = "the run was interrupted"
        else:
            reason = "" if is_end_of_window(self.run.exit) else self.run.exit.cut_short
        if reason:
            cause = f"the recording ends early: {reason}. Whatever came later is not checked."
            fix = "record the run to its end. To keep that short, give the program fewer steps."
            yield self.run.finding("incomplete-recording", "note", "", cause, fix)
