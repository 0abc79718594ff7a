"""Show where two runs first differ. With one script, compare teachgrad with real PyTorch.

example: teachgrad diff before.py after.py
"""

import argparse

from msgspec.structs import replace

from teachgrad.debugger.cli.problem import Problem, warn
from teachgrad.debugger.cli.sources import (
    SOURCE_HELP,
    add_recording_options,
    is_script,
    job_for,
    locate,
    open_job,
    open_source,
    open_trace,
)
from teachgrad.debugger.replay import Replay

SEEDS = {"torch": 0, "numpy": 0, "random": 0}  # until the program sets its own


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("one", metavar="A", help=SOURCE_HELP)
    add("other", metavar="B", nargs="?", help="another. Without it, A runs on both engines")
    help = "allowed part of a tensor's largest element (default: 1e-4, and more for float16)"
    add("--rtol", type=_not_negative, metavar="X", help=help)
    help = "allowed difference on top of that (default: 1e-6)"
    add("--atol", type=_not_negative, default=1e-6, metavar="X", help=help)
    add("--ignore-values", action="store_true", help="for runs on different data, such as ranks")
    add_recording_options(parser)


def _not_negative(text: str) -> float:
    try:
        if float(text) >= 0:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 upwards")


def run(options: argparse.Namespace) -> int:
    from teachgrad.debugger.diff import Tolerance, compare
    from teachgrad.debugger.diff.report import report

    replays = _on_both_engines(options) if options.other is None else _as_given(options)
    tolerance = Tolerance(absolute=options.atol)
    if options.rtol is not None:
        tolerance = Tolerance(options.rtol, options.atol, widens=False)
    result = compare(*replays, None if options.ignore_values else tolerance)
    for line in report(result, replays):
        print(line)
    for replay in replays:
        warn(replay.warning())
    return 0 if result.first is None else 1


def _on_both_engines(options: argparse.Namespace) -> tuple[Replay, Replay]:
    if not is_script(locate(options.one)):
        raise Problem(f"{options.one} is not a script. Give a second trace to compare it with.")
    if options.engine:
        raise Problem("one script is run on both engines, so leave out --engine, or give two.")
    job = replace(job_for(options.one, options), seeds=SEEDS, command_on_pytorch="")
    theirs = open_job(replace(job, engine="torch"), options.one)  # first, as it may not be there
    return open_job(job, options.one), theirs


def _as_given(options: argparse.Namespace) -> tuple[Replay, Replay]:
    """A script that is set against a trace is run with the trace's seeds."""
    sources = options.one, options.other
    jobs = {each: job_for(each, options) for each in sources if is_script(locate(each))}
    if not jobs:
        return open_source(options.one, options), open_source(options.other, options)
    traces = {each: open_trace(locate(each)) for each in sources if each not in jobs}
    seeds = next((trace.header.seeds for trace in traces.values()), None) or SEEDS
    one, other = (
        traces[each] if each in traces else open_job(replace(jobs[each], seeds=seeds), each)
        for each in sources
    )
    return one, other
