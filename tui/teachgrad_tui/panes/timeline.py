"""The timeline pane: one row per step, indented by the spans around it."""

from __future__ import annotations

import bisect
import functools
from collections.abc import Sequence
from typing import ClassVar

from textual.binding import BindingType

from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.segment import Segment
from teachgrad.debugger.text import shorten, shorten_path
from teachgrad.debugger.trace import events
from teachgrad.debugger.views.describe import describe
from teachgrad.debugger.views.navigation import Search
from teachgrad.debugger.views.rows import Piece, Row, row
from teachgrad_tui.keys import bound
from teachgrad_tui.panes.pane import LazyRows, Pane

MAX_GUIDES = 8
MIN_NAME = 16


@functools.lru_cache(2)
def _passing(segment: Segment, only: Search) -> list[int]:
    steps = range(segment.first, segment.last + 1)
    return [step for step in steps if only.matches(Moment(segment, step))]


class TimelinePane(Pane):
    TITLE, KEY = "Timeline", "3"
    HINTS = "←→ step  ↑↓ over  n hook  p pass  s whole run  ! prompt  / search  w findings"
    BINDINGS: ClassVar[list[BindingType]] = [
        bound("down,j", "screen.over(1)"),
        bound("up,k", "screen.over(-1)"),
        bound("enter", "screen.origins"),
    ]
    only: Search | None = None
    _here = 0

    def view(self, moment: Moment, width: int) -> Sequence[Row]:
        segment = moment.segment
        steps: Sequence[int] = range(segment.first, segment.last + 1)
        if self.only:
            steps = sorted({*_passing(segment, self.only), moment.step})
        self.heading = f"Timeline · only {self.only.title}" if self.only else "Timeline"
        way_back = row(("⋯ earlier steps", "faint"), target=segment.first - 1)
        earlier = [way_back] if segment.first > 1 else []
        goes_on = not isinstance(segment.steps[-1], events.Exit)
        later = [row(("⋯", "faint"), target=segment.last + 1)] if goes_on else []
        self._here = len(earlier) + bisect.bisect_left(steps, moment.step)

        def make(index: int) -> Row:
            at = index - len(earlier)
            if not 0 <= at < len(steps):
                return earlier[0] if at < 0 else later[0]
            return _row_of(Moment(segment, steps[at]), steps[at] == moment.step, width)

        return LazyRows(len(earlier) + len(steps) + len(later), make)

    def current_row(self) -> int:
        return self._here


@functools.lru_cache(128)  # a step scrolls the list by one row
def _row_of(moment: Moment, current: bool, width: int) -> Row:
    """A pass draws a double line down its steps, so that a nested one shows."""
    around = moment.segment.spans.get(moment.event.span)
    spans = reversed(list(around.outwards())) if around else iter(())
    guides = ["║" if isinstance(span.opening, events.Pass) else "│" for span in spans]
    if len(guides) > MAX_GUIDES:
        guides[:-MAX_GUIDES] = ["…"]
    gap = " " if width >= 66 else ""
    number = f"{moment.step:>{len(str(moment.segment.last))}} " if width >= 66 else ""
    margin = number + "".join(guide + gap for guide in guides)
    pieces = _squeezed(describe(moment.segment, moment.event).pieces, width - len(margin) - 1)
    return row(
        "▶" if current else " ", (margin, "faint"), *pieces, target=moment.step, current=current
    )


def _squeezed(pieces: Sequence[Piece], width: int) -> list[Piece]:
    """Long names give way to the values behind them."""
    excess = sum(len(text) for text, role in pieces if role != "faint") - width
    squeezed = []
    for text, role in pieces:
        if excess > 0 and role in ("name", "node"):
            name, limit = text.lstrip(), max(MIN_NAME, len(text) - excess)
            cut = shorten_path(name, limit) if role == "name" else shorten(name, limit)
            excess -= len(name) - len(cut)
            text = text.removesuffix(name) + cut
        squeezed.append((text, role))
    return squeezed
