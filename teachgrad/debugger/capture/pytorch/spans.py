"""Opening and closing spans. At each such border the program has just run, or is about to."""

from __future__ import annotations

from typing import Any

from teachgrad.debugger.capture.pytorch import internals
from teachgrad.debugger.capture.pytorch.part import Part, aside
from teachgrad.debugger.capture.recorder import Span
from teachgrad.debugger.capture.spans import abort
from teachgrad.debugger.trace import events


class SpanProbe(Part):
    def catch_up(self, *values: Any) -> None:
        """Tell what the program has done since it was last heard from, and has now shown."""
        probe = self.probe
        probe.values.forget_statistics()
        probe.graph.note_new_nodes()
        probe.hooks.catch_up()
        probe.graph.meet(values)

    @aside
    def end(self, span: Span, result: Any) -> None:
        self.catch_up(result)
        self.recorder.end(span, events.End(span.opening.id, self.probe.values.of(result)))

    @aside
    def fail(self, span: Span | None, error: BaseException) -> None:
        if span is not None:
            self.catch_up()
            if not isinstance(error, internals.LeavingCheckpointEarly):
                self.probe.console.raised(error)
            abort(self.recorder, span, error)
