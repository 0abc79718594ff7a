"""The Python prompt. It lies over the bottom of the main screen, whose step it follows."""

from __future__ import annotations

import asyncio
import codeop
import os
import re
import warnings
from typing import TYPE_CHECKING, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from teachgrad.debugger.live import messages
from teachgrad.debugger.live.code import may_write
from teachgrad.debugger.text import listed, printable, sentence
from teachgrad.debugger.views.rows import Role, Row
from teachgrad_tui.keys import bound
from teachgrad_tui.live.rows import Rows, wrapped

if TYPE_CHECKING:
    from teachgrad_tui.live.stepper import LiveStepper

HINTS = "view X · watch X · do STATEMENT · Shift+←→ step · Esc closes"
WRITE_HINT = "That changed only the prompt's copy of the run. `do` before it records a what-if."
CHANGED = ", changed by your lines"
MAX_LINES = 2000
MAX_LINE_LENGTH = 5000
MAX_COMPLETIONS = 40
_COMMAND = re.compile(r"(view|watch|unwatch|do)\s+(?![-+*/%&|^@:]?=|[.,])(\S.*)", re.DOTALL)


class Console(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        bound("escape", "leave"),
        bound("ctrl+c", "interrupt"),
        bound("enter", "submit"),
        bound("tab", "complete"),
        bound("up", "recall(-1)"),
        bound("down", "recall(1)"),
        bound("shift+right", "step(1)"),
        bound("shift+left", "step(-1)"),
        bound("pageup", "page(1)"),
        bound("pagedown", "page(-1)"),
    ]

    def __init__(self, stepper: LiveStepper) -> None:
        super().__init__()
        assert stepper.asker is not None
        self.stepper, self.asker, self.lines = stepper, stepper.asker, stepper.console_lines
        self.frame = Vertical(id="console")
        self.output, self.sign = Rows(self._rows, "output"), Static(">>>", id="sign")
        self.field = Input(select_on_focus=False)
        self._unfinished: list[str] = []  # the lines so far of a statement that has several
        self._recalled = 0  # how far back in the history
        self._scrolled = 0  # rows up from the end
        self._is_written = False  # whether a line at this step looks as if it changed something

    def compose(self) -> ComposeResult:
        with self.frame:
            yield self.output
            yield Horizontal(self.sign, self.field, id="line")

    def on_mount(self) -> None:
        self.set_focus(self.field)  # at once, so that no key is lost
        self.show_status("")
        self.greet()

    def on_resize(self) -> None:
        self.frame.styles.height = height = max(5, self.size.height * 2 // 5)
        self.stepper.make_room(height)

    def show_status(self, status: str) -> None:
        copy = CHANGED * self._is_written
        self.frame.border_title = f"Python at step {self.stepper.moment.step}{copy}"
        self.frame.border_subtitle = Content(printable(status) or HINTS)

    # The output

    def write(self, text: str, role: Role = "plain") -> None:
        lines = text.splitlines()
        if len(lines) > MAX_LINES:
            lines = ["…", *lines[1 - MAX_LINES :]]
        for line in lines:
            self.lines.append((line[:MAX_LINE_LENGTH] + "…" * (len(line) > MAX_LINE_LENGTH), role))
        del self.lines[:-MAX_LINES]
        self._scrolled = 0
        self.output.redraw()

    def _rows(self, width: int, height: int) -> list[Row]:
        rows: list[Row] = []
        for text, role in reversed(self.lines):
            if len(rows) >= height + self._scrolled:
                break
            rows[:0] = wrapped(text, role, width)
        self._scrolled = max(0, min(self._scrolled, len(rows) - height))
        return rows[: len(rows) - self._scrolled][-height:]

    def action_page(self, direction: int) -> None:
        self._scrolled = max(0, self._scrolled + direction * max(1, self.output.size.height - 1))
        self.output.redraw()

    # Steps

    def greet(self) -> None:
        """Go to the step at once, and say which names it brings."""
        self._is_written = False
        self.show_status("")
        self.run_worker(self._greet(self.stepper.moment.step))

    async def _greet(self, step: int) -> None:
        if step != self.stepper.moment.step:  # the key is being held down
            return
        names = await self.asker.ask(step, messages.ListNames())
        session = self.asker.session
        if isinstance(names, messages.Answer):
            self.write(names.error, "error")
            return
        own = f"{', '.join(names.of_step)} and " if names.of_step else ""
        kept = f" Copied from earlier steps: {', '.join(names.kept)}." if names.kept else ""
        self.write(f"Step {step} has {own}your variables.{kept}", "faint")
        if session.dropped:
            self.write(f"Not copied, as part of the run: {listed(session.dropped)}.", "faint")
            session.dropped = []
        if session.caveat:
            self.write(f"{sentence(session.caveat)}.", "warning")

    def action_step(self, direction: int) -> None:
        before = self.stepper.moment.step
        self.stepper.go(before + direction)
        if self.stepper.moment.step != before:
            self.greet()

    # Typing

    async def _typed(self) -> str:
        caught_up = asyncio.Event()
        self.field.call_later(caught_up.set)  # behind the letters that it has yet to take in
        await caught_up.wait()
        return self.field.value

    def _fill(self, text: str) -> None:
        self.field.value, self.field.cursor_position = text, len(text)

    async def action_recall(self, direction: int) -> None:
        await self._typed()
        history = self.asker.memory.history
        self._recalled = max(0, min(self._recalled - direction, len(history)))
        self._fill(history[-self._recalled] if self._recalled else "")

    async def action_complete(self) -> None:
        text = await self._typed()
        if text.strip():
            self.run_worker(self._complete(text))
        else:
            self._fill(text + "    ")

    async def _complete(self, text: str) -> None:
        found = await self.asker.ask(self.stepper.moment.step, messages.Complete(text))
        if not isinstance(found, list) or not found or self.field.value != text:
            return
        self._fill(os.path.commonprefix(found))  # noqa: RUF071  (these are not paths)
        if len(found) > 1:
            names = [re.split(r"\W", each)[-1] for each in found[:MAX_COMPLETIONS]]
            self.write("  ".join(names) + "  …" * (len(found) > MAX_COMPLETIONS), "faint")

    async def action_submit(self) -> None:
        line = await self._typed()
        self._fill("")
        self._recalled, history = 0, self.asker.memory.history
        if line.strip() and history[-1:] != [line]:
            history.append(line)
        self.write(f"{'...' if self._unfinished else '>>>'} {line}", "name")
        text = "\n".join([*self._unfinished, line if self._unfinished else line.strip()])
        found = _COMMAND.fullmatch(text)
        command, code = found.groups() if found else ("", text)
        self._unfinished = [text] if _needs_more(code) else []
        self.sign.update("..." if self._unfinished else ">>>")
        if text == "unwatch":
            self.stepper.unwatch(None)
        elif code.strip() and not self._unfinished:
            self.run_worker(self._run(command, code))

    async def _run(self, command: str, code: str) -> None:
        stepper = self.stepper
        problem = ""
        if command == "view":
            stepper.view(code, CHANGED * self._is_written)
        elif command == "watch":
            stepper.watch_expression(code)
        elif command == "unwatch":
            problem = stepper.unwatch(code)
        elif command == "do":
            self._is_written = False  # a what-if begins by dropping the prompt's copy
            problem = await stepper.what_if(code)
        else:
            answer = await self.asker.ask(stepper.moment.step, messages.Evaluate(code))
            self.write(answer.printed)
            self.write(answer.value, "value")
            problem = answer.error
            if not problem and not self._is_written and may_write(code):
                self._is_written = True
                self.write(WRITE_HINT, "warning")
                self.show_status("")
        self.write(problem, "error")

    def action_interrupt(self) -> None:
        self.asker.session.interrupt()
        self._unfinished = []
        self.sign.update(">>>")
        self._fill("")

    def action_leave(self) -> None:
        if self.asker.is_busy:
            self.asker.session.interrupt()
        else:
            self.dismiss()


def _needs_more(code: str) -> bool:
    """A block ends with an empty line. One that is all on one line needs none."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return codeop.compile_command(code, symbol="single" if "\n" in code else "exec") is None
    except (SyntaxError, ValueError, OverflowError):  # the script's process will say what is wrong
        return False
