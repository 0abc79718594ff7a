"""Counting in-place writes, so that backward notices when a value that it needs has changed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from teachgrad._frames import user_line
from teachgrad.core import observer
from teachgrad.core.engine.modes import state
from teachgrad.core.errors import user_error

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor


class VersionCounter:
    """Shared by a tensor, its views and its `detach()`es (`version-counter`)."""

    count = 0
    last_write: tuple[str, int] | None = None  # the user's file and line, for the error message


UNVERSIONED = VersionCounter()  # what every tensor made in inference mode has instead
# A tensor gets a counter of its own only when it is written to or aliased. Most never are.
UNWRITTEN = VersionCounter()


def counter_of(tensor: Tensor) -> VersionCounter:
    """The tensor's own, to count on or to share."""
    if tensor._version_counter is UNWRITTEN:
        tensor._version_counter = VersionCounter()
    return tensor._version_counter


def check_not_inference(tensor: Tensor) -> None:
    if tensor._version_counter is UNVERSIONED and not state.inference:
        raise user_error(
            RuntimeError,
            "Inplace update to inference tensor outside InferenceMode is not allowed.",
            fix="write to a `clone()` of it, which is a normal tensor.",
        )


def count_write(tensor: Tensor, operation: str) -> None:
    check_not_inference(tensor)  # as in PyTorch, the write has happened by now
    counter = counter_of(tensor)
    if counter is not UNVERSIONED:
        counter.count += 1
        counter.last_write = user_line()
    if observer.active:
        observer.active.written(tensor, operation)
