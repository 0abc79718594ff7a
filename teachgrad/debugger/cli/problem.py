"""How a command says that it cannot go on, or that something is amiss."""

import sys

from teachgrad.debugger.text import printable


class Problem(Exception):
    """A wrong call or unreadable input. It becomes one line on stderr, and exit status 2."""


def warn(*warnings: str) -> None:
    """One line on stderr for each that is not empty."""
    for warning in filter(None, warnings):
        print(f"teachgrad: warning: {printable(warning)}", file=sys.stderr)
