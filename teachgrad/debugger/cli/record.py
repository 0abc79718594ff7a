"""Run a script and write its trace. Its output and its exit status pass through unchanged.

example: teachgrad record train.py -o train.jsonl.gz --passes 1:3 -- --epochs 1
"""

import argparse
import gzip
import json
import os
import zlib
from pathlib import Path

from teachgrad.debugger.cli.eval import add_step_options, check_is_script, record_again
from teachgrad.debugger.cli.problem import Problem
from teachgrad.debugger.cli.sources import add_recording_options, job_for, locate
from teachgrad.debugger.launch.job import own_rank
from teachgrad.debugger.launch.process import Child
from teachgrad.debugger.trace.events import FORMAT

MAX_HEADER_BYTES = 2**20


def add_options(parser: argparse.ArgumentParser) -> None:
    help = "a script, a notebook, `-m package.module` or the name of an example"
    parser.add_argument("script", metavar="SCRIPT", help=help)
    help = "the trace to write, compressed if the name ends in .gz"
    parser.add_argument("-o", "--output", metavar="FILE", type=Path, required=True, help=help)
    parser.add_argument("--force", action="store_true", help="replace FILE even if it is no trace")
    add_step_options(parser, required=False)
    help = "run this statement at --step, and record what follows as a branch"
    parser.add_argument("--do", metavar="CODE", help=help)
    add_recording_options(parser)


def run(options: argparse.Namespace) -> int:
    script = locate(options.script)
    is_second_run = (options.step, options.do, options.same_as) != (None, None, None)
    if is_second_run:
        check_is_script(options.script, "record")
    if script.suffix in (".jsonl", ".gz"):
        raise Problem(f"{script} is not a script. To read a trace, use `teachgrad show`.")
    job = job_for(options.script, options, quiet=False)
    output = _own_file(options.output)
    _check_writable(output, script)
    if not options.force:
        _check_replaceable(output)
    if is_second_run:
        return record_again(job, options, output)
    with Child(job, output) as child:
        return child.wait()


def _own_file(output: Path) -> Path:
    """Under `torchrun`, run.jsonl.gz becomes run.rank0.jsonl.gz, run.rank1.jsonl.gz and so on."""
    rank = own_rank()
    if rank is None or not output.name or (os.path.exists(output) and not output.is_file()):
        return output
    suffix = "".join(output.suffixes[-2:]) if output.suffix == ".gz" else output.suffix
    return output.with_name(f"{output.name.removesuffix(suffix)}.rank{rank}{suffix}")


def _check_writable(output: Path, script: Path) -> None:
    """Before the script starts, and without emptying a file that is there."""
    try:
        if output.exists() and output.samefile(script):
            raise Problem(f"the trace would overwrite the script {output}. Choose another name.")
        if not output.is_fifo():
            is_new = not os.path.lexists(output)
            os.close(os.open(output, os.O_WRONLY | os.O_CREAT, 0o666))
            if is_new:
                output.unlink()
    except OSError as error:
        raise Problem(f"cannot write {output}: {error.strerror}") from None


def _check_replaceable(output: Path) -> None:
    """A slip of the hand must not cost a file of weights. A pipe or a device loses nothing."""
    if output.is_file() and output.stat().st_size and not _is_trace(output):
        raise Problem(
            f"{output} exists and is not a trace, so it is left as it is. Choose another name, or "
            "replace it with --force."
        )


def _is_trace(path: Path) -> bool:
    """Judged by the header alone, so a damaged trace or one of a later format is a trace too."""
    try:
        with path.open("rb") as file:
            is_packed = file.peek(2).startswith(b"\x1f\x8b")
            line = (gzip.open(file) if is_packed else file).readline(MAX_HEADER_BYTES)  # noqa: SIM115
        header = json.loads(line)
    except (OSError, EOFError, ValueError, RecursionError, zlib.error):
        return False
    return isinstance(header, dict) and header.get("format") == FORMAT
