"""Show where two runs first differ. With one script, compare teachgrad with real PyTorch.

example: teachgrad diff before.py after.py
"""

import argparse

from teachgrad.debugger.cli.problem import Problem, warn
from teachgrad.debugger.cli.sources import (
    SOURCE_HELP,
    add_recording_options,
    is_script,
    locate,
    open_source,
    open_trace,
)
from teachgrad.debugger.replay import Replay


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("one", metavar="A", help=SOURCE_HELP)
    add("other", metavar="B", nargs="?", help="another. Without it, A runs on both engines")
    help = "allowed difference, as a part of a tensor's largest element (default: 1e-4)"
    add("--rtol", type=_not_negative, default=1e-4, metavar="X", help=help)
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
    tolerance = None if options.ignore_values else Tolerance(options.rtol, options.atol)
    result = compare(*replays, tolerance)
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
    theirs, ours = (  # PyTorch first, as it may not be there
        open_source(options.one, argparse.Namespace(**vars(options) | {"engine": engine}))
        for engine in ("torch", "teachgrad")
    )
    return ours, theirs


def _as_given(options: argparse.Namespace) -> tuple[Replay, Replay]:
    """Where a trace is set against a script, the options for recording are the script's."""
    sources = options.one, options.other
    are_scripts = [is_script(locate(source)) for source in sources]
    one, other = (
        open_source(source, options) if runs or not any(are_scripts) else open_trace(locate(source))
        for source, runs in zip(sources, are_scripts, strict=True)
    )
    return one, other
