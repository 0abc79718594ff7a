"""Say what went wrong in a run: the cause, the lines and a fix. The status is 1 for a fault.

example: teachgrad why train.py --grad model.head.weight
"""

import argparse
import json

from teachgrad.debugger.cli.problem import Problem, warn
from teachgrad.debugger.cli.sources import SOURCE_HELP, add_recording_options, open_source


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=SOURCE_HELP)
    subject = parser.add_mutually_exclusive_group()
    hook_help = "the history of one hook, by its function's name, its target's name or its line"
    subject.add_argument("--hook", metavar="NAME", help=hook_help)
    subject.add_argument("--grad", metavar="NAME", help="the history of one tensor's gradient")
    parser.add_argument("--json", action="store_true", help="one JSON object per line")
    parser.add_argument("--all", action="store_true", help="every finding, however many")
    add_recording_options(parser)


def run(options: argparse.Namespace) -> int:
    from teachgrad.debugger import why as diagnose

    if options.engine == "torch":
        options.watch_writes = True  # most causes are a write or a cut
    replay = open_source(options.source, options)
    try:
        report = diagnose.why(replay, hook=options.hook, grad=options.grad, everything=options.all)
    except diagnose.UnknownName as error:
        raise Problem(str(error)) from None
    for line in map(json.dumps, report.records()) if options.json else [str(report)]:
        print(line)
    warn(replay.warning(), diagnose.blind_spot(replay), report.window if options.json else "")
    if any(each.is_fault for each in report):
        return 1
    return 0 if report.is_complete else 2
