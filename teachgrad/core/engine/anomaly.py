"""Anomaly mode: name the node that made a NaN, and the forward line that made the node."""

from __future__ import annotations

import traceback
from typing import TYPE_CHECKING

from teachgrad._frames import origin_of
from teachgrad.core.engine.modes import state
from teachgrad.core.errors import user_error, warn

if TYPE_CHECKING:
    from teachgrad.core.engine.node import Grads, Node

enabled = False  # for all threads, as in PyTorch
checks_nan = True


def is_anomaly_enabled() -> bool:
    return enabled


def is_anomaly_check_nan_enabled() -> bool:
    return checks_nan


def set_anomaly_enabled(mode: bool, check_nan: bool = True, /) -> None:
    global enabled, checks_nan
    enabled, checks_nan = mode, check_nan


class set_detect_anomaly:
    """Turn anomaly mode on or off, for good or for a `with` block."""

    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        self._before = enabled, checks_nan
        set_anomaly_enabled(mode, check_nan)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exc_info: object) -> None:
        set_anomaly_enabled(*self._before)


class detect_anomaly:
    """A `with` block in anomaly mode."""

    def __init__(self, check_nan: bool = True) -> None:
        warn("Anomaly Detection has been enabled. It slows every operation: use it to debug only.")
        self.check_nan = check_nan

    def __enter__(self) -> None:
        self._setting = set_detect_anomaly(True, self.check_nan)

    def __exit__(self, *exc_info: object) -> None:
        self._setting.__exit__()


def remember_origin(node: Node) -> None:
    frames = [frame for frame in traceback.extract_stack() if origin_of(frame.filename) != "engine"]
    node.metadata["traceback_"] = traceback.format_list(frames)
    if state.task is not None and state.task.current is not None:  # made by a backward formula
        node.metadata["parent_"] = state.task.current


def check_for_nan(node: Node, sent: Grads) -> None:
    """Infinities pass, and so does a NaN in the forward pass (`anomaly-mode`)."""
    for index, grad in enumerate(sent if checks_nan else ()):
        if grad is not None and grad.isnan().any():
            raise user_error(
                RuntimeError,
                f"Function '{type(node).__name__}' returned nan values in its {index}th output.",
                fix="the warning above shows the forward line; look at its inputs there.",
            )


def report_origin(node: Node) -> None:
    start = f"Error detected in {type(node).__name__}."
    if lines := node.metadata.get("traceback_"):
        warn(f"{start} Traceback of forward call that caused the error:\n{''.join(lines)}")
    else:
        warn(f"{start} No forward pass information available: anomaly mode was off in forward.")
    while "parent_" in node.metadata:
        node = node.metadata["parent_"]
        warn(
            f"Previous calculation was induced by {type(node).__name__}. Traceback of forward "
            f"call that induced it:\n{''.join(node.metadata.get('traceback_', ['unknown']))}"
        )
