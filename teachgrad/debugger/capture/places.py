"""From a running frame to a place in the trace, and the source files that places point into."""

from __future__ import annotations

import linecache
import sys
from types import CodeType, FrameType
from typing import TypeAlias

from teachgrad._frames import cell_name, origin_of, source_name, user_frame
from teachgrad.debugger.capture.recorder import Recorder
from teachgrad.debugger.trace.events import Place, Source

Position: TypeAlias = tuple[int | None, int | None, int | None, int | None]


class Places:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._sources: dict[str, int] = {}
        # By id, as hashing a code object is slow. The code is kept so that its id stays its own.
        self._known: dict[tuple[int, int], tuple[Place, CodeType]] = {}
        self._tables: dict[int, list[Position]] = {}

    def here(self) -> Place | None:
        """The expression of the user's that is being evaluated."""
        return self.around(sys._getframe(1))

    def around(self, start: FrameType | None) -> Place | None:
        frame = start and user_frame(start)
        return None if frame is None else self.at(frame, frame.f_lasti)

    def of_error(self, error: BaseException) -> Place | None:
        """The innermost line of the user's that `error` has passed through."""
        innermost, link = None, error.__traceback__
        while link is not None:
            if origin_of(link.tb_frame.f_code.co_filename) == "user":
                innermost = link
            link = link.tb_next
        if innermost is not None:
            return self.at(innermost.tb_frame, innermost.tb_lasti)
        if isinstance(error, SyntaxError) and error.filename and cell_name(error.filename):
            line = error.lineno or 1  # none of the cell has run
            return self.source_id(error.filename), line, 0, line, 0
        return self.here()

    def of_code(self, code: CodeType) -> Place | None:
        """Where a function of the user's is defined. A lambda is known by its body."""
        if origin_of(code.co_filename) != "user":
            return None
        known = self._known.get((id(code), -1))
        if known is None:
            line = code.co_firstlineno
            place = (self.source_id(code.co_filename), line, 0, line, 0)
            starts = [(a, c) for a, _, c, end in code.co_positions() if a and c and end]
            if code.co_name == "<lambda>" and starts:
                place = (place[0], *min(starts), *min(starts))
            known = self._known[id(code), -1] = place, code
        return known[0]

    def at(self, frame: FrameType, offset: int) -> Place:
        code = frame.f_code
        known = self._known.get((id(code), offset))
        if known is None:
            line, last, column, end = self._positions(code)[offset // 2]
            line = line or frame.f_lineno or 1
            place = (self.source_id(code.co_filename), line, column or 0, last or line, end or 0)
            known = self._known[id(code), offset] = place, code
        return known[0]

    def _positions(self, code: CodeType) -> list[Position]:
        """Of each instruction. Python finds one only by going through all that come before."""
        if id(code) not in self._tables:
            self._tables[id(code)] = list(code.co_positions())
        return self._tables[id(code)]

    def source_id(self, path: str) -> int:
        if path not in self._sources:
            self._sources[path] = number = self._recorder.new_id()
            linecache.checkcache(path)
            text = "".join(linecache.getlines(path)) if self._recorder.settings.sources else ""
            self._recorder.add_source(Source(number, source_name(path), text))
        return self._sources[path]
