"""The main screen, with the script behind its trace."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING, cast

from textual.app import ComposeResult

from teachgrad.debugger.live import messages
from teachgrad.debugger.live.changes import changes_between
from teachgrad.debugger.live.session import Session
from teachgrad.debugger.replay import Replay
from teachgrad.debugger.views.rows import Role
from teachgrad_tui.dialogs import Menu, Prompt
from teachgrad_tui.live.asking import Asker
from teachgrad_tui.live.comparison import Compared, Comparison
from teachgrad_tui.live.console import Console
from teachgrad_tui.live.viewer import Side, Viewer
from teachgrad_tui.live.watches import MAX_WATCHES, Watches
from teachgrad_tui.stepper import Stepper

if TYPE_CHECKING:
    from teachgrad_tui.live.app import LiveDebugger

NEEDS_THE_SCRIPT = "This needs the script, to run it again: a saved trace holds no code to run."
IN_A_BRANCH = "This is the branch. Esc goes back."
STOPPED = "The script is stopped here. ! opens the prompt, → runs one step, and c continues."


class LiveStepper(Stepper):
    def __init__(self, replay: Replay, step: int = 1, asker: Asker | None = None) -> None:
        """A saved trace has no `asker`."""
        super().__init__(replay, step)
        self.asker = asker
        self.watches = asker and Watches(asker)
        self.console_lines: list[tuple[str, Role]] = []
        self.compared: Compared | None = None
        self._branches: list[Session] = []  # those of the last what-if
        self._console_height = 0

    @property
    def debugger(self) -> LiveDebugger:
        return cast("LiveDebugger", self.app)

    @property
    def is_unfinished(self) -> bool:
        return self.asker is not None and self.asker.session.is_unfinished

    def compose(self) -> ComposeResult:
        *above, status_line = super().compose()
        yield from above
        if self.watches:
            yield self.watches
        yield status_line

    def on_mount(self) -> None:
        self.call_later(self.make_room, 0)

    def on_unmount(self) -> None:
        self._close_branches()

    def _close_branches(self) -> None:
        while self._branches:
            self._branches.pop().close()

    def make_room(self, console_height: int) -> None:
        """The panes give way to the watches and to the prompt, which also hides the status line."""
        self._console_height = console_height
        if self.watches:
            self.reserved = len(self.watches.codes) + max(0, console_height - 1)
            self.watches.styles.height = self.reserved
            self.moved()

    def moved(self) -> None:
        super().moved()
        if self.watches:
            self.watches.follow(self.moment.step)

    def say(self, message: str) -> None:
        is_at_stop = self.is_unfinished and self.moment.step == self.replay.totals()[0]
        super().say(message or STOPPED * is_at_stop)

    # A script that stands at a `breakpoint()`

    def go(self, step: int, *, jump: bool = False) -> None:
        if self.is_unfinished and step > self.replay.totals()[0] == self.moment.step:
            self.debugger.record_on(self, step)
        else:
            super().go(step, jump=jump)

    def action_run_on(self, direction: int) -> None:
        if self.is_unfinished and direction > 0 and self.moment.step == self.replay.totals()[0]:
            self.debugger.record_on(self, messages.END)
        else:
            super().action_run_on(direction)

    def action_leave(self) -> None:
        if self.asker and self.asker.is_busy:
            self.asker.session.interrupt()
        elif self._said in (STOPPED, IN_A_BRANCH):  # these must not use up the key
            self._said = ""
            super().action_leave()
        else:
            super().action_leave()

    # The prompt and its commands

    async def action_prompt(self) -> None:
        if self.asker is None:
            self.say(NEEDS_THE_SCRIPT)
        elif self.asker.memory.may_run_again or not self._needs_a_run():
            await self.open_console()
        else:
            self.run_worker(self._open_console_if_agreed(self.asker))

    def _needs_a_run(self) -> bool:
        return self.asker is not None and self.asker.session.needs_a_run(self.moment.step)

    async def _open_console_if_agreed(self, asker: Asker) -> None:
        if await asker.may_run_again():
            await self.open_console()

    async def open_console(self) -> None:
        await self.app.push_screen(Console(self), self._console_closed)

    def _console_closed(self, _: None) -> None:
        assert self.asker is not None
        self.make_room(0)
        self.run_worker(self.asker.close_prompt())

    def watch_expression(self, code: str) -> None:
        if self.watches:
            codes = self.watches.codes
            codes[:] = list(dict.fromkeys([*codes, code]))[-MAX_WATCHES:]
            self.make_room(self._console_height)

    def unwatch(self, code: str | None) -> str:
        """Without `code`, all of them. Returns what is wrong."""
        codes = self.watches.codes if self.watches else []
        if code is not None and code not in codes:
            return f"{code} is not being watched. `unwatch` alone drops every watch."
        codes[:] = [each for each in codes if code not in (None, each)]
        self.make_room(self._console_height)
        return ""

    def view(self, code: str | None, remark: str = "") -> None:
        if code and self.asker:
            side = Side(f"At step {self.moment.step}{remark}", self.asker, self.moment.step)
            self.app.push_screen(Viewer(code, [side]))

    def action_view(self) -> None:
        if self.asker is None:
            self.say(NEEDS_THE_SCRIPT)
        else:
            self.run_worker(self._choose_a_tensor(self.asker))

    async def _choose_a_tensor(self, asker: Asker) -> None:
        step = self.moment.step
        found = await asker.ask(step, messages.ListTensors())
        if isinstance(found, messages.Answer):
            self.say(found.error)
        elif step == self.moment.step and self.is_active:
            titles = [f"{code}  {summary.text}" for code, summary in found.items()]
            chosen = await self.app.push_screen_wait(Menu("View", [*titles, "another…"]))
            if chosen == len(titles):
                self.view(await self.app.push_screen_wait(Prompt("An expression to view")))
            elif chosen is not None:
                self.view(list(found)[chosen])

    # Comparisons

    async def what_if(self, code: str) -> str:
        """Returns what went wrong."""
        assert self.asker is not None
        original, step = self.asker, self.moment.step
        branch = await original.branch(step, code)
        if isinstance(branch, messages.Answer):
            return branch.error
        self._close_branches()
        self._branches, self.compared, asker = [branch], None, self.debugger.asker_for(branch)
        if self.is_unfinished:  # the original stays at its breakpoint, and a twin shows its end
            twin = await original.branch(step, "pass", "the original")
            if isinstance(twin, messages.Answer):
                return twin.error
            self._branches.append(twin)
            original = self.debugger.asker_for(twin)
        replay = original.session.replay
        changes = await asyncio.to_thread(changes_between, replay, branch.replay)

        def step_through() -> None:
            if isinstance(self.app.screen, Console):
                self.app.screen.dismiss()
            stepper = LiveStepper(branch.replay, changes.step or step, asker)
            self.app.push_screen(stepper)
            stepper.call_after_refresh(stepper.say, IN_A_BRANCH)

        ends = [
            Side("A: the original, at its end", original, replay.totals()[0]),
            Side("B: the branch, at its end", asker, branch.replay.totals()[0]),
        ]
        title = f"What if, at step {step}: {code}"
        self.compared = Compared(title, changes, step_through, ends)
        await self.action_comparison()
        return ""

    async def compare_with(self, earlier: Replay) -> None:
        self.say("Comparing with the run before…")
        changes = await asyncio.to_thread(changes_between, earlier, self.replay)
        title = "The run before (A), and this one (B), with the same seeds"
        self.compared = Compared(title, changes, lambda: self.go(changes.step or 1, jump=True))
        if changes.step is None:
            self.say("The script has run again, and its trace shows no difference.")
        else:
            self.say("The script has run again. B compares it with the run before.")
            if self.is_active:
                await self.action_comparison()

    async def action_comparison(self) -> None:
        if self.compared:
            await self.app.push_screen(Comparison(self.compared))
        else:
            self.say("There is nothing to compare yet. Use `do` at the prompt (!), or r.")

    def action_rerun(self) -> None:
        if self.asker is None:
            super().action_rerun()
        elif self.replay.header.branch:
            self.say("This is a branch. Esc goes back to the original, which r runs again.")
        else:
            self.debugger.run_again(self)
