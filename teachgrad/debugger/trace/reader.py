"""Reading a trace: an index of its segments, and the events of any one of them on demand."""

from __future__ import annotations

import functools
import io
import itertools
import operator
import re
import shutil
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

import msgspec

from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.events import Event, Header, Segment, Source
from teachgrad.debugger.trace.lines import NOT_JSON, Lines, Run, TraceError
from teachgrad.debugger.trace.writer import scratch_file

__all__ = ["TraceError", "TraceFile"]

MAX_DEPTH = 32  # of the JSON in one line
MAX_SPAN_DEPTH = 4000
HEAD_START_SECONDS = 2
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_ANYTHING = re.compile(rb"\S")
_STRUCTURE = re.compile(rb'"s(?:egment|ource)"')

_decode = msgspec.json.Decoder(functools.reduce(operator.or_, events.KINDS.values())).decode


class Unknown(msgspec.Struct):
    event: str
    step: int = 0
    span: int = 0


class Extent(NamedTuple):
    """Where a segment begins."""

    offset: int
    line: int
    steps: int  # before it
    passes: int


class TraceFile:
    """Nothing is parsed but the header, the sources and the segments that are asked for."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        """Takes `file` over, and closes it in the end."""
        self.name = name
        self.sources: dict[int, Source] = {}
        self.extents: list[Extent] = []
        self.indexed = False
        self._error: TraceError | None = None
        self._progress = threading.Condition()
        self._is_wanted = threading.Event()
        self._lines = Lines(file, name)
        self._runs = self._lines.runs()
        self._damage = self._lines.damage
        self.header = self._read_header()
        try:
            threading.Thread(target=self._index, name="trace index", daemon=True).start()
        except RuntimeError:  # a browser has no threads
            self.index_the_rest()
            self._index()

    @classmethod
    def open(cls, path: Path) -> TraceFile:
        try:
            return cls(path.open("rb"), str(path))
        except OSError as error:
            raise TraceError(f"cannot read {path}: {error.strerror}") from None

    @classmethod
    def copy_of(cls, path: Path, name: str) -> TraceFile:
        """It outlasts the file, and any change to that."""
        with path.open("rb") as file:
            copy = scratch_file()
            shutil.copyfileobj(file, copy)
        copy.seek(0)
        return cls(copy, name)

    @property
    def warning(self) -> str:
        return self._lines.warning

    # The index

    def _read_header(self) -> Header:
        run = next((run for run in self._runs if run.text.strip()), None)
        if run is None:
            raise TraceError(f"{self.name} is empty, so it is not a trace.")
        self._runs = itertools.chain([run], self._runs)
        number, offset, line = next(run.lines_with(_ANYTHING))
        try:
            header = msgspec.json.decode(line.removeprefix(_BYTE_ORDER_MARK), type=Header)
        except (*NOT_JSON, RecursionError):
            header = None
        if header is None or header.format != events.FORMAT:
            raise TraceError(f"{self.name} is not a teachgrad trace: line {number} is no header.")
        if not 1 <= header.version <= events.FORMAT_VERSION:
            raise TraceError(
                f"{self.name} has trace format {header.version}, and this teachgrad reads formats "
                f"up to {events.FORMAT_VERSION}. Upgrade teachgrad to open a newer one."
            )
        self.extents.append(Extent(offset + len(line) + 1, number + 1, 0, 0))
        return header

    def _index(self) -> None:
        try:
            for run in self._runs:
                for number, offset, line in run.lines_with(_STRUCTURE):
                    if offset >= self.extents[0].offset:  # past the header
                        self._note(self._parse(line, number), number, offset)
        except TraceError as error:
            self._error = error
        except (OSError, ValueError) as error:
            self._error = TraceError(f"cannot read {self.name}: {error}")
        finally:
            with self._progress:
                self.indexed = True
                self._progress.notify_all()

    def _note(self, event: Event, number: int, offset: int) -> None:
        if isinstance(event, Source):
            self.sources[event.id] = event
        elif isinstance(event, Segment):
            if event.steps < self.extents[-1].steps:
                raise self._damage(number, "its count of steps goes backwards")
            with self._progress:
                self.extents.append(Extent(offset, number, event.steps, event.passes))
                self._progress.notify_all()
            if event.steps:  # a first frame comes sooner alone
                self._is_wanted.wait(HEAD_START_SECONDS)
                self.index_the_rest()

    def index_the_rest(self) -> None:
        self._is_wanted.set()

    def wait_for(self, step: float) -> None:
        """Until the index has passed the end of the segment that holds `step`."""
        if step > max(1, self.extents[-1].steps):
            self.index_the_rest()
        with self._progress:
            self._progress.wait_for(lambda: self.indexed or self.extents[-1].steps >= step)
        if self._error and self.extents[-1].steps < step:
            raise self._error

    def wait_for_segment(self, index: int) -> None:
        """Until the index has passed the end of that segment."""
        with self._progress:
            if len(self.extents) <= index + 1 and self.extents[-1].steps:
                self.index_the_rest()
            self._progress.wait_for(lambda: self.indexed or len(self.extents) > index + 1)
        if self._error and len(self.extents) <= index + 1:
            raise self._error

    # Segments

    def text_of(self, index: int) -> bytes:
        start = self.extents[index].offset
        end = self.extents[index + 1].offset if index + 1 < len(self.extents) else self._lines.end
        return self._lines.read(start, max(0, end - start))

    def blocks(self) -> Iterator[bytes]:
        """The whole text, unpacked."""
        self.wait_for(float("inf"))
        for offset in range(0, self._lines.end, 2**20):
            yield self._lines.read(offset, min(2**20, self._lines.end - offset))

    def events_of(self, index: int) -> list[Event]:
        _, first_line, step, _ = self.extents[index]
        found, depths = [], {0: 0}
        for number, line in enumerate(io.BytesIO(self.text_of(index)), first_line):
            if not line.isspace():
                found.append(event := self._parse(line, number))
                if isinstance(event, events.Opening):
                    if event.id in depths:
                        raise self._damage(number, f"the id {event.id} is already in use")
                    depths[event.id] = depths.get(event.span, 0) + 1
                    if depths[event.id] > MAX_SPAN_DEPTH:
                        raise self._damage(number, f"spans are nested over {MAX_SPAN_DEPTH} deep")
                if event.step and not event.carried:
                    step += 1
                    if event.step != step:
                        raise self._damage(number, f"it is step {event.step}, and {step} was due")
        if index + 1 < len(self.extents) and self.extents[index + 1].steps != step:
            raise self._damage(self.extents[index + 1].line, f"{step} steps came before it")
        return found

    def events_with(self, index: int, word: bytes) -> Iterator[Event]:
        """Only those whose line holds `word`, which is far quicker than reading them all."""
        for line in Run(0, 0, self.text_of(index)).lines_with(re.compile(re.escape(word))):
            with suppress(TraceError):  # `events_of` will report it, with its line
                yield self._parse(line.text, 0)

    def _parse(self, line: bytes, number: int) -> Event:
        try:
            try:
                if line.count(b'"items"') > MAX_DEPTH // 2 and _depth(line) > MAX_DEPTH:
                    raise RecursionError
                return _decode(line)
            except msgspec.ValidationError:
                unknown = msgspec.json.decode(line, type=Unknown)
                if unknown.event in events.KINDS:
                    raise
                return Event(step=unknown.step, span=unknown.span)  # from a later teachgrad
        except RecursionError:
            raise self._damage(number, "it is nested too deeply") from None
        except NOT_JSON as error:
            raise self._damage(number, str(error)) from None


def _depth(line: bytes) -> int:
    """How deep its lists and objects go."""
    depth, level = 0, [msgspec.json.decode(line)]
    while level := [each for each in level if isinstance(each, dict | list)]:
        depth += 1
        level = [
            item for each in level for item in (each.values() if isinstance(each, dict) else each)
        ]
    return depth
