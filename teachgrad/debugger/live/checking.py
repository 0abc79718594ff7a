"""Checking a second run against the trace of the first, line by line, as it is recorded."""

from __future__ import annotations

import io
import math
import os
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import IO, Any

import msgspec

from teachgrad.debugger.capture.redaction import LEFT_OUT
from teachgrad.debugger.live.errors import Departed
from teachgrad.debugger.trace.events import Branch, Header
from teachgrad.debugger.trace.lines import NOT_JSON
from teachgrad.debugger.trace.writer import BUFFER_BYTES, line_of

# What two runs must agree on. Ids are left out: they shift with the timing of the collector.
FIELDS = {
    "event": "kind of event",
    "name": "name",
    "kind": "kind",
    "type": "type",
    "how": "change",
    "function": "function",
    "operation": "operation",
    "status": "exit status",
    "error": "error",
    "shape": "shape",
    "dtype": "dtype",
    "elements": "value",
    "min": "minimum",
    "max": "maximum",
    "norm": "norm",
    "nans": "number of NaNs",
    "infinities": "number of infinities",
    "text": "text",
}
WITHOUT_A_STEP = ("end", "ran", "source")  # these are compared, besides the steps
# These may differ in the same run: a time is printed, or a new tensor is not initialised yet.
MAY_VARY = ("printed", "tracking", "assigned")
ROUNDING = 1e-6  # threads may add up in another order


class Check(io.RawIOBase):
    """Give the recorder `file`. What it has written is compared whenever that is flushed."""

    def __init__(
        self,
        trace: Iterable[bytes] | None,
        copy_to: IO[bytes] | None = None,
        branch: Branch | None = None,
        *,
        sources: bool = True,
    ) -> None:
        """`trace` is the first run's lines. `copy_to` gets the second's, marked as `branch`."""
        if branch and not sources:
            branch = Branch(branch.step, LEFT_OUT)
        self.file: IO[bytes] = io.BufferedWriter(self, BUFFER_BYTES)
        self.departure: Departed | None = None
        self.caveat = ""  # the first difference that does not prove this to be another run
        self._is_comparing = trace is not None
        self._trace = iter(trace or ())
        next(self._trace, None)  # the header
        self._due = next(self._trace, b"")
        self._copy_to, self._branch = copy_to, branch
        self._has_header = False
        self._unfinished = b""
        self._registration_hooks: set[int] = set()  # they get weights that are not initialised yet
        self._last_step = b'{"step": 0}'

    def confirm(self) -> None:
        """Raise `Departed` unless the run so far is the recorded one."""
        self.file.flush()
        if self.departure:
            raise self.departure

    def stop_comparing(self) -> None:
        self._is_comparing = False

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        text, end, self._unfinished = (self._unfinished + data).rpartition(b"\n")
        text += end
        start = b""
        if text and not self._has_header:
            self._has_header = True
            first_line, _, text = text.partition(b"\n")
            header = msgspec.json.decode(first_line, type=Header)
            start = line_of(msgspec.structs.replace(header, branch=self._branch))
        if self._copy_to is not None:
            self._copy_to.write(start + text)
            self._copy_to.flush()
        for line in io.BytesIO(text):
            if not self._is_comparing:
                break
            if line == self._due:  # nearly every line is, so the check costs next to nothing
                self._due = next(self._trace, b"")
            else:
                self._compare(line)
            if b'"step":' in line and b'"carried":true' not in line:
                self._last_step = line
                if b'"kind":"parameter_registration"' in line:
                    self._registration_hooks.add(msgspec.json.decode(line)["id"])
        return len(data)

    def _compare(self, line: bytes) -> None:
        event = msgspec.json.decode(line)
        if not _is_compared(event):
            return
        step = event.get("step") or msgspec.json.decode(self._last_step).get("step", 0) + 1
        recorded = self._next_recorded()
        if recorded is None:
            detail = "the trace ends before it, or is damaged there"
        elif event["event"] == recorded.get("event") == "source":
            is_edited = recorded.get("text") and recorded["text"] != event.get("text")
            name = os.path.basename(event["path"])
            detail = f"{name} has been edited since it was recorded" if is_edited else ""
        elif event["event"] == "exit" and event.get("error") not in (None, recorded.get("error")):
            detail = f"it ends in {event['error']}: {event.get('message', '')}"
        else:
            detail = _difference(event, recorded)
        may_vary = event["event"] in MAY_VARY or event.get("hook") in self._registration_hooks
        if detail and may_vary and recorded and recorded.get("event") == event["event"]:
            self.caveat = self.caveat or f"this run differs from the trace at step {step}: {detail}"
        elif detail:
            self.departure = Departed(step, detail)
            self.stop_comparing()

    def _next_recorded(self) -> dict[str, Any] | None:
        while self._due:
            line, self._due = self._due, next(self._trace, b"")
            try:
                event = msgspec.json.decode(line.strip() or b"{}", type=dict[str, Any])
            except (*NOT_JSON, RecursionError):
                return None
            if _is_compared(event):
                return event
        return None


def _is_compared(event: dict[str, Any]) -> bool:
    return not event.get("carried") and ("step" in event or event.get("event") in WITHOUT_A_STEP)


def _difference(event: dict[str, Any], recorded: dict[str, Any]) -> str:
    pairs = zip_longest(_facts(event), _facts(recorded), fillvalue=("", None))
    for (field, now), (recorded_field, then) in pairs:
        if field != recorded_field:
            return "its values are of another kind"
        if not _is_same(now, then):
            return f"the {FIELDS[field]} is {now!r:.60} now, and {then!r:.60} in the trace"
    return ""


def _facts(part: Any) -> Iterator[tuple[str, Any]]:
    """Each of `FIELDS` in a piece of JSON, however deep, with its value."""
    if isinstance(part, list):
        for item in part:
            yield from _facts(item)
    elif isinstance(part, dict):
        for field, value in part.items():
            if field == "elements":
                yield from ((field, element) for element in value)
            elif field in FIELDS:
                yield field, value
            else:
                yield from _facts(value)


def _is_same(now: object, then: object) -> bool:
    if isinstance(now, float) and isinstance(then, float):
        return math.isclose(now, then, rel_tol=ROUNDING)
    return now == then
