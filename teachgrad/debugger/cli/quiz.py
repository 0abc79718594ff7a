"""Predict the next step of any run. With no SOURCE, choose from a gallery of examples.

example: teachgrad quiz hook_order
"""

import argparse
import sys

from teachgrad.debugger.cli.problem import Problem
from teachgrad.debugger.cli.sources import SOURCE_HELP, add_recording_options, locate, open_for_app
from teachgrad.debugger.replay import Replay
from teachgrad.debugger.trace.reader import TraceError


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", nargs="?", help=SOURCE_HELP)
    help = "ask at most this many (default: 15)"
    parser.add_argument("--questions", metavar="N", type=int, default=15, help=help)
    add_recording_options(parser)


def run(options: argparse.Namespace) -> int:
    from teachgrad.debugger.quiz import questions

    if options.questions < 1:
        raise Problem(f"a quiz needs at least 1 question, not {options.questions}.")
    if options.source is not None:
        locate(options.source)
    if not (sys.stdout.isatty() and sys.stdin.isatty()):
        instead = f"teachgrad show --explain {options.source or 'hook_order'}"
        raise Problem(f"`quiz` needs a terminal. For the steps and their reasons, run `{instead}`.")

    def load(source: str) -> Replay:
        replay = open_for_app(source, options)
        if not questions(replay, 1):
            raise TraceError(
                f"there is nothing to ask about {source}: it has no backward pass and fires no "
                f"hook. `teachgrad show {source}` lists what it does."
            )
        return replay

    replay = None if options.source is None else load(options.source)

    from teachgrad_tui.quiz import QuizApp  # textual is slow to import, and only this needs it

    app = QuizApp(load, replay, options.questions)
    app.run()
    if app.score:
        print(app.score)
    return app.return_code or 0
