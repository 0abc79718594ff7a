"""Asking a session from a screen: in a thread, in order, and never before the user has agreed."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

from textual.app import App, ComposeResult
from textual.binding import BindingType
from textual.screen import ModalScreen
from textual.widgets import Static

from teachgrad.debugger.live.errors import CannotReach
from teachgrad.debugger.live.messages import Answer
from teachgrad.debugger.live.session import Session
from teachgrad.debugger.text import sentence
from teachgrad_tui.keys import bound

T = TypeVar("T")

NOTICE = """\
A trace holds no running program, so the script has to run again, with the same seeds and input.

Whatever else it does happens again too: it writes its files, and sends its requests.

Stepping on continues that run. Stepping back, or a what-if, starts another."""
DECLINED = "The script has not been run again."


class Notice(ModalScreen[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [
        bound("enter,y", "dismiss(True)"),
        bound("escape,n,q", "dismiss(False)"),
    ]

    def compose(self) -> ComposeResult:
        text = Static(NOTICE, classes="dialog")
        text.border_title = "Run the script a second time?"
        text.border_subtitle = "Enter runs it · Esc cancels"
        yield text


@dataclass
class Memory:
    """What lasts from one run of the script to the next."""

    may_run_again: bool = False
    history: list[str] = field(default_factory=list)
    watches: list[str] = field(default_factory=list)


class Asker:
    def __init__(self, app: App[Any], session: Session, memory: Memory) -> None:
        self.app, self.session, self.memory = app, session, memory
        self.on_status: Callable[[str], object] = lambda status: None
        self.is_busy = False
        self._turn = asyncio.Lock()

    async def may_run_again(self) -> bool:
        """Whether the script may run again. The first time, the user is told what that means."""
        if not self.memory.may_run_again:
            self.session.prepare()
            self.memory.may_run_again = await self.app.push_screen_wait(Notice())
        return self.memory.may_run_again

    async def ask(self, step: int, request: object) -> Any:
        """If the step cannot be reached, an `Answer` has the reason as its error."""
        async with self._turn:
            if self.session.needs_a_run(step):
                if not await self.may_run_again():
                    return Answer(error=DECLINED)
                self.on_status(f"Running to step {step:,}… Esc cancels.")
            return await self._in_thread(lambda: self.session.ask(step, request))

    async def branch(self, step: int, code: str, name: str = "the branch") -> Session | Answer:
        async with self._turn:
            if not await self.may_run_again():
                return Answer(error=DECLINED)
            self.on_status(f"Recording {name}… Esc cancels.")
            return await self._in_thread(lambda: self.session.branch(step, code, name))

    async def close_prompt(self) -> None:
        async with self._turn:
            await self._in_thread(self.session.close_prompt)

    async def _in_thread(self, job: Callable[[], T]) -> T | Answer:
        loop = asyncio.get_running_loop()

        def show_progress(step: int, target: int) -> None:
            status = f"Running: step {step:,} of {max(step, target):,}… Esc cancels."
            loop.call_soon_threadsafe(self.on_status, status)

        self.session.on_progress, self.is_busy = show_progress, True
        try:
            return await asyncio.to_thread(job)
        except CannotReach as problem:
            return Answer(error=sentence(str(problem)).rstrip(".") + ".")
        except asyncio.CancelledError:  # its screen has closed
            self.session.interrupt()
            raise
        finally:
            self.is_busy = False
            self.on_status("")
