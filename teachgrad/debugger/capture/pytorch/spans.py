"""Ending spans, and recording what the program did since the probe last ran."""

from __future__ import annotations

from typing import Any

from teachgrad.debugger.capture.pytorch import internals
from teachgrad.debugger.capture.pytorch.part import Part, guarded
from teachgrad.debugger.capture.recorder import Span


class SpanProbe(Part):
    def catch_up(self, *values: Any) -> None:
        """Record the nodes and hooks that are new, and the graph behind `values`."""
        probe = self.probe
        probe.values.forget_statistics()
        probe.graph.note_new_nodes()
        probe.hooks.catch_up()
        probe.graph.discover(values)

    @guarded
    def end(self, span: Span, result: Any) -> None:
        self.catch_up(result)
        self.builder.end(span, result)

    @guarded
    def fail(self, span: Span | None, error: BaseException) -> None:
        if span is not None:
            self.catch_up()
            is_control_flow = isinstance(error, internals.LeavingCheckpointEarly)
            self.builder.abort(span, error, is_control_flow=is_control_flow)
