"""One recording of the engine, from the header to the last line."""

from contextlib import AbstractContextManager
from typing import IO

from teachgrad._version import VERSION
from teachgrad.debugger.capture.native import Probe
from teachgrad.debugger.capture.recorder import Recorder
from teachgrad.debugger.capture.session import session
from teachgrad.debugger.capture.settings import Settings
from teachgrad.debugger.trace import events


def recording_to(
    file: IO[bytes], settings: Settings, title: str
) -> AbstractContextManager[Recorder]:
    header = events.Header(
        events.FORMAT,
        events.FORMAT_VERSION,
        engine="teachgrad",
        engine_version=VERSION,
        title=title,
        values=settings.values,
        observes=list(events.KINDS),
    )
    return session(file, header, settings, Probe)
