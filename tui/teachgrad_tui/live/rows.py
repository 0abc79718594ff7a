"""A widget that only draws rows."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Sequence

from rich.segment import Segment
from textual.strip import Strip
from textual.widget import Widget

from teachgrad.debugger.text import printable
from teachgrad.debugger.views.rows import Role, Row, row, window
from teachgrad_tui.palette import styles


class Rows(Widget):
    def __init__(self, view: Callable[[int, int], Sequence[Row]], id: str) -> None:
        """`view` makes the rows for a width and a height."""
        super().__init__(id=id)
        self._view = view
        self._rows: Sequence[Row] = []

    def redraw(self) -> None:
        self._rows = self._view(*self.size) if self.size.width else []
        self.refresh()

    def on_resize(self) -> None:
        self.redraw()

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        line = window(self._rows[y], 0, width) if y < len(self._rows) else row()
        look = styles(self.app.theme_variables, current=False, selected=False)
        strip = Strip([Segment(text, look[role]) for text, role in line.pieces])
        return strip.crop_extend(0, width, look["plain"])


def wrapped(line: str, role: Role, width: int) -> list[Row]:
    """Unlike a paragraph, this keeps its spaces and its backticks."""
    parts = textwrap.wrap(printable(line.expandtabs()), max(1, width), break_on_hyphens=False)
    return [row((part, role)) for part in parts or [""]]
