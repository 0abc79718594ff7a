"""The child process: runs one script as `python SCRIPT ARGS…` would, and records it."""

from __future__ import annotations

import builtins
import os
import pkgutil
import runpy
import signal
import sys
import threading
import time
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType, TracebackType

from teachgrad._frames import origin_of
from teachgrad.debugger.capture.recorder import Recorder
from teachgrad.debugger.capture.session import Unavailable, recording_of
from teachgrad.debugger.launch.alias import alias_torch
from teachgrad.debugger.launch.job import Job, Plugin, own_rank
from teachgrad.debugger.launch.program import Program

PROGRESS_SECONDS = 0.4

_asking = threading.Lock()  # held while the script waits for input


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
    if job.quiet:
        _keep_quiet()
    plugin: Plugin = pkgutil.resolve_name(job.plugin)(job) if job.plugin else Plugin(job)
    file = plugin.open_trace(trace)
    try:
        with recording_to(file, job.settings, _title(job.program)) as recorder:
            if job.quiet and sys.__stderr__ and sys.__stderr__.isatty():
                threading.Thread(target=_show_progress, args=(recorder,), daemon=True).start()
            try:
                with plugin.running(recorder):
                    _run_as_main(job.program)
            finally:
                signal.signal(signal.SIGINT, signal.SIG_IGN)  # the last line is worth waiting for
    except SystemExit:
        raise
    except BaseException as error:
        error.__traceback__ = _without_our_frames(error.__traceback__)
        sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(130 if isinstance(error, KeyboardInterrupt) else 1)
    finally:
        with suppress(OSError):  # the recorder has already said that the disk is full
            file.close()


def _title(program: Program) -> str:
    rank = own_rank()
    return program.title + ("" if rank is None else f", rank {rank}")


def _run_as_main(program: Program) -> None:
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module).update(__builtins__=builtins)
    sys.argv = [program.target, *program.arguments]
    try:
        if program.kind == "module":
            sys.path.insert(0, os.getcwd())
            vars(runpy)["_run_module_as_main"](program.target)  # what `python -m` itself calls
        else:
            path = os.path.abspath(program.target)
            sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
            loader = SourceFileLoader("__main__", path)
            vars(module).update(__file__=path, __loader__=loader, __cached__=None)
            exec(compile(Path(path).read_bytes(), path, "exec", dont_inherit=True), vars(module))
    finally:
        is_interrupted = isinstance(sys.exception(), KeyboardInterrupt)
        while not is_interrupted and (others := [*filter(_is_the_scripts, threading.enumerate())]):
            others[0].join()


def _is_the_scripts(thread: threading.Thread) -> bool:
    """An executor's idle workers are left to Python, which tells them to stop when it exits."""
    pooled = getattr(getattr(thread, "_target", thread), "__module__", "").startswith("concurrent")
    return not (thread.daemon or pooled or thread is threading.current_thread())


def _without_our_frames(link: TracebackType | None) -> TracebackType | None:
    first = link
    while link is not None and origin_of(link.tb_frame.f_code.co_filename) != "user":
        link = link.tb_next
    kept = link
    while kept is not None and kept.tb_next is not None:
        if (
            kept.tb_next.tb_frame.f_globals.get("__package__")
            == "teachgrad.debugger.capture.pytorch"
        ):
            kept.tb_next = kept.tb_next.tb_next  # a stand-in for one of PyTorch's functions
        else:
            kept = kept.tb_next
    return link or first


def _keep_quiet() -> None:
    """The script's output is in the trace. Only its questions need to be seen now."""
    nowhere = open(os.devnull, "w", encoding="utf-8", errors="replace")  # noqa: SIM115
    sys.stdout = sys.stderr = nowhere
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
