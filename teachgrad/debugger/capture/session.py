"""The recorder of each engine, which is imported only when it is asked for."""

from teachgrad.debugger.capture.recording import RecordingTo, Unavailable
from teachgrad.debugger.capture.settings import ENGINES

__all__ = ["ENGINES", "Unavailable", "recording_of"]


def recording_of(engine: str) -> RecordingTo:
    if engine == "teachgrad":
        from teachgrad.debugger.capture.native import session as native

        return native.recording_to
    if engine == "torch":
        from teachgrad.debugger.capture.pytorch import session as pytorch

        return pytorch.recording_to
    raise ValueError(f"engine must be {' or '.join(map(repr, ENGINES))}, not {engine!r}")
