"""From a command's SOURCE, which is a script, a trace or an example's name, to a replay."""

from __future__ import annotations

import argparse
import difflib
from pathlib import Path
from typing import get_args

from teachgrad.debugger.capture.settings import ENGINES, Settings
from teachgrad.debugger.cli.problem import Problem
from teachgrad.debugger.gallery import examples
from teachgrad.debugger.launch.job import Job
from teachgrad.debugger.launch.process import Child
from teachgrad.debugger.launch.program import LaunchError, Program, module_file
from teachgrad.debugger.replay import Replay
from teachgrad.debugger.trace.reader import TraceError, TraceFile
from teachgrad.debugger.trace.values import Detail

SOURCE_HELP = "a script, a notebook, `-m package.module`, a trace or the name of an example"
MODULE_PREFIX = "-m "  # the command line joins `-m` and the name after it into one SOURCE
WEIGHTS = (".pt", ".pth", ".ckpt", ".safetensors")


def add_recording_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("when a script is run (its own arguments go after --)")
    add = group.add_argument
    add("--engine", choices=ENGINES, help="what `import torch` loads (default: teachgrad)")
    help = "with --engine torch, also see in-place writes and cuts of the graph"
    add("--watch-writes", action="store_const", const=True, help=help)
    add("--values", choices=get_args(Detail), help="how much of each tensor (default: elements)")
    add("--max-elements", type=int, metavar="N", help="of a tensor kept whole (default: 100)")
    add("--passes", type=_pass_range, metavar="A:B", help="only these passes, counted from 1")
    add("--max-megabytes", type=float, metavar="N", help="stop recording there (default: 1024)")
    add("--no-sources", dest="sources", action="store_const", const=False, help="leave code out")


def _pass_range(text: str) -> tuple[int, int | None]:
    first, colon, last = text.partition(":")
    try:
        if not colon:
            return int(first), int(first)
        return int(first or 1), int(last) if last else None
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a range such as 3:5, 3: or 3") from None


def _chosen(options: argparse.Namespace) -> dict[str, object]:
    names = Settings.__dataclass_fields__
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def job_for(source: str, options: argparse.Namespace, *, quiet: bool = True) -> Job:
    """How to run SOURCE as the options say. It is checked as far as it can be without running."""
    path, arguments = locate(source), tuple(options.arguments)
    if source.startswith(MODULE_PREFIX):
        program = Program("module", source.removeprefix(MODULE_PREFIX), arguments)
    elif path.suffix.lower() == ".ipynb":
        program = Program("notebook", str(path), arguments)
    else:
        program = Program("script", str(path), arguments)
    try:
        settings = Settings(**_chosen(options))  # type: ignore[arg-type]
    except ValueError as error:
        raise Problem(str(error)) from None
    program.check()
    engine, command = options.engine or "teachgrad", getattr(options, "command_on_pytorch", "")
    return Job(program, settings, engine, quiet, command_on_pytorch=command)


def locate(source: str) -> Path:
    """The file behind a SOURCE."""
    if source.startswith(MODULE_PREFIX):
        return module_file(source.removeprefix(MODULE_PREFIX))
    path = Path(source)
    known = {example.name: example.path for example in examples()}
    try:
        is_folder, exists = path.is_dir(), path.exists()
    except OSError as error:
        raise Problem(f"cannot read {source}: {error.strerror}") from None
    if source in known and (is_folder or not exists):
        return known[source]
    if is_folder:
        raise Problem(f"{source} is a folder. Give a file inside it, or `-m NAME` for a package.")
    if not exists:
        close = difflib.get_close_matches(path.stem, known, n=1)
        hint = f"The examples are {', '.join(known)}."
        if close:
            hint = f"Did you mean the example {close[0]}?"
        raise Problem(f"there is no file or example called {source}. {hint}")
    if path.suffix.lower() in WEIGHTS:
        raise Problem(f"{source} holds saved weights, not a run. Give the script that loads them.")
    return path


def is_script(path: Path) -> bool:
    """Only what says that it is Python gets run. Anything else is read as a trace."""
    if path.suffix or not path.is_file():
        return path.suffix.lower() in (".py", ".pyw", ".ipynb")
    try:
        with path.open("rb") as file:
            return file.read(2) == b"#!"
    except OSError:
        return False


def open_trace(path: Path) -> Replay:
    return Replay(TraceFile.open(path))


def open_source(source: str, options: argparse.Namespace) -> Replay:
    path = locate(source)
    if not is_script(path):
        if _chosen(options) or options.engine or options.arguments:
            raise Problem(f"{source} is not a script, so it takes no options for recording one.")
        return open_trace(path)
    return open_job(job_for(source, options), source)


def open_job(job: Job, name: str) -> Replay:
    """Run a job to its end. Messages about its trace call that `name`."""
    with Child(job) as child:
        status = child.wait()
        if not child.trace.exists():
            raise Problem(f"{name} ended with status {status} before anything was recorded.")
        return Replay(TraceFile.copy_of(child.trace, name))


def open_for_app(source: str, options: argparse.Namespace) -> Replay:
    """An app knows nothing of the command line, so to it every problem is a `TraceError`."""
    try:
        return open_source(source, options)
    except (Problem, LaunchError) as problem:
        raise TraceError(str(problem)) from None
