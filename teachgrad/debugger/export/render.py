"""DOT into SVG or PNG: through pygraphviz if it is installed, or else the system's `dot`."""

from __future__ import annotations

import importlib.util
import shutil
import subprocess
import sys

SECONDS = 60

# In a child process, as pygraphviz holds the GIL, cannot be interrupted and prints to stderr.
_BY_PYGRAPHVIZ = (
    "import sys, pygraphviz; graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode()); "
    "sys.stdout.buffer.write(graph.draw(format=sys.argv[1], prog='dot'))"
)
_INSTALL = (
    "Install Graphviz with `pip install pygraphviz` or from https://graphviz.org/download. "
    "The formats .html and .dot need neither."
)


class ExportError(ValueError):
    """The export cannot be made. The message says why."""


def renderers(format: str) -> list[list[str]]:
    commands = []
    if importlib.util.find_spec("pygraphviz"):
        commands.append([sys.executable, "-P", "-c", _BY_PYGRAPHVIZ, format])
    if dot := shutil.which("dot"):
        commands.append([dot, f"-T{format}"])
    return commands


def rendered(source: str, format: str) -> bytes:
    problem = f"drawing {format.upper()} needs Graphviz, which is not installed. {_INSTALL}"
    for command in renderers(format):
        try:
            done = subprocess.run(
                command, input=source.encode(), capture_output=True, timeout=SECONDS, check=False
            )
        except subprocess.TimeoutExpired:
            raise ExportError(
                f"Graphviz had not placed the graph after {SECONDS} seconds. Use .html instead."
            ) from None
        except OSError as error:
            problem = f"{command[0]} could not be started: {error.strerror}. {_INSTALL}"
            continue
        if done.returncode == 0 and done.stdout:
            return done.stdout
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        problem = f"Graphviz failed: {said or f'status {done.returncode}'}. {_INSTALL}"
    raise ExportError(problem)
