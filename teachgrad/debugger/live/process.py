"""The debugger's end of one process that runs a script and can stop at a step."""

from __future__ import annotations

import os
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Protocol

from teachgrad.debugger.live import messages
from teachgrad.debugger.live.errors import CannotReach
from teachgrad.debugger.live.messages import Plan, Stopped
from teachgrad.debugger.replay import Replay

POLL_SECONDS = 0.05
PATIENCE_SECONDS = 1.0  # after an interrupt. A line that is inside C code takes no notice of one


class Child(Protocol):
    """What is needed of `launch.process.Child`."""

    process: subprocess.Popen[Any]
    folder: Path
    trace: Path

    def wait(self) -> int: ...
    def kill(self) -> None: ...
    def close(self) -> None: ...


class Process:
    def __init__(self, child: Child, connection: Connection[Any, Any], *, owns_group: bool) -> None:
        self.child = child
        self.stop: Stopped | None = None  # where it stands
        self.step = 0  # the last that it has told of
        self.changes_made = 0
        self.has_prompt = False
        self.is_closed = False
        self.had_ctrl_c = False
        self._can_go_on = True
        self._connection, self._owns_group = connection, owns_group
        self._interrupted_at: float | None = None

    def begin(self, plan: Plan, first_run: Replay | None = None) -> None:
        """With `first_run`, this one is checked against it."""
        if first_run is not None:
            trace = self.child.folder / "first.jsonl"
            with trace.open("wb") as file:
                file.writelines(first_run.file.blocks())
            plan = plan._replace(trace=str(trace))
        self._send(plan)

    def can_reach(self, step: int) -> bool:
        if self.is_closed or self.stop is None:
            return False
        if step == self.stop.step:
            return self._can_go_on or self.has_prompt
        return step > self.stop.step and self._can_go_on

    def go(
        self, step: int, on_progress: Callable[[int], object] = lambda _: None
    ) -> Stopped | None:
        """Run on to `step`, or to an earlier stop. None means that the process has ended."""
        if self.stop and (self.stop.step == step or self.stop.is_last):
            return self.stop
        self.close_prompt()
        self.stop, self._interrupted_at, self.had_ctrl_c = None, None, False
        self._send(messages.Go(step))
        while True:
            try:
                message = self._receive(self._give_up_if_interrupted)
            except KeyboardInterrupt:
                self._pass_on_ctrl_c()
                continue
            match message:
                case None:
                    return None
                case CannotReach():
                    self.close()
                    raise message
                case messages.Changed():
                    self.changes_made += 1
                case messages.Progress(reached):
                    self.step = reached
                    on_progress(reached)
                case Stopped():
                    self.stop, self.step = message, message.step
                    return message

    def _give_up_if_interrupted(self) -> None:
        if self._interrupted_at is not None:
            self.close()
            raise CannotReach("the run was called off")

    def _pass_on_ctrl_c(self) -> None:
        """One Ctrl-C asks the script to stop, and a second one ends it."""
        if self._owns_group:
            raise KeyboardInterrupt
        if not self.had_ctrl_c:
            self.had_ctrl_c = True
            with suppress(KeyboardInterrupt):
                if not self._connection.poll(PATIENCE_SECONDS):  # else the terminal has told it
                    self.child.process.send_signal(signal.SIGINT)
                return
        self.child.kill()

    # The prompt

    def ask(self, request: object, carried: bytes = b"") -> Any:
        """Open the prompt if need be, with the names in `carried`, and return its answer."""
        assert self.stop is not None
        self._interrupted_at = None
        if not self.has_prompt:
            self.has_prompt, self._can_go_on = True, self.stop.can_go_on
            self._send(messages.OpenPrompt(carried))
        self._send(request)
        busy = self._wait_for(messages.Busy)
        signals = [(0.0, signal.SIGINT), (PATIENCE_SECONDS, signal.SIGKILL)]

        def end_line_if_interrupted() -> None:
            since = self._interrupted_at
            if since is not None and signals and time.monotonic() >= since + signals[0][0]:
                with suppress(ProcessLookupError):
                    os.kill(busy.pid, signals.pop(0)[1])

        return self._wait_for(object, end_line_if_interrupted)

    def close_prompt(self) -> None:
        if self.has_prompt:
            self.has_prompt = False
            self._send(messages.ClosePrompt())
            self._wait_for(messages.ClosePrompt)

    def interrupt(self) -> None:
        """From another thread: end the line at the prompt, or the run towards a step."""
        self._interrupted_at = self._interrupted_at or time.monotonic()

    def close(self) -> None:
        if self.is_closed:
            return
        self.is_closed, self.stop = True, None
        if self._owns_group and self.child.process.returncode is None:
            self.child.kill()
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.child.process.pid, signal.SIGKILL)  # those whose parent has ended
        self.child.close()
        self._connection.close()

    # Messages

    def _send(self, message: object) -> None:
        with suppress(OSError):  # the next `_receive` finds that it has ended
            self._connection.send(message)

    def _receive(self, meanwhile: Callable[[], None]) -> Any:
        """None if the process has ended. Its workers may still hold the connection open."""
        try:
            meanwhile()
            while not self._connection.poll(POLL_SECONDS):
                if self.child.process.poll() is not None and not self._connection.poll():
                    return None
                meanwhile()
            return self._connection.recv()
        except (EOFError, OSError):
            return None

    def _wait_for(self, kind: type, meanwhile: Callable[[], None] = lambda: None) -> Any:
        while (message := self._receive(meanwhile)) is not None:
            if isinstance(message, kind):
                return message
        self.close()
        raise CannotReach("the script's process has ended")
