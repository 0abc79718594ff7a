"""Step through a run in the terminal. With no SOURCE, choose from a gallery of examples.

example: teachgrad tui train.py -- --epochs 1
"""

import argparse
import sys
import threading
from functools import partial
from importlib import import_module

from teachgrad.debugger.cli.problem import Problem
from teachgrad.debugger.cli.sources import (
    SOURCE_HELP,
    add_recording_options,
    is_script,
    locate,
    open_for_app,
)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", nargs="?", help=SOURCE_HELP)
    add_recording_options(parser)


def run(options: argparse.Namespace) -> int:
    path = None if options.source is None else locate(options.source)
    if not (sys.stdout.isatty() and sys.stdin.isatty()):
        instead = f"teachgrad show {options.source or 'retains_grad_last'}"
        raise Problem(f"`tui` needs a terminal. For the timeline as text, run `{instead}`.")

    load = partial(open_for_app, options=options)
    # Textual is slow to import, so that is done while the script runs, and only for this command.
    threading.Thread(target=import_module, args=("teachgrad_tui.app",)).start()
    replay = None if path is None else load(options.source)
    if replay is not None:
        replay.at(1)  # a damaged start is refused here, while there is a plain terminal to say so

    from teachgrad_tui.app import Debugger

    app = Debugger(load, replay, options.source if path and is_script(path) else None)
    app.run()
    return app.return_code or 0
