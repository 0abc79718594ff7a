"""The cursor, and every way of moving it."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from textual.screen import Screen
from textual.timer import Timer
from textual.worker import get_current_worker

from teachgrad.debugger.replay import Moment, Replay
from teachgrad.debugger.trace.reader import TraceError
from teachgrad.debugger.views import navigation
from teachgrad.debugger.views.navigation import Search

T = TypeVar("T")
Cancelled = Callable[[], bool]

PAGE = 20
SECONDS_PER_STEP = 0.8
SEARCHES = {
    "hook": navigation.HOOK,
    "pass": navigation.PASS,
    "warning": navigation.WARNING,
    "error": navigation.ERROR,
    "non_finite": navigation.NON_FINITE,
}


class Cursor(Screen[None]):
    """A screen with a place in a replay. How that place looks is up to the subclass."""

    def __init__(self, replay: Replay, step: int) -> None:
        super().__init__()
        self.replay = replay
        self.moment: Moment = replay.at(step)
        self.only: Search | None = None  # the filter
        self.history: list[int] = []
        self._player: Timer | None = None

    def moved(self) -> None:
        raise NotImplementedError

    def say(self, message: str) -> None:
        raise NotImplementedError

    def go(self, step: int, *, jump: bool = False) -> None:
        self.workers.cancel_group(self, "search")
        try:
            moment = self.replay.at(step)
        except TraceError as error:
            self.say(str(error))
            return
        if jump and moment.step != self.moment.step:
            self.history = [*self.history[-99:], self.moment.step]
        self.moment = moment
        self.say("")
        self.moved()

    def seek(
        self, search: Search, start: int, direction: int, otherwise: Callable[[], object] | str = ""
    ) -> None:
        """Go to the nearest such step. If there is none, say or do `otherwise`."""
        side = "later" if direction > 0 else "earlier"
        otherwise = otherwise or f"There is no {side} {search.title}."
        segment = self.moment.segment
        if segment.first - 1 <= start <= segment.last + 1:  # at once, so that quick keys all count
            nearby = navigation.find_in(segment, search, start, direction, limit=2000)
            if nearby is not None:
                self.go(nearby, jump=True)
                return

        def find(cancelled: Cancelled) -> int | None:
            step = navigation.find(self.replay, search, start, direction, cancelled)
            return step and self.replay.at(step).step  # parsed here, where it blocks no key

        def arrive(step: int | None) -> None:
            if step is not None:
                self.go(step, jump=True)
            elif isinstance(otherwise, str):
                self.say(otherwise)
            else:
                otherwise()

        self.in_background(f"Looking for the next {search.title}", find, arrive)

    def go_far(self, step: int) -> None:
        """Go to a step that the index may not have reached yet."""
        if self.replay.is_indexed or step <= self.replay.totals()[0]:
            self.go(step, jump=True)
        else:
            arrive = partial(self.go, jump=True)
            self.in_background("Reading the trace", lambda _: self.replay.at(step).step, arrive)

    def in_background(
        self, doing: str, job: Callable[[Cancelled], T], then: Callable[[T], object]
    ) -> None:
        """Do `job` in a thread, so that the keys still work. Moving the cursor cancels it."""

        def in_thread() -> None:
            worker = get_current_worker()
            finish: Callable[[], object]
            try:
                finish = partial(then, job(lambda: worker.is_cancelled))
            except TraceError as error:
                finish = partial(self.say, str(error))
            self.call_later(lambda: None if worker.is_cancelled else finish())

        self.say(f"{doing}… Esc cancels it.")
        self.run_worker(in_thread, group="search", exclusive=True, thread=True)

    # Actions

    def action_step(self, direction: int) -> None:
        if self.only:
            self.seek(self.only, self.moment.step, direction)
        else:
            self.go(self.moment.step + direction)

    def action_over(self, direction: int) -> None:
        if self.only:
            self.action_step(direction)
        else:
            self.go(navigation.step_over(self.moment, direction))

    def action_out(self, direction: int) -> None:
        if step := navigation.step_out(self.moment, direction):
            self.go(step, jump=True)
        else:
            self.say("This step is inside no call, pass, node or hook.")

    def action_page(self, direction: int) -> None:
        self.go(self.moment.step + direction * PAGE)

    def action_first(self) -> None:
        self.go(1, jump=True)

    def action_last(self) -> None:
        self.go_far(sys.maxsize)

    def action_next(self, what: str, direction: int) -> None:
        self.seek(SEARCHES[what], self.moment.step, direction)

    def action_first_non_finite(self) -> None:
        has_values = self.replay.header.values != "shapes"
        nothing = "No value is NaN or infinite." if has_values else "Only shapes were recorded."
        self.seek(navigation.NON_FINITE, 0, 1, nothing)

    def action_back(self) -> None:
        if self.history:
            self.go(self.history.pop())
        else:
            self.say("There has been no jump to go back from.")

    def action_play(self) -> None:
        if self._player is None:
            self._player = self.set_interval(SECONDS_PER_STEP, self._play_on)
            self.action_step(1)
        else:
            self._player.stop()
            self._player = None
        self.moved()

    @property
    def is_playing(self) -> bool:
        return self._player is not None

    def _play_on(self) -> None:
        if self.replay.is_indexed and self.moment.step >= self.replay.totals()[0]:
            self.action_play()
        elif self.is_current:
            self.action_step(1)
