"""Starting a job's child process, and waiting for it."""

from __future__ import annotations

import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import msgspec

from teachgrad.debugger.launch import watchdog
from teachgrad.debugger.launch.job import Job
from teachgrad.debugger.launch.program import LaunchError
from teachgrad.debugger.launch.seeds import environment_for, with_fresh_seeds

_START = Path(__file__).with_name("start.py")
_WATCHDOG = Path(__file__).with_name("watchdog.py")


class Child:
    """A running job. It ends with `close()`, or with this process, however that ends."""

    def __init__(self, job: Job, trace: Path | None = None, **popen_options: Any) -> None:
        """Without `trace`, it is written to a file that lasts until `close()`."""
        self.job = job = msgspec.structs.replace(job, seeds=with_fresh_seeds(job.seeds))
        popen_options.setdefault("env", environment_for(job.seeds))
        with ExitStack() as stack:
            scratch = tempfile.TemporaryDirectory(prefix="teachgrad-", ignore_cleanup_errors=True)
            self.folder = Path(stack.enter_context(scratch))
            self.trace = (trace or self.folder / "trace.jsonl").absolute()
            (self.folder / "job").write_text(job.encode(), encoding="ascii")
            command = [sys.executable, "-P", str(_START), str(self.folder), str(self.trace)]
            if job.quiet and "stdout" not in popen_options:
                # What does not go through `sys.stdout`, the child reads back from here at its end.
                popen_options["stdout"] = stack.enter_context((self.folder / "stdout").open("ab"))
            self.process = stack.enter_context(subprocess.Popen(command, **popen_options))
            stack.callback(self.kill)
            self._watchdog = stack.enter_context(_start_watchdog(self.process.pid, self.folder))
            stack.callback(self._watchdog.kill)
            self._cleanup = stack.pop_all()

    def wait(self) -> int:
        """The program's exit status. One Ctrl-C asks it to stop, and a second one ends it."""
        try:
            with _passing_on_sigterm(self.process):
                self._wait_or_interrupt()
        except KeyboardInterrupt:
            self.kill()
        status: int = self.process.wait()
        self._watchdog.kill()  # the id that it holds may now be given to another process
        refusal = self.folder / "refusal"  # the child says here why it cannot record the engine
        if refusal.exists():
            raise LaunchError(refusal.read_text(encoding="utf-8"))
        if self.job.quiet and sys.stderr.isatty():
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)  # the child's line of progress
        return status if status >= 0 else 128 - status

    def _wait_or_interrupt(self) -> None:
        try:
            self.process.wait()
        except KeyboardInterrupt:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(1)  # from a terminal, the child got the signal too
            if sys.platform != "win32":
                self.process.send_signal(signal.SIGINT)
            self.process.wait()

    def kill(self) -> None:
        """End the program now, with the processes that it has started."""
        if self.process.poll() is None:
            watchdog.kill_with_workers(self.process.pid)

    def close(self) -> None:
        self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _start_watchdog(pid: int, folder: Path) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-I", "-S", str(_WATCHDOG), str(pid), str(folder)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # out of the reach of Ctrl-C
    )


@contextmanager
def _passing_on_sigterm(process: subprocess.Popen[bytes]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield  # only the main thread may set a handler
        return
    workers: list[int] = []

    def pass_on(*_: object) -> None:
        workers.extend(watchdog.descendants(process.pid))
        process.terminate()

    before = signal.signal(signal.SIGTERM, pass_on)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
        watchdog.end(workers)  # only now, as the program's own handler may have needed them
