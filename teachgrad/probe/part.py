"""What the parts of the probe share."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeVar

from teachgrad._errors import Unwinding
from teachgrad.recording.events import End, Opening
from teachgrad.recording.recorder import Span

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
        """End `span` with `error`, and any span inside it that had no chance to end."""
        name = type(error).__name__
        if not isinstance(error, Unwinding):
            self.probe.console.raised(error)
        while (inner := self.recorder.thread.span) not in (span, span.parent, None):
            assert inner is not None
            self.recorder.end(inner, End(inner.opening.id, error=name))
        self.recorder.end(span, End(span.opening.id, error=name))
