"""Errors and warnings that teach: what happened, at which of the user's lines, what to do."""

import linecache
import warnings
from typing import TypeVar

from teachgrad._frames import outside_frame, place_name, source_name, user_line
from teachgrad.core import observer

E = TypeVar("E", bound=Exception)

_already_said: set[str] = set()
_warn_always = False


class Unwinding(Exception):
    """Raised by teachgrad to leave a call early on purpose. A trace does not call it an error."""


def user_error(kind: type[E], message: str, fix: str = "") -> E:
    """An exception to raise. `message` keeps the words people search for in PyTorch's own."""
    lines = [message]
    if place := user_line():
        lines.append(f"  at {quote_line(place)}")
    if fix:
        lines.append(f"  fix: {fix}")
    error = kind("\n".join(lines))
    vars(error)["explained"] = True
    if observer.active:
        observer.active.error_raised(error)
    return error


def is_user_error(error: Exception) -> bool:
    return "explained" in vars(error)


def unsupported(what: str) -> NotImplementedError:
    """For an argument or a feature that PyTorch has and teachgrad has not."""
    fix = "run the script on real PyTorch, with `--engine torch`."
    return user_error(NotImplementedError, f"teachgrad does not support {what}.", fix)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line that called into teachgrad."""
    _, distance = outside_frame()
    warnings.warn(message, category, stacklevel=distance + 1)


def warn_once(message: str, category: type[Warning] = UserWarning) -> None:
    """For advice that would otherwise be repeated at every step of a training loop."""
    if _warn_always or message not in _already_said:
        _already_said.add(message)
        warn(message, category)


def set_warn_always(b: bool, /) -> None:
    """Repeat the warnings that are usually given only once."""
    global _warn_always
    _warn_always = b


def is_warn_always_enabled() -> bool:
    return _warn_always


def quote_line(place: tuple[str, int]) -> str:
    filename, line = place
    source = linecache.getline(filename, line).strip()
    where = place_name(source_name(filename), line)
    return f"{where}: {source}" if source else where
