"""Where a program waits for its user: what is typed, and `breakpoint()`."""

from __future__ import annotations

import builtins
import io
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from teachgrad.debugger.trace.events import Breakpoint, Typed

if TYPE_CHECKING:
    from teachgrad.debugger.capture.recorder import Recorder


class _Stdin(io.TextIOWrapper):
    """Tells `note` all the text that is read. `readlines` and iteration go through `readline`."""

    note: Callable[[str], None]

    def read(self, size: int | None = -1, /) -> str:
        text = super().read(size)
        self.note(text)
        return text

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        text = super().readline(size)
        # Without a terminal, `getpass` reads the password from here.
        if sys._getframe(1).f_globals.get("__name__") != "getpass":
            self.note(text)
        return text


def note_typed_input(recorder: Recorder) -> None:
    """Record what the program reads, for a second run. A trace meant for sharing holds none."""
    if not recorder.settings.sources or recorder.settings.values == "shapes":
        return
    ask, notes = builtins.input, 0

    def note(text: str) -> None:
        nonlocal notes
        notes += 1
        if text:
            recorder.emit(Typed(text), step=False)

    def input(prompt: object = "", /) -> str:
        before = notes
        line = ask(prompt)
        if notes == before and sys.stdin is stdin:  # at a terminal, `input` goes round `sys.stdin`
            note(line + "\n")
        return line

    if isinstance(old := sys.stdin, io.TextIOWrapper):
        newline = None if sys.platform == "win32" else "\n"  # as Python opens it
        stdin = _Stdin(old.buffer, old.encoding, old.errors, newline, old.line_buffering)
        vars(stdin).update(vars(old), note=note)
        sys.stdin, builtins.input = stdin, input


def note_breakpoints(recorder: Recorder, *, announce: bool) -> None:
    """Make `breakpoint()` a step. The debugger stops there, and other commands go on."""
    if os.environ.get("PYTHONBREAKPOINT"):  # the user has chosen a debugger, or none
        return

    def hook(*args: object, **kwargs: object) -> None:
        nonlocal announce
        recorder.emit(Breakpoint(at=recorder.here()))
        if announce and not recorder.stopped:
            announce = False
            message = f"breakpoint() is step {recorder.steps}. `teachgrad tui` stops there."
            print(f"teachgrad: {message}", file=sys.__stderr__)

    sys.breakpointhook = hook
