"""What all panes share: drawing rows, scrolling, and choosing a row with the keys or the mouse."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import ClassVar, overload

from rich.segment import Segment
from textual import events
from textual.binding import BindingType
from textual.content import Content
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from teachgrad.debugger.replay import Moment
from teachgrad.debugger.views.rows import Row, cells_of, row, window
from teachgrad_tui.keys import bound
from teachgrad_tui.palette import styles


class GoTo(Message):
    def __init__(self, step: int) -> None:
        super().__init__()
        self.step = step


class LazyRows(Sequence[Row]):
    """Rows that are made only when they come into view."""

    def __init__(self, length: int, make: Callable[[int], Row]) -> None:
        self._length, self._make = length, make

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | Sequence[Row]:
        chosen = range(self._length)[index]
        return self._make(chosen) if isinstance(chosen, int) else [self._make(at) for at in chosen]


class Pane(Widget, can_focus=True):
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        bound("down,j", "select(1)"),
        bound("up,k", "select(-1)"),
        bound("shift+right,L", "pan(8)"),
        bound("shift+left,H", "pan(-8)"),
        bound("enter", "choose"),
    ]
    TITLE: ClassVar[str]
    KEY: ClassVar[str]  # shows it alone
    HINTS: ClassVar[str] = (
        "↑↓ select  Enter go there  H L scroll  ←→ step"  # while it has the focus
    )
    CENTRED: ClassVar[bool] = True  # else it scrolls seldom, and by half a page

    def __init__(self) -> None:
        super().__init__(id=self.TITLE.lower())
        self.moment: Moment | None = None
        self.rows: Sequence[Row] = []
        self.top = self.left = 0
        self.selected: int | None = None  # a row; forgotten at each step
        self.heading = self.TITLE
        self._title = ""
        self._lines: list[tuple[Row, int, bool]] = []  # in view: a row, its shift, if selected

    def view(self, moment: Moment, width: int) -> Sequence[Row]:
        raise NotImplementedError

    def current_row(self) -> int | None:
        return next((at for at, row in enumerate(self.rows) if row.current), None)

    # Showing

    def show(self, moment: Moment) -> None:
        if moment != self.moment:
            self.selected = None
        self.moment = moment
        self.redraw()

    def on_resize(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        if self.moment is not None and self.display and self.size.width:
            self.rows = self.view(self.moment, self.size.width)
            self.follow()
            self.scroll_by(0, 0)

    def follow(self) -> None:
        """The step alone decides what is in view, so going back shows the very same screen."""
        height = self.size.height
        if self.selected is not None:
            self.reveal(self.selected)
        else:
            stride = 1 if self.CENTRED else max(1, height // 2)
            self.top = ((self.current_row() or 0) - (height - stride) // 2) // stride * stride

    def reveal(self, row: int) -> None:
        """Scroll no further than it takes to leave some rows on both sides."""
        height = self.size.height
        margin = min(height // 3, 6)
        self.top = min(max(self.top, row + margin + 1 - height), row - margin)

    def scroll_by(self, across: int, down: int) -> None:
        height = self.size.height
        self.top = max(0, min(self.top + down, len(self.rows) - height))
        if self.left or across:
            self.left = max(0, min(self.left + across, self.widest() - self.size.width))
        more = "↑" * (self.top > 0) + "↓" * (self.top + height < len(self.rows))
        heading = window(row(f"{self.KEY} {self.heading}".strip()), 0, self.size.width - 8).text
        title = f"{heading} {more}".strip()
        if title != self._title:
            self._title, self.border_title = title, Content(title)  # never read as markup
        self._repaint()

    def widest(self) -> int:
        in_view = self.rows[self.top : self.top + self.size.height]
        return max((len(cells_of(row.pieces)) for row in in_view), default=0)

    def _repaint(self) -> None:
        """Refresh only the lines that have changed, since painting takes most of the time."""
        rows = self.rows[self.top : self.top + self.size.height]
        selected = self.selected if self.has_focus else None
        lines = [(row, self.left, at == selected) for at, row in enumerate(rows, self.top)]
        pairs = enumerate(zip_longest(lines, self._lines))
        changed = [Region(0, y, self.size.width, 1) for y, (new, old) in pairs if new != old]
        self._lines = lines
        if changed:
            self.refresh(*changed)

    def on_blur(self) -> None:
        self._repaint()

    def render_line(self, y: int) -> Strip:
        row, left, selected = self._lines[y] if y < len(self._lines) else (Row(()), 0, False)
        width = self.size.width
        look = styles(self.app.theme_variables, current=row.current, selected=selected)
        strip = Strip([Segment(text, look[role]) for text, role in window(row, left, width).pieces])
        return strip.crop_extend(0, width, look["plain"])

    # Choosing

    def action_select(self, direction: int) -> None:
        start = self.current_row() if self.selected is None else self.selected
        wanted = self.top if start is None else start + direction
        self.selected = max(0, min(wanted, len(self.rows) - 1))
        self.reveal(self.selected)
        self.scroll_by(0, 0)

    def action_pan(self, columns: int) -> None:
        self.scroll_by(columns, 0)

    def action_choose(self) -> None:
        if self.selected is not None:
            self.choose(self.selected, 0)

    def choose(self, row: int, column: int) -> None:
        if row < len(self.rows) and (target := self.rows[row].target):
            self.post_message(GoTo(target))

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is not None:
            self.choose(self.top + offset.y, self.left + offset.x)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.scroll_by(*(6, 0) if event.shift else (0, 2))

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.scroll_by(*(-6, 0) if event.shift else (0, -2))
