"""Starting a job's process so that it can be stopped at a step."""

from __future__ import annotations

import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from multiprocessing.connection import Connection
from typing import Any

import msgspec

from teachgrad.debugger.launch.job import Job
from teachgrad.debugger.launch.process import Child
from teachgrad.debugger.launch.program import LaunchError
from teachgrad.debugger.live.errors import CannotReach
from teachgrad.debugger.live.process import Process

PLUGIN = "teachgrad.debugger.live.plugin:Stopper"


def start(job: Job, seeds: Mapping[str, int], typed: str | None, unseen: bool) -> Process:
    """`typed` takes the keyboard's place. An `unseen` process has no part in the terminal."""
    if sys.platform == "win32":
        raise CannotReach("a script cannot be stopped on Windows. `teachgrad.Run` works there")
    ours, theirs = socket.socketpair()
    with ExitStack() as stack:
        stack.enter_context(ours)
        stack.enter_context(theirs)
        options: dict[str, Any] = {"pass_fds": [theirs.fileno()]}
        if typed is not None:
            options["stdin"] = keyboard = stack.enter_context(tempfile.TemporaryFile("w+"))
            keyboard.write(typed)
            keyboard.seek(0)
        if unseen:
            options |= {"stderr": subprocess.DEVNULL, "start_new_session": True}
        job = msgspec.structs.replace(
            job, seeds=dict(seeds), plugin=PLUGIN, plugin_data=str(theirs.fileno())
        )
        try:
            child = Child(job, **options)
        except (LaunchError, OSError) as error:
            raise CannotReach(str(error)) from None
        return Process(child, Connection(ours.detach()), owns_group=unseen)
