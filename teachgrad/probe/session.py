"""One recording of the engine, from the header to the last line."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from teachgrad import _watch
from teachgrad._version import VERSION
from teachgrad.probe import Probe
from teachgrad.recording import events
from teachgrad.recording.recorder import Recorder
from teachgrad.recording.settings import Settings


@contextmanager
def recording_to(file: IO[bytes], settings: Settings, title: str) -> Iterator[Recorder]:
    if _watch.probe:
        raise RuntimeError("A recording is already under way, and there can be only one at a time.")
    header = events.Header(
        events.FORMAT,
        events.FORMAT_VERSION,
        engine="teachgrad",
        engine_version=VERSION,
        title=title,
        values=settings.values,
        observes=list(events.KINDS),
    )
    recorder = Recorder(file, header, settings)
    probe = Probe(recorder)
    try:
        with probe.watching():
            yield recorder
    except BaseException as error:
        recorder.finish(probe.console.exit_for(error))
        raise
    recorder.finish(events.Exit())
