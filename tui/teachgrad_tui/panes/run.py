"""The run pane: the loss and the gradients of every iteration. Any cell leads to its step."""

from __future__ import annotations

import bisect
from collections.abc import Sequence

from teachgrad.debugger.replay import Moment
from teachgrad.debugger.views.overview import Chart, Iteration, Overview, iterations
from teachgrad.debugger.views.rows import Row, note
from teachgrad_tui.panes.pane import Pane
from teachgrad_tui.survey import Survey


class RunPane(Pane):
    TITLE, KEY = "Run", "s"
    HINTS = "H L pass  ↑↓ layer  Enter go there  ←→ step"

    def __init__(self, survey: Survey) -> None:
        super().__init__()
        self.survey = survey
        self.overview: Overview | None = None
        self.chart = Chart([])
        self.marked = 0  # the position of an iteration
        self._is_reading = False
        self._marked_at: Moment | None = None

    def view(self, moment: Moment, width: int) -> Sequence[Row]:
        if not self._is_reading:
            self._is_reading = True
            self.survey.read(self, iterations, self._take)
        if self.overview is None:
            return note("Reading the whole run…")
        if moment != self._marked_at:
            self.marked, self._marked_at = self.overview.position_at(moment.step), moment
        self.chart = self.overview.chart(width, self.marked)
        return self.chart.rows

    def _take(self, run: list[Iteration]) -> None:
        self.overview = Overview(run)
        self.redraw()

    def action_pan(self, columns: int) -> None:
        """The chart always fits, so these keys move the mark, by one column of it."""
        if starts := sorted(set(self.chart.columns)):
            here = bisect.bisect_right(starts, self.marked) - 1
            self.marked = starts[max(0, min(here + (1 if columns > 0 else -1), len(starts) - 1))]
            self.redraw()

    def action_choose(self) -> None:
        self.choose(self.selected or 0, 0)

    def choose(self, row: int, column: int) -> None:
        if self.overview and 0 <= column - self.chart.left < len(self.chart.columns):
            self.marked = self.chart.columns[column - self.chart.left]
            self.redraw()
        super().choose(row, column)
