"""Why a run went as it did: findings, each with its cause, the user's lines and a fix."""

from __future__ import annotations

from collections.abc import Callable

from teachgrad.debugger.diagnose.finding import Finding, Location
from teachgrad.debugger.replay import Replay
from teachgrad.recording import events

__all__ = ["Finding", "Location", "findings"]


def findings(replay: Replay, called_off: Callable[[], bool] = lambda: False) -> list[Finding]:
    """Faults come first. Once `called_off()` is true, the search stops and finds nothing."""
    replay.wait_until_indexed()
    last = replay.at(replay.totals()[0])
    event, syntax = last.event, replay.syntax
    if called_off() or not (isinstance(event, events.Exit) and event.error and event.at):
        return []
    place = Location(syntax.path(event.at[0]), event.at[1], "raised here", syntax.line(event.at))
    cause = f"The run ends in {event.error}: {event.message}"
    return [Finding("error", "fault", cause, "Start from this line.", "", last.step, (place,))]
