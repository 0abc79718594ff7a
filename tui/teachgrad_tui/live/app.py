"""The debugger as `teachgrad tui` starts it: one that keeps hold of the script."""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar

from textual.screen import Screen

from teachgrad.debugger.live.errors import CannotReach
from teachgrad.debugger.live.session import Session
from teachgrad.debugger.replay import Replay
from teachgrad.debugger.text import printable
from teachgrad.debugger.trace.events import Breakpoint
from teachgrad.debugger.trace.reader import TraceError
from teachgrad.debugger.views.navigation import same_place
from teachgrad_tui.app import Debugger
from teachgrad_tui.live.asking import Asker, Memory
from teachgrad_tui.live.comparison import Comparison
from teachgrad_tui.live.console import Console
from teachgrad_tui.live.stepper import LiveStepper
from teachgrad_tui.live.viewer import Viewer

# Runs a script. Given an earlier session, it uses that one's seeds and typed input.
Record = Callable[[str, Session | None], Session]


class LiveDebugger(Debugger):
    CSS_PATH: ClassVar[list[str]] = ["../app.tcss", "live.tcss"]  # type: ignore[assignment]

    def __init__(
        self, record: Record, first: Session | Replay | None = None, script: str | None = None
    ) -> None:
        self.session = first if isinstance(first, Session) else None
        super().__init__(self._load, first.replay if isinstance(first, Session) else first, script)
        self._record, self._memory = record, Memory()
        self._earlier: Session | None = None  # whose seeds the next run gets

    def _load(self, script: str) -> Replay:
        session = self._record(script, self._earlier)
        if self.session:
            self.session.close()
        self.session = session
        return session.replay

    def on_unmount(self) -> None:
        if self.session:
            self.session.close()

    def asker_for(self, session: Session) -> Asker:
        asker = Asker(self, session, self._memory)
        asker.on_status = self._show_status
        return asker

    def _show_status(self, status: str) -> None:
        screen = self.screen_stack[-1] if self.screen_stack else None
        if isinstance(screen, Console | Viewer | Comparison):
            screen.show_status(status)
        elif isinstance(screen, LiveStepper):
            screen.say(status)

    def screen_for(self, replay: Replay) -> Screen[None]:
        return self._stepper(replay, 1)

    def _stepper(self, replay: Replay, step: int, *, with_console: bool = False) -> LiveStepper:
        """A script that has stopped is shown where it stands."""
        if self.session is None:
            return LiveStepper(replay, step)
        self.session.keeps_a_spare = True
        if self.session.is_unfinished:
            replay.wait_until_indexed()
            step = replay.totals()[0]
            with_console |= isinstance(replay.at(step).event, Breakpoint)
        stepper = LiveStepper(replay, step, self.asker_for(self.session))
        if with_console:
            stepper.call_after_refresh(stepper.open_console)
        return stepper

    def _replace(self, old: LiveStepper, new: LiveStepper) -> None:
        new.breakpoints, new.only, new.searched = old.breakpoints, old.only, old.searched
        new.console_lines = old.console_lines
        while self.screen is not old:
            self.pop_screen()
        self.switch_screen(new)

    def run_again(self, old: LiveStepper) -> None:
        """After an edit: with the same seeds, so that a difference is due to the edit."""
        assert self.script is not None
        self._earlier = self.session
        replay = self._run(self.script)
        self._earlier = None
        if replay is not None:
            new = self._stepper(replay, same_place(old.moment, replay))
            self._replace(old, new)
            new.call_after_refresh(lambda: new.run_worker(new.compare_with(old.replay)))

    def record_on(self, old: LiveStepper, step: int) -> None:
        """The script gets the terminal back, as it may ask for input."""
        assert self.session is not None
        problem = ""
        self.session.interrupt()
        with self._terminal_lent():
            try:
                self.session.record_on(step)
            except (CannotReach, TraceError) as error:
                problem = str(error)
        if problem:
            self.notify(printable(problem), severity="error", markup=False, timeout=10)
            return
        replay = self.session.replay
        replay.wait_until_indexed()
        keeps_console = isinstance(self.screen, Console) and self.session.is_unfinished
        self._replace(old, self._stepper(replay, step, with_console=keeps_console))
