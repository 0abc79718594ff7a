"""One recording of real PyTorch, from the header to the last line."""

import os
import sys
from contextlib import AbstractContextManager
from typing import IO

from teachgrad._frames import count_as_engine
from teachgrad.debugger.capture.recorder import Recorder
from teachgrad.debugger.capture.session import Unavailable, session
from teachgrad.debugger.capture.settings import Settings
from teachgrad.debugger.trace import events

try:
    import torch
except (ImportError, OSError) as error:
    raise Unavailable(
        f"real PyTorch cannot be imported ({error}). Install it with `pip install torch`, or use "
        "teachgrad's own engine."
    ) from error
if torch.__name__ != "torch":
    raise Unavailable("`import torch` loads teachgrad in this process, not real PyTorch.")

from teachgrad.debugger.capture.pytorch.probe import Probe

count_as_engine(os.path.dirname(torch.__file__))

WITH_WATCH_WRITES = ("written", "cut", "grad_missing")
WITH_LINES = ("forward", "optimizer_step", "tracking")  # these need `sys.settrace`


def recording_to(
    file: IO[bytes], settings: Settings, title: str
) -> AbstractContextManager[Recorder]:
    follows_lines = sys.gettrace() is None  # else a debugger or a coverage tool has that place
    unseen = WITH_WATCH_WRITES * (not settings.watch_writes) + WITH_LINES * (not follows_lines)
    header = events.Header(
        events.FORMAT,
        events.FORMAT_VERSION,
        engine="torch",
        engine_version=str(torch.__version__),
        title=title,
        values=settings.values,
        observes=[kind for kind in events.KINDS if kind not in unseen],
    )
    return session(file, header, settings, lambda recorder: Probe(recorder, follows_lines))
