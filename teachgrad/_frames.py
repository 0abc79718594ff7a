"""Whose code is this? Errors and traces point at the user's line, never at one of ours."""

import os
import sys
from functools import cache
from types import FrameType
from typing import Literal, TypeAlias

Origin: TypeAlias = Literal["user", "library", "engine"]

_PACKAGE = os.path.dirname(__file__) + os.sep
_LESSONS = os.path.join(_PACKAGE, "_lessons")  # shipped in the package, but run as the user's code
_STANDARD_LIBRARY = (os.path.dirname(os.__file__) + os.sep, "<frozen ")
_other_engines: tuple[str, ...] = ()


@cache
def origin_of(filename: str) -> Origin:
    if filename.startswith(_PACKAGE):
        return "user" if filename.startswith(_LESSONS) else "engine"
    if filename.startswith(_other_engines):
        return "engine"
    installed = "site-packages" in filename or "dist-packages" in filename
    return "library" if installed or filename.startswith(_STANDARD_LIBRARY) else "user"


def count_as_engine(folder: str) -> None:
    """When real PyTorch is recorded, its own code is the engine's too."""
    global _other_engines
    _other_engines += (folder + os.sep,)
    origin_of.cache_clear()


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
