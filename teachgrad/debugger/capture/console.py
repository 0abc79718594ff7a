"""What a program says: printed text, warnings and exceptions, each with the line that said it."""

from __future__ import annotations

import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from teachgrad.debugger.capture.places import Places
from teachgrad.debugger.capture.recorder import Recorder
from teachgrad.debugger.trace.events import Exit, Place, Printed, Raised, Warned

MAX_TEXT = 20_000  # characters in one event


class Console:
    def __init__(self, recorder: Recorder, places: Places) -> None:
        self.recorder = recorder
        self.places = places
        self.muted = False
        self._last_error: tuple[int, str] | None = None  # not the exception: it holds frames
        self._last_error_at: Place | None = None

    @contextmanager
    def listening(self) -> Iterator[None]:
        tees = [_Tee(self, name) for name in ("stdout", "stderr") if getattr(sys, name)]
        # Unlike `showwarning`, this one stays in place inside `catch_warnings`.
        show = vars(warnings)["_showwarnmsg"]

        def record_and_show(warning: warnings.WarningMessage) -> None:
            text = str(warning.message)[:MAX_TEXT]
            self.recorder.emit(Warned(warning.category.__name__, text, at=self.places.here()))
            self.muted = True  # the text on stderr would say it twice
            try:
                show(warning)
            finally:
                self.muted = False

        vars(warnings)["_showwarnmsg"] = record_and_show
        for tee in tees:
            setattr(sys, tee.stream_name, tee)
        try:
            yield
        finally:
            vars(warnings)["_showwarnmsg"] = show
            for tee in tees:
                tee.record_unfinished_lines()
                if getattr(sys, tee.stream_name) is tee:
                    setattr(sys, tee.stream_name, tee.stream)

    def raised(self, error: BaseException) -> str:
        """Record `error` once, however many spans it ends. Returns its type's name."""
        name, message = type(error).__name__, _message_of(error)
        if self._last_error != (id(error), message):
            self._last_error = id(error), message
            self._last_error_at = self.places.of_error(error)
            self.recorder.emit(Raised(name, message, at=self._last_error_at))
        return name

    def forget_error(self) -> None:
        """A new exception may get the address of one that has died."""
        self._last_error = None

    def exit_for(self, error: BaseException | None) -> Exit:
        if error is None:
            return Exit()
        at = self.places.of_error(error)
        if isinstance(error, SystemExit):
            if error.code is None or isinstance(error.code, int):
                return Exit(int(error.code or 0), at=at)
            return Exit(1, "SystemExit", _message_of(error), at=at)
        status = 130 if isinstance(error, KeyboardInterrupt) else 1
        return Exit(status, type(error).__name__, _message_of(error), at=at)


def _message_of(error: BaseException) -> str:
    try:
        return str(error)[:MAX_TEXT]
    except Exception:  # its `__str__` is the user's code
        return ""


class _Tee:
    """Stands in for a stream. `print` writes in pieces, so an event waits for a whole line."""

    def __init__(self, console: Console, stream_name: str) -> None:
        self.stream: TextIO = getattr(sys, stream_name)
        self.stream_name = stream_name
        self._console = console
        self._pending: dict[int, str] = {}  # per thread

    def write(self, text: str) -> int:
        written = self.stream.write(text)
        if not self._console.muted:
            thread = threading.get_ident()
            text = self._pending.pop(thread, "") + text
            if text.endswith("\n") or len(text) > MAX_TEXT:
                self._record(text)
            else:
                self._pending[thread] = text
        return written

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def record_unfinished_lines(self) -> None:
        while self._pending:
            self._record(self._pending.popitem()[1])

    def _record(self, text: str) -> None:
        at = self._console.places.here()
        for start in range(0, len(text), MAX_TEXT):
            part = text[start : start + MAX_TEXT]
            self._console.recorder.emit(Printed(part, self.stream_name, at=at))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)
