"""Reading the whole run in the background, without slowing a step down."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from textual.dom import DOMNode
from textual.worker import get_current_worker

from teachgrad.debugger.replay import Moment, Replay
from teachgrad.debugger.trace.reader import TraceError
from teachgrad.debugger.views.memory import curve
from teachgrad.debugger.views.picture import draw
from teachgrad.debugger.views.values import values
from teachgrad_tui.cursor import Cancelled

T = TypeVar("T")

READ_AHEAD_STEPS = 40
SECONDS_TO_PAINT = 0.05
QUIET_SECONDS = 0.5  # after a step, before the reading goes on


class Survey:
    def __init__(self, replay: Replay) -> None:
        self._replay = replay
        self._quiet_from = 0.0
        self._read_ahead_to = 0

    @property
    def is_quick(self) -> bool:
        """Whether the run is one segment, which can be read between two frames."""
        return self._replay.is_indexed and len(self._replay.file.extents) == 1

    def pause(self, seconds: float = QUIET_SECONDS) -> None:
        """Python runs one thread at a time, so the reading would compete with the drawing."""
        self._quiet_from = time.monotonic() + seconds

    def read_ahead(self, owner: DOMNode, moment: Moment, graph_width: int) -> None:
        """Near either end of a segment, prepare its neighbour, so that no step waits for that."""
        segment = moment.segment
        if segment.last - moment.step < READ_AHEAD_STEPS:
            step = segment.last + 1
        elif moment.step - segment.first < READ_AHEAD_STEPS:
            step = segment.first - 1
        else:
            return

        def prepare() -> None:
            time.sleep(SECONDS_TO_PAINT)
            with suppress(TraceError):
                there = self._replay.at(step)
                draw(there, {}, width=graph_width)  # these fill the views' caches
                values(there, graph_width)
                curve(there.segment)

        if step not in (0, self._read_ahead_to) and not self.is_quick:
            self._read_ahead_to = step
            owner.run_worker(prepare, group="survey", thread=True, exit_on_error=False)

    def read(
        self, owner: DOMNode, job: Callable[[Replay, Cancelled], T], then: Callable[[T], object]
    ) -> None:
        """Call `then` with the result of `job`: at once for a short run, else when it is done."""
        if self.is_quick:
            with suppress(TraceError):  # whoever steps that far is told what is wrong
                then(job(self._replay, lambda: False))
            return

        def in_thread() -> None:
            worker = get_current_worker()

            def cancelled() -> bool:
                while time.monotonic() < self._quiet_from and not worker.is_cancelled:
                    time.sleep(0.05)
                return worker.is_cancelled

            with suppress(TraceError):
                # A replay of its own, or it would push the cursor's segments out of the cache.
                result = job(Replay(self._replay.file), cancelled)
                if not worker.is_cancelled:
                    owner.call_later(then, result)

        owner.run_worker(in_thread, group="survey", thread=True, exit_on_error=False)
