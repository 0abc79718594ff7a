"""Starting a script in a child process, and waiting for it."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from teachgrad.debugger.capture.settings import Settings
from teachgrad.debugger.cli.problem import Problem

# `-P` keeps the current folder off the path. Ours goes last, in case it is not installed.
_START = (
    "import sys; sys.path.append(sys.argv.pop(1)); "
    "from teachgrad.debugger.cli import child; child.main()"
)


class Job(msgspec.Struct):
    settings: Settings
    quiet: bool  # whether the script's output goes only to the trace
    engine: str = "teachgrad"


def own_rank() -> int | None:
    """Which process this is, if `torchrun` or the like has started several."""
    rank, size = os.environ.get("RANK", ""), os.environ.get("WORLD_SIZE", "")
    return int(rank) if rank.isdecimal() and size.isdecimal() and int(size) > 1 else None


def check_compiles(script: Path) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):  # the child will give them
            compile(script.read_bytes(), str(script), "exec", dont_inherit=True)
    except OSError as error:
        raise Problem(f"cannot read {script}: {error.strerror}") from None
    except SyntaxError as error:
        line = f" in line {error.lineno}" if error.lineno else ""
        raise Problem(f"{script} does not compile{line}: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise Problem(f"{script} does not compile: {error}") from None


def run_script(script: Path, arguments: Sequence[str], trace: Path, job: Job) -> int:
    """Record `script` into `trace`, and return its exit status."""
    home = Path(__file__).parents[3]
    command = [sys.executable, "-P", "-c", _START, str(home), msgspec.json.encode(job).decode()]
    with tempfile.TemporaryDirectory(prefix="teachgrad-") as folder:
        refusal = Path(folder, "refusal")  # the child says here why it cannot record the engine
        command += [str(refusal), str(trace.absolute()), str(script), *arguments]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL if job.quiet else None) as child:
            before = signal.signal(signal.SIGTERM, lambda *_: child.terminate())
            try:
                _wait(child)
            finally:
                signal.signal(signal.SIGTERM, before)
        if refusal.exists():
            raise Problem(refusal.read_text(encoding="utf-8"))
    if job.quiet and sys.stderr.isatty():
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)  # the child's line of progress
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def _wait(child: subprocess.Popen[bytes]) -> None:
    """One Ctrl-C asks the script to stop, and a second one ends it."""
    try:
        try:
            child.wait()
        except KeyboardInterrupt:
            with suppress(subprocess.TimeoutExpired):
                child.wait(1)  # from a terminal, the child got the signal too
            if sys.platform != "win32":
                child.send_signal(signal.SIGINT)
            child.wait()
    except KeyboardInterrupt:
        child.kill()
