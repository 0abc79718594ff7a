"""What the playground's worker calls. It also records the gallery when the site is built.

The functions that give a replay return JSON, as `Result` in assets/python.js describes it.
"""

from __future__ import annotations

import io
import json
import linecache
import os
import runpy
import sys
import warnings
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path

from teachgrad.debugger.capture.session import recording_of
from teachgrad.debugger.capture.settings import Settings
from teachgrad.debugger.export import page
from teachgrad.debugger.export.outcome import crash_of
from teachgrad.debugger.launch.alias import TorchAlias, alias_torch
from teachgrad.debugger.replay import Replay
from teachgrad.debugger.text import shorten
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.reader import TraceError, TraceFile

STEPS_PER_PAGE = 400  # the page asks for another part when the user steps out of it
# These read only the trace, so one import of them serves every run.
VIEWS = tuple(
    f"teachgrad.debugger.{name}"
    for name in "chain_rule explain export layout replay rules text trace views why".split()  # noqa: SIM905
)
SETTINGS = Settings(max_megabytes=64)  # a browser keeps files in memory


def run(code: str, name: str, trace: str, step: int) -> str:
    """Record `code` as the script `name` into the file `trace`, and show it."""
    try:
        with warnings.catch_warnings(action="ignore"):  # the run will give them
            compile(code, name, "exec", dont_inherit=True)
    except SyntaxError as error:
        where = f" at line {error.lineno}" if error.lineno else ""
        text = f"{type(error).__name__}{where}: {error.msg}"
        return json.dumps({"error": text, "line": error.lineno})
    except (ValueError, RecursionError, MemoryError) as error:
        return json.dumps({"error": f"The program does not compile: {error}"})
    Path(name).write_text(code, "utf-8")
    linecache.clearcache()
    alias_torch()
    sys.stdin, sys.argv = io.StringIO(), [name]
    with (
        open(os.devnull, "w", encoding="utf-8", errors="replace") as nowhere,
        redirect_stdout(nowhere),  # what is printed is in the trace
        redirect_stderr(nowhere),
        warnings.catch_warnings(),
        open(trace, "wb") as file,
        suppress(BaseException),  # and so is the error
        recording_of("teachgrad")(file, SETTINGS, name),
    ):
        runpy.run_path(name, run_name="__main__")
    return show(trace, name, step)


def show(trace: str, name: str, step: int) -> str:
    """The part of a trace around `step`. With a step of 0, its crash or else its start."""
    try:
        replay = Replay(TraceFile(open(trace, "rb"), name))  # noqa: SIM115
        crash = crash_of(replay)
        start = replay.at(step or (crash.step if crash else 1)).step
        html = page.page(replay, page.window(replay, start, STEPS_PER_PAGE), start)
    except TraceError as error:
        return json.dumps({"error": str(error)})
    result = {"html": html, "steps": replay.totals()[0]}
    if crash and isinstance(end := crash.event, events.Exit):
        where = f" at {replay.syntax.where(end.at)}" if end.at else ""
        first_line = shorten(end.message.strip().partition("\n")[0], 200)
        result["error"] = f"{end.error}{where}: {first_line}".removesuffix(": ")
        if end.at and Path(replay.syntax.path(end.at[0])).name == name:
            result["line"] = end.at[1]
    return json.dumps(result)


def forget_engine() -> None:
    """The next import makes it anew, without the hooks, modes and patches that a run has left."""
    sys.meta_path[:] = [each for each in sys.meta_path if not isinstance(each, TorchAlias)]
    for name in list(sys.modules):
        if name.partition(".")[0] in ("teachgrad", "torch") and not name.startswith(VIEWS):
            del sys.modules[name]
