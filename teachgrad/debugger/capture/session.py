"""One recording, from the header to the last line."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from importlib import import_module
from typing import IO, Protocol, TypeAlias

from teachgrad.debugger.capture.console import Console
from teachgrad.debugger.capture.recorder import Recorder
from teachgrad.debugger.capture.settings import Settings
from teachgrad.debugger.trace import events

# For each engine, the module with its `recording_to`.
ENGINES = {
    "teachgrad": "teachgrad.debugger.capture.native.session",
    "torch": "teachgrad.debugger.capture.pytorch.session",
}

RecordingTo: TypeAlias = Callable[[IO[bytes], Settings, str], AbstractContextManager[Recorder]]

_under_way: list[tuple[Recorder, IO[bytes]]] = []


class Unavailable(ImportError):
    """An engine cannot be recorded here. The message says what to do about it."""


class Watcher(Protocol):
    console: Console

    def watching(self) -> AbstractContextManager[None]: ...


def recording_of(engine: str) -> RecordingTo:
    if engine not in ENGINES:
        raise ValueError(f"engine must be {' or '.join(map(repr, ENGINES))}, not {engine!r}")
    recording_to: RecordingTo = import_module(ENGINES[engine]).recording_to
    return recording_to


@contextmanager
def session(
    file: IO[bytes],
    header: events.Header,
    settings: Settings,
    probe_for: Callable[[Recorder], Watcher],
) -> Iterator[Recorder]:
    if _under_way:
        raise RuntimeError("A recording is already under way, and there can be only one at a time.")
    recorder = Recorder(file, header, settings)
    probe = probe_for(recorder)
    _under_way.append((recorder, file))
    try:
        with probe.watching():
            yield recorder
    except BaseException as error:
        recorder.finish(probe.console.exit_for(error))
        raise
    finally:
        _under_way.clear()
    recorder.finish(events.Exit())


def _keep_fork_out() -> None:
    """A forked worker inherits the file, and the lines that wait in its buffer."""
    while _under_way:
        recorder, file = _under_way.pop()
        recorder.disown()
        with suppress(OSError, ValueError), open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), file.fileno())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_keep_fork_out)
