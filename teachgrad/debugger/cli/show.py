"""Print the timeline of a run as text.

example: teachgrad show retains_grad_last --hooks
"""

import argparse
import json
from collections.abc import Iterator

from teachgrad.debugger.cli.problem import warn
from teachgrad.debugger.cli.sources import SOURCE_HELP, add_recording_options, open_source


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=SOURCE_HELP)
    part = parser.add_mutually_exclusive_group()
    part.add_argument("--hooks", action="store_true", help="only the hooks, as they fire")
    part.add_argument("--math", action="store_true", help="the chain rule, worked at every edge")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="one JSON object per line")
    form.add_argument("--explain", action="store_true", help="say why each step comes when it does")
    add_recording_options(parser)


def run(options: argparse.Namespace) -> int:
    from teachgrad.debugger.views import listing  # other commands need not wait for it

    replay = open_source(options.source, options)
    lines: Iterator[str]
    if options.json and options.math:
        lines = (json.dumps(edge) for edge in listing.edges_as_json(replay))
    elif options.math and not options.explain:  # `--explain` works the rule too
        lines = listing.math(replay)
    elif options.json and options.hooks:
        lines = (json.dumps(firing.as_json()) for firing in listing.firings(replay))
    elif options.json:
        lines = (json.dumps(step) for step in listing.steps_as_json(replay))
    else:
        lines = listing.timeline(replay, only_hooks=options.hooks, explained=options.explain)
    for line in lines:
        print(line)
    warn(replay.warning())
    return 0
