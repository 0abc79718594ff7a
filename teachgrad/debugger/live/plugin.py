"""In the script's process: stop at the step that the debugger asks for, and wait there."""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import IO, Any, NoReturn

from teachgrad.debugger.capture.recorder import Recorder
from teachgrad.debugger.launch import watchdog
from teachgrad.debugger.launch.job import Job, Plugin
from teachgrad.debugger.live import messages
from teachgrad.debugger.live.carrying import restore
from teachgrad.debugger.live.checking import Check
from teachgrad.debugger.live.errors import CannotReach
from teachgrad.debugger.live.evaluation import change, error_text
from teachgrad.debugger.live.forking import can_fork, serve_in_a_copy
from teachgrad.debugger.live.prompt import Prompt
from teachgrad.debugger.live.scope import Scope, frames_of, user_frames
from teachgrad.debugger.trace import events

PROGRESS_SECONDS = 0.1


class Stopper(Plugin):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        descriptor = int(job.plugin_data)
        os.set_inheritable(descriptor, False)
        self._debugger: Connection[Any, Any] = Connection(descriptor)
        self._plan: messages.Plan = self._receive()
        self._target: int = self._receive().step
        self._changes = list(zip(self._plan.changes, self._plan.carried, strict=True))
        self._lock = threading.RLock()  # other threads wait at their next step
        self._next_report = 0.0

    def open_trace(self, path: Path) -> IO[bytes]:
        plan = self._plan
        trace = Path(plan.trace).open("rb") if plan.trace else None  # noqa: SIM115
        copy_to = path.open("wb") if plan.records else None
        branch = plan.changes[-1] if plan.changes else None
        self._check = Check(trace, copy_to, branch, sources=self.job.settings.sources)
        return self._check.file

    def running(self, recorder: Recorder) -> AbstractContextManager[object]:
        self._recorder = recorder
        recorder.on_step = self._on_step
        return nullcontext()

    def _on_step(self, event: events.Event, objects: Mapping[str, Any]) -> None:
        with self._lock:
            while self._changes and self._changes[0][0].step == event.step:
                self._change(event, objects)
            kind = type(event)
            if kind is events.Exit:
                is_stop = self._plan.stops_at_end
            elif kind is events.Breakpoint and self._plan.stops_at_breakpoints:
                is_stop = True
            else:
                is_stop = event.step >= self._target
            if is_stop or self._check.departure:
                self._stop(event, objects)
            elif time.monotonic() > self._next_report:
                self._next_report = time.monotonic() + PROGRESS_SECONDS
                self._debugger.send(messages.Progress(event.step))

    def _change(self, event: events.Event, objects: Mapping[str, Any]) -> None:
        statement, carried = self._changes.pop(0)
        self._confirm()
        if self._plan.records and not self._changes:  # the rest is in no trace yet
            self._check.stop_comparing()
        try:
            scope = self._scope(event, objects)
            restore(carried, scope)
            change(statement.code, scope)
        except (Exception, SystemExit) as error:
            self._refuse(CannotReach(f"the statement failed: {error_text(error)}"))
        self._debugger.send(messages.Changed())

    def _stop(self, event: events.Event, objects: Mapping[str, Any]) -> None:
        self._confirm()
        forks = can_fork(self.job.engine)
        is_last, is_breakpoint = type(event) is events.Exit, type(event) is events.Breakpoint
        stopped = messages.Stopped(event.step, is_last, is_breakpoint, self._check.caveat, forks)

        def open_prompt() -> Prompt:
            self._recorder.disown()  # nothing that happens at the prompt is a step
            scope = self._scope(event, objects)
            restore(request.carried, scope)
            return Prompt(scope, self._debugger)

        with _terminal_left_alone():
            self._debugger.send(stopped)
            while isinstance(request := self._receive(), messages.OpenPrompt):
                if forks:
                    serve_in_a_copy(open_prompt)
                else:
                    open_prompt().serve()
        self._target = request.step

    def _scope(self, event: events.Event, objects: Mapping[str, Any]) -> Scope:
        frames = user_frames() or frames_of(sys.exception())
        return Scope(self.job.engine, event, objects, frames, vars(sys.modules["__main__"]))

    def _confirm(self) -> None:
        try:
            self._check.confirm()
        except CannotReach as departure:
            self._refuse(departure)

    def _refuse(self, problem: CannotReach) -> NoReturn:
        for stream in (sys.__stdout__, sys.__stderr__):
            with suppress(OSError, ValueError, AttributeError):
                stream.flush()  # type: ignore[union-attr]
        self._debugger.send(problem)
        while True:
            self._receive()  # until the debugger ends this process, with its workers

    def _receive(self) -> Any:
        try:
            return self._debugger.recv()
        except (EOFError, OSError):  # the debugger has gone
            watchdog.end(watchdog.descendants(os.getpid()))
            os._exit(2)


@contextmanager
def _terminal_left_alone() -> Iterator[None]:
    """While the script is stopped, the screen and Ctrl-C are the debugger's."""
    is_main = threading.current_thread() is threading.main_thread()
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN) if is_main else None
    stderr = os.dup(2)
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
        if handler is not None:
            signal.signal(signal.SIGINT, handler)
