"""The graph pane. It follows the step; a box can be chosen, and a module opened or folded."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from textual.binding import BindingType

from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.origins import turn_of
from teachgrad.debugger.text import count
from teachgrad.debugger.views.graph import Fold, structure_of
from teachgrad.debugger.views.picture import Drawing, Drawn, draw
from teachgrad.debugger.views.rows import Row, note
from teachgrad_tui.keys import bound
from teachgrad_tui.panes.pane import GoTo, Pane


class GraphPane(Pane):
    TITLE, KEY = "Graph", "2"
    HINTS = "↑↓ box  Enter go there or open  - fold  H L scroll  ←→ step"
    BINDINGS: ClassVar[list[BindingType]] = [
        bound("minus", "fold"),
        bound("equals_sign", "refold"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.opened: dict[tuple[int, int], bool] = {}
        self.drawing = Drawing([], 0, [], None, 0)
        self.picked: int | None = None  # one of the boxes

    def show(self, moment: Moment) -> None:
        if moment != self.moment:
            self.picked = None
        super().show(moment)

    def view(self, moment: Moment, width: int) -> Sequence[Row]:
        drawing = self.drawing = draw(moment, self.opened, self.picked, width)
        further = f" · {count(drawing.left_out, 'node')} further off" if drawing.left_out else ""
        self.heading = f"Graph{further}"
        return drawing.rows or note("No operation has left a node yet.")

    def widest(self) -> int:
        return self.drawing.width

    def follow(self) -> None:
        box = self._picked_box()
        if rect := box.rect if box else self.drawing.focus:
            width, height = self.size
            self.top = rect.y - (height - rect.height) // 2
            self.left = rect.x - max(0, (width - rect.width) // 2)

    def _picked_box(self) -> Drawn | None:
        boxes = self.drawing.boxes
        return boxes[self.picked] if self.picked is not None and self.picked < len(boxes) else None

    def action_select(self, direction: int) -> None:
        boxes = self.drawing.boxes
        if boxes:
            focused = next(
                (at for at, box in enumerate(boxes) if box.rect == self.drawing.focus), 0
            )
            start = focused if self.picked is None else self.picked
            self.picked = max(0, min(start + direction, len(boxes) - 1))
            self.redraw()

    def action_choose(self) -> None:
        if box := self._picked_box():
            self._enter(box)

    def choose(self, row: int, column: int) -> None:
        for box in self.drawing.boxes:
            x, y, width, height = box.rect
            if x <= column < x + width and y <= row < y + height:
                self._enter(box)

    def _enter(self, box: Drawn) -> None:
        """Open a fold. For a node, go to its turn in this pass, or else to where it was made."""
        if isinstance(box.unit, Fold):
            self._set_open(box.unit, True, box.members[-1].event.id)
        elif self.moment and (step := turn_of(self.moment, box.members[0])):
            self.post_message(GoTo(step))

    def action_fold(self) -> None:
        """Fold the call around the chosen box."""
        box = self._picked_box()
        box = box or next((b for b in self.drawing.boxes if b.rect == self.drawing.focus), None)
        if box is None or self.moment is None:
            return
        node = box.members[-1].event.id
        folds = structure_of(self.moment.segment).folds.get(node, ())
        around = folds[: folds.index(box.unit)] if box.unit in folds else folds
        if around:
            self._set_open(around[-1], False, node)

    def action_refold(self) -> None:
        self.opened.clear()
        self.picked = None
        self.redraw()

    def _set_open(self, fold: Fold, is_open: bool, node: int) -> None:
        """The box that now holds `node` stays chosen."""
        self.opened[fold.module, fold.in_pass] = is_open
        self.redraw()
        holds = ([each.event.id for each in box.members] for box in self.drawing.boxes)
        self.picked = next((at for at, ids in enumerate(holds) if node in ids), None)
        self.redraw()
