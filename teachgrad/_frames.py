"""Whose code is this? Errors and traces point at the user's line, never at one of ours."""

import os
import re
import sys
from functools import cache
from types import FrameType
from typing import Literal, TypeAlias

Origin: TypeAlias = Literal["user", "library", "engine"]

_PACKAGE = os.path.dirname(__file__) + os.sep
_LESSONS = os.path.join(_PACKAGE, "_lessons")  # shipped in the package, but run as the user's code
_STANDARD_LIBRARY = (os.path.dirname(os.__file__) + os.sep, "<frozen ")
_CELL = re.compile(r"(?:^|, )(cell \d+)$")
_other_engines: tuple[str, ...] = ()
_installed_but_users: tuple[str, ...] = ()


@cache
def origin_of(filename: str) -> Origin:
    if filename.startswith(_PACKAGE):
        return "user" if filename.startswith(_LESSONS) else "engine"
    if filename.startswith(_other_engines):
        return "engine"
    if filename.startswith(_installed_but_users):
        return "user"
    installed = "site-packages" in filename or "dist-packages" in filename
    return "library" if installed or filename.startswith(_STANDARD_LIBRARY) else "user"


def count_as_engine(folder: str) -> None:
    """When real PyTorch is recorded, its own code is the engine's too."""
    global _other_engines
    _other_engines += (folder + os.sep,)
    origin_of.cache_clear()


def count_as_user(start: str) -> None:
    """Files whose path begins so are the user's, wherever they are installed."""
    global _installed_but_users
    _installed_but_users += (start,)
    origin_of.cache_clear()


def cell_file(notebook: str, number: int) -> str:
    """The file name under which a notebook's cell is compiled and recorded."""
    return f"{notebook}, cell {number}"


def source_name(filename: str) -> str:
    """`filename`, or "cell 3" if it is the temporary file of a cell in a running IPython."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    number = getattr(getattr(shell, "compile", None), "_filename_map", {}).get(filename)
    return filename if number is None else f"cell {number}"


def cell_name(name: str) -> str:
    """The "cell 3" of a name from `cell_file` or `source_name`. It is empty for a real file."""
    found = _CELL.search(name)
    return found[1] if found else ""


def place_name(name: str, line: int) -> str:
    """A line as it is shown: "train.py:7", or "cell 3, line 2"."""
    cell = cell_name(name)
    return f"{cell}, line {line}" if cell else f"{name}:{line}"


def user_frame(start: FrameType | None = None) -> FrameType | None:
    """The innermost running frame of the user's own code, from `start` or from the caller."""
    frame: FrameType | None = start or sys._getframe(1)
    while frame is not None and origin_of(frame.f_code.co_filename) != "user":
        frame = frame.f_back
    return frame


def user_line() -> tuple[str, int] | None:
    frame = user_frame()
    return None if frame is None else (frame.f_code.co_filename, frame.f_lineno)


def entry_point() -> str:
    """The name of the function of teachgrad's that was called from outside."""
    frame = sys._getframe(1)
    while frame.f_back is not None and origin_of(frame.f_back.f_code.co_filename) == "engine":
        frame = frame.f_back
    return frame.f_code.co_name


def outside_frame() -> tuple[FrameType, int]:
    """The innermost frame that is not teachgrad's, and its distance from the caller."""
    frame, distance = sys._getframe(1), 0
    while frame.f_back is not None and origin_of(frame.f_code.co_filename) == "engine":
        frame, distance = frame.f_back, distance + 1
    return frame, distance
