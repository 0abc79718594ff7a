"""Counting in-place writes, so that backward notices when a value that it needs has changed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from teachgrad import _watch
from teachgrad._errors import user_error
from teachgrad._frames import user_line
from teachgrad.engine.modes import state

if TYPE_CHECKING:
    from teachgrad._tensor import Tensor


class VersionCounter:
    """Shared by a tensor, its views and its `detach()`es (`version-counter`)."""

    count = 0
    last_write: tuple[str, int] | None = None  # the user's file and line, for the error message


UNVERSIONED = VersionCounter()  # what every tensor made in inference mode has instead


def check_not_inference(tensor: Tensor) -> None:
    if tensor._version_counter is UNVERSIONED and not state.inference:
        raise user_error(
            RuntimeError,
            "Inplace update to inference tensor outside InferenceMode is not allowed.",
            fix="write to a `clone()` of it, which is a normal tensor.",
        )


def count_write(tensor: Tensor, operation: str) -> None:
    check_not_inference(tensor)  # as in PyTorch, the write has happened by now
    counter = tensor._version_counter
    if counter is not UNVERSIONED:
        counter.count += 1
        counter.last_write = user_line()
    if _watch.probe:
        _watch.probe.written(tensor, operation)
