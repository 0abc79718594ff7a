"""What the parts of the probe share."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from teachgrad.core.errors import Unwinding
from teachgrad.debugger.capture.recorder import Span

if TYPE_CHECKING:
    from teachgrad.debugger.capture.native import Probe

P = ParamSpec("P")
R = TypeVar("R")


def guarded(method: Callable[P, R]) -> Callable[P, R | None]:
    """For each way into the probe: if it fails, the recording ends, and the program goes on."""

    @functools.wraps(method)
    def call(*args: P.args, **kwargs: P.kwargs) -> R | None:
        part: Any = args[0]
        recorder = part.recorder
        if holds := recorder.on_step is not None:
            recorder.hold_steps()
        try:
            return method(*args, **kwargs)
        except Exception as error:
            recorder.fail(error)
            return None
        finally:
            if holds:
                recorder.release_steps()

    return call


class Part:
    def __init__(self, probe: Probe) -> None:
        self.probe = probe
        self.builder = probe.builder
        self.recorder = probe.recorder
        self.ids = probe.ids
        self.values = probe.values

    @guarded
    def fail(self, span: Span | None, error: BaseException) -> None:
        if span is not None:
            self.builder.abort(span, error, is_control_flow=isinstance(error, Unwinding))
