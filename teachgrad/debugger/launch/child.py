"""The child process: runs one program, and records it."""

from __future__ import annotations

import atexit
import builtins
import gc
import io
import os
import pkgutil
import signal
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from teachgrad.debugger.capture.console import Console, flush
from teachgrad.debugger.capture.recorder import Recorder
from teachgrad.debugger.capture.session import Unavailable, recording_of
from teachgrad.debugger.launch.alias import alias_torch, alias_torch_in_workers
from teachgrad.debugger.launch.execution import run_as_main
from teachgrad.debugger.launch.failures import report_cell, report_end
from teachgrad.debugger.launch.job import Job, Plugin, own_rank
from teachgrad.debugger.launch.keyboard import note_breakpoints, note_typed_input
from teachgrad.debugger.launch.program import Program
from teachgrad.debugger.launch.seeds import seed_everything

PROGRESS_SECONDS = 0.4

_asking = threading.Lock()  # held while the script waits for input
_reported: BaseException | None = None  # the error that ended the program, once it is printed


def main() -> None:
    folder, trace = map(Path, sys.argv[1:])
    job = Job.decode((folder / "job").read_text(encoding="ascii"))
    try:
        recording_to = recording_of(job.engine)
    except Unavailable as problem:
        (folder / "refusal").write_text(str(problem), encoding="utf-8")
        sys.exit(2)
    if job.engine == "teachgrad":
        alias_torch()
        alias_torch_in_workers(folder)
    if job.quiet:
        _keep_quiet()
    plugin: Plugin = pkgutil.resolve_name(job.plugin)(job) if job.plugin else Plugin(job)
    file = plugin.open_trace(trace)
    seeds = seed_everything(job.engine, job.seeds)
    gc.freeze()  # what has been imported stays, so no collection need look at it
    gc.enable()
    try:
        with recording_to(file, job.settings, _title(job.program), seeds=seeds) as recorder:
            note_typed_input(recorder)
            note_breakpoints(recorder, announce=not job.quiet)
            if job.quiet and sys.__stderr__ and sys.__stderr__.isatty():
                threading.Thread(target=_show_progress, args=(recorder,), daemon=True).start()
            try:
                with plugin.running(recorder):
                    _run(job, folder)
            finally:
                signal.signal(signal.SIGINT, signal.SIG_IGN)  # the last line is worth waiting for
    except SystemExit:
        raise
    except BaseException as error:
        if error is not _reported:  # it is not the program's, but a plugin's or our own
            sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(130 if isinstance(error, KeyboardInterrupt) else 1)
    finally:
        with suppress(OSError):  # the recorder has already said that the disk is full
            file.close()


def _title(program: Program) -> str:
    rank = own_rank()
    return program.title + ("" if rank is None else f", rank {rank}")


def _run(job: Job, folder: Path) -> None:
    global _reported
    console = Console.active
    assert console is not None
    try:
        run_as_main(job.program, partial(report_cell, job=job, console=console))
    except SystemExit:
        raise
    except BaseException as error:
        report_end(error, job, console)
        _reported = error
        raise
    finally:
        if not isinstance(sys.exception(), KeyboardInterrupt):
            _shut_down()
        _record_direct_output(folder / "stdout", console)


def _shut_down() -> None:
    """What Python does after a program's last line, done now so that it is recorded."""
    vars(threading)["_shutdown"]()  # marks the main thread as ended, and waits for the others
    atexit._run_exitfuncs()


def _record_direct_output(path: Path, console: Console) -> None:
    """What workers, C code or a reopened descriptor wrote, while the job was quiet."""
    flush("stdout")
    flush("__stdout__")
    with suppress(OSError), path.open(encoding="utf-8", errors="replace") as file:
        for line in file:
            console.printed(line)


class _DiscardedStdout(io.BufferedIOBase):
    """It drops what it is given, but a program that reopens its descriptor gets the real one."""

    name = "<stdout>"
    mode = "wb"

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        return memoryview(data).nbytes

    def fileno(self) -> int:
        return 1


def _keep_quiet() -> None:
    """The script's output is in the trace. Only its questions need to be seen now."""
    sys.stdout = io.TextIOWrapper(_DiscardedStdout(), "utf-8", "replace")
    sys.stderr = open(os.devnull, "w", encoding="utf-8", errors="replace")  # noqa: SIM115
    ask = builtins.input

    def ask_on_stderr(prompt: object = "", /) -> str:
        with _asking:
            erase = "\r\x1b[K" if sys.__stderr__ and sys.__stderr__.isatty() else ""
            print(f"{erase}{prompt}", end="", file=sys.__stderr__, flush=True)
            return ask(prompt)

    builtins.input = ask_on_stderr


def _show_progress(recorder: Recorder) -> None:
    time.sleep(PROGRESS_SECONDS)
    while not recorder.stopped:
        with _asking:
            counts = f"{recorder.steps:,} steps, {recorder.passes:,} passes"
            os.write(2, f"\r\x1b[KRecording: {counts}. Ctrl-C stops here.".encode())
        time.sleep(PROGRESS_SECONDS)
