"""The lines of a trace file, unpacked if need be, and the limits past which a file is refused."""

from __future__ import annotations

import gzip
import re
import threading
import weakref
import zlib
from collections.abc import Iterator
from typing import IO, NamedTuple

import msgspec

from teachgrad.debugger.trace.writer import scratch_file

MAX_LINE_BYTES = 64 * 2**20
MAX_UNPACKED_BYTES = 8 * 2**30
MAX_PACKING = 250  # times smaller, past the first `MAX_LINE_BYTES`; real traces reach 15 to 35
MAX_BLANK_BYTES = 2**20
NOT_JSON = (msgspec.DecodeError, ValueError)


class TraceError(ValueError):
    """The file is not a trace that can be read. The message says why."""


class Run(NamedTuple):
    """Some whole lines of the file."""

    number: int  # of the first
    offset: int
    text: bytes

    def lines_with(self, pattern: re.Pattern[bytes]) -> Iterator[Run]:
        number, counted, end = self.number, 0, 0
        while found := pattern.search(self.text, end):
            start = self.text.rfind(b"\n", 0, found.start()) + 1
            end = self.text.find(b"\n", found.start()) % (len(self.text) + 1)  # -1 is the very end
            number, counted = number + self.text.count(b"\n", counted, start), start
            yield Run(number, self.offset + start, self.text[start:end])


class Lines:
    def __init__(self, file: IO[bytes], name: str) -> None:
        """Takes `file` over, and closes it in the end."""
        self.name = name
        self.warning = ""
        self.end = 0  # of the last whole line so far
        self._lock = threading.Lock()  # for the position of `_file`
        self._given = file
        is_packed = file.read(2) == b"\x1f\x8b"
        file.seek(0)
        self._packed = gzip.GzipFile(mode="rb", fileobj=file) if is_packed else None
        self._file = scratch_file() if is_packed else file  # gzip cannot seek
        weakref.finalize(self, _close_all, file, self._file)

    def runs(self) -> Iterator[Run]:
        """The file in runs of whole lines. Looking at single lines would take ten times as long."""
        number, offset, rest, blank = 1, 0, b"", 0
        while block := self._read_block(offset + len(rest)):
            text, end, rest = (rest + block).rpartition(b"\n")
            self.end = offset + len(text) + len(end)
            yield Run(number, offset, text + end)
            number, offset = number + text.count(b"\n") + len(end), self.end
            if len(rest) > MAX_LINE_BYTES:
                raise self.damage(number, f"it is over {MAX_LINE_BYTES >> 20} MB long")
            blank = blank + len(text) if text.isspace() else 0
            if blank > MAX_BLANK_BYTES:
                raise self.damage(number, f"over {MAX_BLANK_BYTES >> 20} MB before it is blank")
            self._check_unpacked(offset)
        if _is_json(rest) or (rest.strip() and not self.end):
            self.end = offset + len(rest)
            yield Run(number, offset, rest)
        elif rest.strip():
            self.warning = f"{self.name} is cut off in line {number}. All before it is shown."

    def _check_unpacked(self, size: int) -> None:
        if self._packed is None:
            return
        if size > MAX_UNPACKED_BYTES:
            raise TraceError(f"{self.name} unpacks to over {MAX_UNPACKED_BYTES >> 30} GB.")
        if size > max(MAX_LINE_BYTES, MAX_PACKING * self._given.tell()):
            raise TraceError(
                f"{self.name} unpacks to over {MAX_PACKING} times its size. If it is a real "
                "trace, unpack it with gunzip first."
            )

    def _read_block(self, offset: int) -> bytes:
        if self._packed is None:
            return self.read(offset, 2**20)
        try:
            block = self._packed.read1(2**20)
        except EOFError:
            self.warning = f"{self.name} is cut off. All before the cut is shown."
            return b""
        except (OSError, zlib.error) as error:
            raise TraceError(f"{self.name} is a damaged gzip file: {error}") from None
        with self._lock:
            self._file.seek(offset)
            self._file.write(block)
        return block

    def read(self, offset: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            return self._file.read(size)

    def damage(self, number: int, problem: str) -> TraceError:
        return TraceError(f"{self.name} is damaged in line {number}: {problem}")


def _is_json(line: bytes) -> bool:
    try:
        msgspec.json.decode(line)
    except (*NOT_JSON, RecursionError):
        return False
    return True


def _close_all(*files: IO[bytes]) -> None:
    for file in files:
        file.close()
