"""What the program has printed so far."""

from __future__ import annotations

import functools

from teachgrad.debugger.replay import Moment, Replay
from teachgrad.debugger.trace import events
from teachgrad.debugger.views.rows import Role, Row, note, row

MAX_LINES = 300
MAX_SEGMENTS_BACK = 8


@functools.lru_cache(2 * MAX_SEGMENTS_BACK)
def _printed_in(replay: Replay, index: int) -> list[events.Printed]:
    found = replay.file.events_with(index, b'"printed"')
    return [event for event in found if isinstance(event, events.Printed)]


def output(replay: Replay, moment: Moment) -> list[Row]:
    segment = moment.segment
    so_far = segment.steps[: moment.step - segment.first + 1]
    printed = [event for event in so_far if isinstance(event, events.Printed)]
    index = segment.index
    while index > max(0, segment.index - MAX_SEGMENTS_BACK) and len(printed) < MAX_LINES:
        index -= 1
        printed = _printed_in(replay, index) + printed
    rows = note("Earlier output is shown at earlier steps.") if index else []
    for event in printed[-MAX_LINES:]:
        role: Role = "plain" if event.stream == "stdout" else "warning"
        for line in event.text.removesuffix("\n").split("\n"):
            text = line.rstrip("\r").rpartition("\r")[2].expandtabs()  # as a progress bar ends up
            rows.append(row((text, role), target=event.step, current=event.step == moment.step))
    return rows[-MAX_LINES:] or note("Nothing has been printed yet.")
