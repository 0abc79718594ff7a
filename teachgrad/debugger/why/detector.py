"""What all kinds of finding share: each is told of the events it asks for, in order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable

from teachgrad.debugger.replay.names import Names
from teachgrad.debugger.replay.segment import Segment
from teachgrad.debugger.why.evidence.run import Run
from teachgrad.debugger.why.finding import Finding

TRIES = 3


class Detector:
    """A method `on_firing(event)` gets each event tagged "firing", and yields findings or none.

    `after_pass(history)` is called as a pass that is inside no other ends.
    """

    def __init__(self, run: Run) -> None:
        self.run = run
        self._tries: Counter[Hashable] = Counter()

    @property
    def segment(self) -> Segment:
        return self.run.segment

    @property
    def names(self) -> Names:
        return self.run.segment.names

    def is_fresh(self, *question: Hashable) -> bool:
        """A loop raises the same question at every step. It is looked into only a few times."""
        self._tries[question] += 1
        return self._tries[question] <= TRIES

    def at_end(self) -> Iterable[Finding]:
        return ()
