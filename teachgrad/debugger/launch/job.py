"""Everything that a child process is told."""

from __future__ import annotations

import json
import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO, TYPE_CHECKING

import msgspec

from teachgrad.debugger.capture.settings import Settings
from teachgrad.debugger.launch.program import Program
from teachgrad.debugger.trace.writer import open_for_writing

if TYPE_CHECKING:
    from teachgrad.debugger.capture.recorder import Recorder


class Job(msgspec.Struct, frozen=True):
    program: Program
    settings: Settings = Settings()
    engine: str = "teachgrad"
    quiet: bool = True  # whether the program's output goes only to the trace
    seeds: dict[str, int] = {}  # for "torch", "numpy" and "random", as in a trace's header
    command_on_pytorch: str = ""  # what to suggest if teachgrad's engine cannot run the program
    plugin: str = ""  # "package.module:Class", a subclass of `Plugin`
    plugin_data: str = ""  # for the plugin to read

    def encode(self) -> str:
        return json.dumps(msgspec.to_builtins(self))  # `json` can escape a file name's stray bytes

    @classmethod
    def decode(cls, text: str) -> Job:
        return msgspec.convert(json.loads(text), cls)


class Plugin:
    """Extra behaviour for a child. It is made there once `import torch` loads the job's engine."""

    def __init__(self, job: Job) -> None:
        self.job = job

    def open_trace(self, path: Path) -> IO[bytes]:
        """The file that the recorder writes to."""
        return open_for_writing(path, compress=path.suffix == ".gz")

    def running(self, recorder: Recorder) -> AbstractContextManager[object]:
        """Entered inside the recording, around the whole program."""
        return nullcontext()


def own_rank() -> int | None:
    """Which process this is, if `torchrun` or the like has started several."""
    rank, size = os.environ.get("RANK", ""), os.environ.get("WORLD_SIZE", "")
    return int(rank) if rank.isdecimal() and size.isdecimal() and int(size) > 1 else None
