"""Stand-ins for `sys.stdout` and `sys.stderr` that pass text on, and keep a copy."""

from __future__ import annotations

import codecs
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Self

MAX_TEXT = 20_000  # characters in one event


class _Muting(threading.local):
    is_on = False


_muting = _Muting()


@contextmanager
def unrecorded() -> Iterator[None]:
    """What this thread writes in the block is shown, but is not copied."""
    before, _muting.is_on = _muting.is_on, True
    try:
        yield
    finally:
        _muting.is_on = before


class LineCollector:
    """`print` writes in pieces, so this waits for a whole line before it calls `record`."""

    def __init__(self, record: Callable[[str], None]) -> None:
        self._record = record
        self._pending: dict[int, str] = {}  # per thread
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._is_closed = False

    def add(self, data: str | bytes) -> None:
        if _muting.is_on or self._is_closed:
            return
        thread = threading.get_ident()
        text = data if isinstance(data, str) else self._decoder.decode(bytes(data))
        text = self._pending.pop(thread, "") + text
        if text.endswith("\n") or len(text) > MAX_TEXT:
            self._record(text)
        elif text:
            self._pending[thread] = text

    def close(self) -> None:
        self._is_closed = True
        while self._pending:
            self._record(self._pending.popitem()[1])


class Tee:
    """Passes for a text stream, or for the binary one under it, which programs wrap anew."""

    def __init__(self, stream: Any, lines: LineCollector) -> None:
        self._stream = stream
        self._lines = lines

    def write(self, data: str | bytes) -> int:
        written: int = self._stream.write(data)
        self._lines.add(data)
        return written

    def writelines(self, lines: Iterable[str | bytes]) -> None:
        for line in lines:
            self.write(line)

    @property
    def buffer(self) -> Tee:
        return Tee(self._stream.buffer, self._lines)

    def detach(self) -> Tee:
        return Tee(self._stream.detach(), self._lines)

    def __enter__(self) -> Self:
        self._stream.__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        self._stream.__exit__(*error)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` asks this, so the stand-in is a `TextIOWrapper` if the stream is."""
        return type(self._stream)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def __repr__(self) -> str:
        return repr(self._stream)
