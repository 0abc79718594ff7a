"""Run a script to a step, and print the value of some Python code there.

example: teachgrad eval train.py --step 54 'grad[0, 2]'
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from teachgrad.debugger.cli.problem import Problem, warn
from teachgrad.debugger.cli.sources import (
    add_recording_options,
    is_script,
    job_for,
    locate,
    open_trace,
)
from teachgrad.debugger.launch.job import Job
from teachgrad.debugger.live.errors import CannotReach, Departed
from teachgrad.debugger.live.messages import END, Answer, Evaluate, Plan
from teachgrad.debugger.text import printable
from teachgrad.debugger.trace.events import Branch
from teachgrad.debugger.trace.writer import open_for_writing

if TYPE_CHECKING:
    from teachgrad.debugger.live.process import Process


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("script", metavar="SCRIPT", help="a Python script or an example's name")
    parser.add_argument("code", metavar="CODE", help="an expression, after any statements")
    add_step_options(parser, required=True)
    add_recording_options(parser)


def add_step_options(parser: argparse.ArgumentParser, *, required: bool) -> None:
    help = "the step, numbered as in `teachgrad show`"
    parser.add_argument("--step", type=_step_number, metavar="N", required=required, help=help)
    help = "repeat the run in this trace, with its seeds and input, and check it against that"
    parser.add_argument("--same-as", metavar="TRACE", help=help)


def _step_number(text: str) -> int:
    if not (text.isdecimal() and len(text) < 19 and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not a step: they are counted from 1")
    return int(text)


def run(options: argparse.Namespace) -> int:
    check_is_script(options.script, "eval")
    _check_compiles(options.code)
    with _started(job_for(options.script, options), options, Plan()) as process:
        stop = process.go(options.step)
        if process.had_ctrl_c:
            raise KeyboardInterrupt
        if stop is None:
            status = process.child.wait()
            raise Problem(f"the script ended with status {status} before step {options.step}.")
        if stop.step != options.step:
            raise Problem(f"there is no step {options.step}: the run has steps 1 to {stop.step}.")
        if sys.stderr.isatty():
            print("\r\x1b[K", end="", file=sys.stderr)  # the line of progress
        warn(stop.caveat)
        answer: Answer = process.ask(Evaluate(options.code))
    for line in answer.printed.splitlines() + answer.value.splitlines():
        print(printable(line) if sys.stdout.isatty() else line)
    for line in answer.error.splitlines():
        print(printable(line), file=sys.stderr)
    return 1 if answer.error else 0


def record_again(job: Job, options: argparse.Namespace, output: Path) -> int:
    """For `record` with `--step` and `--do`, or `--same-as`. A failure leaves `output` alone."""
    plan = Plan(records=True, stops_at_end=False)
    if (options.step is None) != (options.do is None):
        raise Problem("--step and --do go together: the statement, and where to run it.")
    if options.do is not None:
        _check_compiles(options.do)
        plan = plan._replace(changes=(Branch(options.step, options.do),), carried=(b"",))
    with _started(job, options, plan) as process:
        process.go(END)
        status = process.child.wait()
        if process.changes_made < len(plan.changes):
            raise Problem(f"there is no step {options.step}: the run ended before it.")
        try:
            with (
                process.child.trace.open("rb") as recorded,
                open_for_writing(output, compress=output.suffix == ".gz") as file,
            ):
                file.writelines(recorded)
        except OSError as error:
            raise Problem(f"cannot write {output}: {error.strerror}") from None
    return status


def check_is_script(source: str, command: str) -> None:
    if not is_script(locate(source)):
        raise Problem(
            f"{source} is not a script. `{command}` needs the script, as it runs that again: a "
            "trace holds no code to run. Give the script, and its trace with --same-as."
        )


def _check_compiles(code: str) -> None:
    try:
        compile(code, "CODE", "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        raise Problem(f"CODE is not Python: {error}") from None


@contextmanager
def _started(job: Job, options: argparse.Namespace, plan: Plan) -> Iterator[Process]:
    from teachgrad.debugger.live.session import typed_in  # other commands need not wait for these
    from teachgrad.debugger.live.starting import start

    first = None if options.same_as is None else open_trace(locate(options.same_as))
    if first and first.header.engine != job.engine:
        raise Problem(f"{options.same_as} needs --engine {first.header.engine}.")
    try:
        seeds, typed = (first.header.seeds, typed_in(first) or None) if first else ({}, None)
        process = start(job, seeds, typed, False)
        try:
            process.begin(plan, first)
            yield process
        finally:
            process.close()
    except CannotReach as problem:
        message = f"{problem}".rstrip(".") + "."
        if isinstance(problem, Departed) and first and not first.header.seeds:
            message += f" {options.same_as} has no seeds, so random numbers cannot repeat."
        raise Problem(message) from None
