"""The one reading of a run, during which each detector is told of the events it asks for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from teachgrad.debugger.diagnose.detector import Detector
from teachgrad.debugger.diagnose.evidence.run import Run
from teachgrad.debugger.diagnose.finding import Finding
from teachgrad.recording import events

Handler: TypeAlias = Callable[[Any], Iterable[Finding] | None]


def investigate(
    run: Run, detectors: Sequence[Detector], called_off: Callable[[], bool] = lambda: False
) -> Iterator[Finding]:
    def methods(name: str) -> list[Handler]:
        return [getattr(each, name) for each in detectors if hasattr(each, name)]

    handlers = defaultdict(list, {kind: methods(f"on_{tag}") for tag, kind in events.KINDS.items()})
    after_pass = methods("after_pass")
    for event in _events(run, called_off):
        run.read(event)
        for handler in handlers[type(event)]:
            yield from handler(event) or ()
        story = run.chapter.passes.get(event.id) if isinstance(event, events.End) else None
        if story and run.chapter.pass_around(story.span.parent) is None:
            for handler in after_pass:
                yield from handler(story) or ()
    for each in () if called_off() else detectors:
        yield from each.at_end()


def _events(run: Run, called_off: Callable[[], bool]) -> Iterator[events.Event]:
    run.replay.wait_until_indexed()  # so that all sources are known
    has_begun = False  # with `--passes`, all that came before is known only from repeats
    for chapter in run.replay.chapters():
        if called_off():
            return
        run.chapter = chapter
        for event in chapter.events:
            is_damaged = isinstance(event, events.Opening) and (
                chapter.spans[event.id].opening is not event
            )
            if not (is_damaged or (event.carried and has_begun)):
                yield event
        has_begun = has_begun or bool(chapter.steps)
