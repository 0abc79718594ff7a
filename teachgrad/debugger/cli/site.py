"""Build a static site with a playground and the course, which run in a browser.

example: teachgrad site public --serve
"""

import argparse
import shlex
from contextlib import suppress
from pathlib import Path

from teachgrad.debugger.cli.problem import Problem
from teachgrad.debugger.text import printable


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", type=Path, help="made if it is not there")
    add("--serve", action="store_true", help="then open it on localhost, until Ctrl-C")
    add("--port", type=int, metavar="N", help="for --serve (default: 8000, or a free one)")
    add("--no-course", dest="course", action="store_false", help="leave JupyterLite out")


def run(options: argparse.Namespace) -> int:
    from teachgrad.debugger.site.build import build
    from teachgrad.debugger.site.packages import SiteError

    if options.arguments:
        raise Problem("`site` runs no script, so it takes nothing after --.")
    if options.port is not None and not options.serve:
        raise Problem("--port goes with --serve.")
    folder = options.folder
    try:
        build(folder, course=options.course, say=_say)
    except SiteError as error:
        raise Problem(f"{error} Nothing in {folder} was changed.") from None
    except OSError as error:
        raise Problem(f"cannot write {error.filename or folder}: {error.strerror}") from None
    _say(f"The site is in {folder}. Any file server can host it.")
    if options.serve:
        _serve(folder, options.port)
    else:
        _say(f"To try it: teachgrad site {shlex.quote(str(folder))} --serve")
    return 0


def _say(text: str) -> None:
    print(printable(text), flush=True)


def _serve(folder: Path, port: int | None) -> None:
    import threading
    import webbrowser

    from teachgrad.debugger.site.packages import SiteError
    from teachgrad.debugger.site.server import server_for

    try:
        server = server_for(folder, port)
    except SiteError as error:
        raise Problem(str(error)) from None
    with server, suppress(KeyboardInterrupt):
        address = f"http://127.0.0.1:{server.server_port}/"
        _say(f"Serving {address} until Ctrl-C.")
        # A browser in the terminal would not return, and so never be served.
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.serve_forever()
