"""What every probe does with the spans that are open."""

from teachgrad.debugger.capture.recorder import Recorder, Span
from teachgrad.debugger.trace import events


def makers_in(span: Span | None) -> tuple[int, int, int]:
    """For a node that is made in `span`: its `module`, `made_by` and `made_in`."""
    module = visited = 0
    while span is not None:
        opening, span = span.opening, span.parent
        if isinstance(opening, events.Pass):
            return module, visited if opening.create_graph else 0, opening.number
        if isinstance(opening, events.Call):
            module = module or opening.module
        elif isinstance(opening, events.Visit):
            visited = opening.node
    return module, 0, 0


def abort(recorder: Recorder, span: Span, error: BaseException) -> None:
    """End `span` with `error`, and any span inside it that had no chance to end."""
    name = type(error).__name__
    while (inner := recorder.thread.span) not in (span, span.parent, None):
        assert inner is not None
        recorder.end(inner, events.End(inner.opening.id, error=name))
    recorder.end(span, events.End(span.opening.id, error=name))
