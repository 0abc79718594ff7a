"""Step through a run in the terminal. With no SOURCE, choose from a gallery of examples.

example: teachgrad tui train.py -- --epochs 1
"""

from __future__ import annotations

import argparse
import sys
import threading
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from teachgrad.debugger.cli.problem import Problem
from teachgrad.debugger.cli.sources import (
    SOURCE_HELP,
    add_recording_options,
    is_script,
    job_for,
    locate,
    open_for_app,
)
from teachgrad.debugger.launch.program import LaunchError
from teachgrad.debugger.live.errors import CannotReach
from teachgrad.debugger.replay import Replay
from teachgrad.debugger.trace.reader import TraceError

if TYPE_CHECKING:
    from teachgrad.debugger.live.session import Session

CAN_STOP_SCRIPTS = sys.platform != "win32"
SECONDS_TO_START = 0.02  # for which starting the script has the interpreter to itself


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", nargs="?", help=SOURCE_HELP)
    add_recording_options(parser)


def run(options: argparse.Namespace) -> int:
    path = None if options.source is None else locate(options.source)
    if not (sys.stdout.isatty() and sys.stdin.isatty()):
        instead = f"teachgrad show {options.source or 'retains_grad_last'}"
        raise Problem(f"`tui` needs a terminal. For the timeline as text, run `{instead}`.")

    # Textual is slow to import, so that is done while the script runs, and only for this command.
    threading.Timer(SECONDS_TO_START, _load_the_app).start()
    script = options.source if path and is_script(path) else None
    if script and CAN_STOP_SCRIPTS:
        with _record(script, None, options) as session:
            return _show(session, script, options)
    replay = None if path is None else open_for_app(options.source, options)
    return _show(replay, script, options)


def _load_the_app() -> None:
    import_module("teachgrad_tui.live.app")
    import_module("teachgrad.debugger.chain_rule.table").entries()


def _show(first: Session | Replay | None, script: str | None, options: argparse.Namespace) -> int:
    replay = first if first is None or isinstance(first, Replay) else first.replay
    if replay is not None:
        replay.at(1)  # a damaged start is refused here, while there is a plain terminal to say so

    from teachgrad_tui.app import Debugger
    from teachgrad_tui.live.app import LiveDebugger

    app: Debugger
    if CAN_STOP_SCRIPTS:
        app = LiveDebugger(partial(_record, options=options), first, script)
    else:
        app = Debugger(partial(open_for_app, options=options), replay, script)
    app.run()
    return app.return_code or 0


def _record(source: str, earlier: Session | None, options: argparse.Namespace) -> Session:
    """The app knows nothing of the command line, so to it every problem is a `TraceError`."""
    from teachgrad.debugger.live.session import Session  # other commands need not wait for these
    from teachgrad.debugger.live.starting import start

    try:
        return Session.record(partial(start, job_for(source, options)), source, earlier)
    except (Problem, LaunchError, CannotReach) as problem:
        raise TraceError(str(problem)) from None
