"""What the parts of the probe share."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeVar

from teachgrad._errors import Unwinding
from teachgrad.recording.events import Opening
from teachgrad.recording.recorder import Span
from teachgrad.recording.spans import abort

if TYPE_CHECKING:
    from teachgrad.probe import Probe

OpeningT = TypeVar("OpeningT", bound=Opening)


class Part:
    def __init__(self, probe: Probe) -> None:
        self.probe = probe
        self.recorder = probe.recorder
        self.ids = probe.ids
        self.values = probe.values
        self.here = probe.places.here

    def around(self, kind: type[OpeningT]) -> Iterator[OpeningT]:
        """The open spans of one kind, innermost first."""
        span = self.recorder.thread.span
        while span is not None:
            if isinstance(span.opening, kind):
                yield span.opening
            span = span.parent

    def fail(self, span: Span, error: BaseException) -> None:
        if not isinstance(error, Unwinding):
            self.probe.console.raised(error)
        abort(self.recorder, span, error)
