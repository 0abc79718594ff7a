"""The tensor viewer: one expression, slice by slice, in one run or in two side by side."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

from teachgrad.debugger.live.drawing import difference, fit, side_by_side
from teachgrad.debugger.live.messages import Picture, View
from teachgrad.debugger.text import printable, sentence
from teachgrad.debugger.views.rows import Piece, Row, row
from teachgrad_tui.keys import bound
from teachgrad_tui.live.asking import Asker
from teachgrad_tui.live.rows import Rows

HINTS = "[ ] slice  Tab dimension  ←↑↓→ scroll  Esc closes"
HEADING_ROWS = 2
FAR = 10**12


class Side(NamedTuple):
    title: str
    asker: Asker
    step: int


class Viewer(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        bound("escape,q", "dismiss"),
        bound("right_square_bracket", "slice(1)"),
        bound("left_square_bracket", "slice(-1)"),
        bound("right_curly_bracket", "slice(10)"),
        bound("left_curly_bracket", "slice(-10)"),
        bound("minus", "subtract"),
        bound("tab", "next_dimension"),
        bound("down,j", "pan(1, 0)"),
        bound("up,k", "pan(-1, 0)"),
        bound("right,l", "pan(0, 1)"),
        bound("left,h", "pan(0, -1)"),
        bound("pagedown", "pan(10, 0)"),
        bound("pageup", "pan(-10, 0)"),
        bound("shift+right,L", "pan(0, 10)"),
        bound("shift+left,H", "pan(0, -10)"),
        bound("home", f"pan(-{FAR}, -{FAR})"),
        bound("end", f"pan({FAR}, {FAR})"),
    ]

    def __init__(self, code: str, sides: Sequence[Side]) -> None:
        super().__init__()
        self.sides, self.wanted = sides, View(code)
        self.pictures: list[Picture | str] = []  # of each side, or why it has none
        self.dimension = -1  # of those before the last two, the one that [ and ] move along
        self.shows_difference = False
        self._hints = "- difference  " * (len(sides) == 2) + HINTS
        self.body, self.footer = Rows(self._rows, "picture"), Static(self._hints, id="status")
        self._is_loading = False

    def compose(self) -> ComposeResult:
        yield self.body
        yield self.footer

    def on_resize(self) -> None:
        width, height = self.size.width - 2, self.size.height - 1 - HEADING_ROWS
        self._want(fit(self.wanted, width, height, len(self.sides)))

    def show_status(self, status: str) -> None:
        self.footer.update(Content(printable(status) or self._hints), layout=False)

    @property
    def _picture(self) -> Picture | None:
        return next((each for each in self.pictures if isinstance(each, Picture)), None)

    def _want(self, view: View) -> None:
        self.wanted = view
        if not self._is_loading:
            self._is_loading = True
            self.run_worker(self._load())

    async def _load(self) -> None:
        """Keys that came meanwhile cost one more round, however many they were."""
        asked = None
        while asked != self.wanted:
            asked = self.wanted
            answers = [await side.asker.ask(side.step, asked) for side in self.sides]
            self.pictures = [each if isinstance(each, Picture) else each.error for each in answers]
        if picture := self._picture:
            self.wanted = self.wanted._replace(position=picture.position, corner=picture.corner)
        self._is_loading = False
        self.body.redraw()

    def _rows(self, width: int, height: int) -> list[Row]:
        titled = [(side.title, each) for side, each in zip(self.sides, self.pictures, strict=False)]
        match self.pictures:
            case [Picture() as before, Picture() as after] if self.shows_difference:
                titled = [("B − A", difference(before, after))]
        body = side_by_side(titled, self.wanted, width) if titled else []
        return [*self._heading(), *body]

    def _heading(self) -> list[Row]:
        code: Piece = (self.wanted.code, "name")
        picture = self._picture
        if picture is None:
            return [row(code), row()]
        pieces: list[Piece | str] = []
        if picture.position:
            moving = self.dimension % len(picture.position)
            pieces.append("  slice [")
            for dimension, at in enumerate(picture.position):
                pieces += [(str(at), "here" if dimension == moving else "plain"), ", "]
            pieces.append(":, :] of")
        shape = "×".join(map(str, picture.shape)) or "scalar"
        whole = f"Whole: {picture.of_whole}" if picture.position and len(self.sides) == 1 else ""
        caveat = next(filter(None, [side.asker.session.caveat for side in self.sides]), "")
        second: Piece = (sentence(caveat), "warning") if caveat else (whole, "faint")
        return [row(code, *pieces, f"  {shape} {picture.dtype}"), row(second)]

    def action_slice(self, by: int) -> None:
        if (picture := self._picture) and picture.position:
            position = list(self.wanted.position)
            position[self.dimension % len(position)] += by
            self._want(self.wanted._replace(position=tuple(position)))

    def action_subtract(self) -> None:
        self.shows_difference = not self.shows_difference
        self.body.redraw()

    def action_next_dimension(self) -> None:
        self.dimension += 1
        self.body.redraw()

    def action_pan(self, down: int, across: int) -> None:
        top, left = self.wanted.corner
        self._want(self.wanted._replace(corner=(top + down, left + across)))
