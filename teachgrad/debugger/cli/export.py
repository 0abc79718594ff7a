"""Write a run as a replay for the browser, a picture of its graph or a Perfetto trace.

example: teachgrad export double_backward -o replay.html
"""

import argparse
import os
import sys
from pathlib import Path

from teachgrad.debugger.cli.problem import Problem, warn
from teachgrad.debugger.cli.sources import SOURCE_HELP, add_recording_options, locate, open_source
from teachgrad.debugger.text import printable


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=SOURCE_HELP)
    help = "its suffix picks the format: .html, .svg, .png, .dot or .json (Perfetto)"
    parser.add_argument("-o", "--output", metavar="FILE", type=Path, required=True, help=help)
    help = "draw the graph at this step, or open the replay there"
    parser.add_argument("--step", metavar="N", type=int, help=help)
    add_recording_options(parser)


def run(options: argparse.Namespace) -> int:
    from teachgrad.debugger.export import ExportError, check_request, crash_remark, export

    output = options.output
    try:
        check_request(output, options.step)  # before the script, which may take long
        _check_writable(output, locate(options.source))
        replay = open_source(options.source, options)
        remark = export(replay, output, options.step)
    except ExportError as error:
        raise Problem(str(error)) from None
    except OSError as error:
        raise Problem(f"cannot write {output}: {error.strerror}") from None
    if remark:
        print(f"teachgrad: {printable(remark)} --step N picks another part.", file=sys.stderr)
    warn(crash_remark(replay), replay.warning())
    return 0


def _check_writable(output: Path, source: Path) -> None:
    if output.is_dir():
        raise Problem(f"cannot write {output}: it is a folder.")
    if output.exists() and output.samefile(source):
        raise Problem(f"the export would overwrite its own source, {output}. Choose another name.")
    if not output.parent.is_dir():
        raise Problem(f"cannot write {output}: there is no folder {output.parent}.")
    if not os.access(output if output.exists() else output.parent, os.W_OK):
        raise Problem(f"cannot write {output}: permission denied.")
