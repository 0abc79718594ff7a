"""The source pane. Choosing a line goes to the next step on it."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from textual.message import Message

from teachgrad.debugger.replay import Moment
from teachgrad.debugger.trace.events import Place
from teachgrad.debugger.views.navigation import Breakpoint
from teachgrad.debugger.views.rows import Row, note
from teachgrad.debugger.views.source import source_line
from teachgrad_tui.panes.pane import LazyRows, Pane


class LineChosen(Message):
    def __init__(self, line: Breakpoint) -> None:
        super().__init__()
        self.line = line


class SourcePane(Pane):
    TITLE, KEY = "Source", "1"
    HINTS = "↑↓ line  Enter next step on it  b breakpoint  e edit  ←→ step"
    CENTRED = False
    breakpoints: Collection[Breakpoint] = ()
    place: Place | None = None

    def view(self, moment: Moment, width: int) -> Sequence[Row]:
        segment, syntax = moment.segment, moment.segment.syntax
        recent = range(moment.step, max(segment.first - 1, moment.step - 20), -1)
        places = (Moment(segment, step).place for step in recent)
        place = self.place = next(filter(None, places), None)  # some steps have none of their own
        if place is None:
            return note("This step has no line of yours.")
        self.heading = f"Source · {syntax.file_and_line(place)}"
        if len(self.heading) + 10 > width:
            self.heading = f"Source · line {place[1]}"
        if not syntax.lines(place[0]):
            return note("The source is not in the trace.")
        is_current = moment.place is not None

        def make(index: int) -> Row:
            mark = "●" * (self.line(index) in self.breakpoints)
            return source_line(syntax, place, index + 1, current=is_current, mark=mark)

        return LazyRows(len(syntax.lines(place[0])), make)

    def current_row(self) -> int | None:
        return self.place[1] - 1 if self.place and self.place[1] <= len(self.rows) else None

    def line(self, row: int | None = None) -> Breakpoint | None:
        """By default the selected line, or else the current one."""
        if self.moment is None or self.place is None:
            return None
        row = self.selected if row is None else row
        path = self.moment.segment.syntax.path(self.place[0])
        return Breakpoint("line", path, self.place[1] if row is None else row + 1)

    def choose(self, row: int, column: int) -> None:
        if line := self.line(row):
            self.post_message(LineChosen(line))
