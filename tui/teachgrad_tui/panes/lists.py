"""The panes that only show one view's rows."""

from __future__ import annotations

from collections.abc import Sequence

from teachgrad.debugger.replay import Moment, Replay
from teachgrad.debugger.views.gradients import gradients, latest_pass
from teachgrad.debugger.views.hooks import hooks
from teachgrad.debugger.views.memory import memory
from teachgrad.debugger.views.navigation import hooks_that_fired
from teachgrad.debugger.views.order import ladder
from teachgrad.debugger.views.output import output
from teachgrad.debugger.views.rows import Row
from teachgrad.debugger.views.scheduler import scheduler
from teachgrad.debugger.views.values import values
from teachgrad_tui.panes.pane import Pane
from teachgrad_tui.survey import Survey


class OrderPane(Pane):
    TITLE, KEY = "Order", "4"

    def view(self, moment: Moment, width: int) -> Sequence[Row]:
        self.heading, rows = ladder(moment)
        if len(rows) > self.size.height:  # the empty rungs give way
            return [each for each in rows if each.pieces[-1][1] != "faint" or each.target] or rows
        return rows


class ValuesPane(Pane):
    TITLE, KEY = "Values", "5"

    def view(self, moment: Moment, width: int) -> Sequence[Row]:
        rows = values(moment, width)
        if self.size.height < min(len(rows), 7):  # better all of them, than the start of the first
            rows = values(moment, width, briefly=True)
        if moment.running_pass and not self.screen.query_one(SchedulerPane).display:
            queue = [each for each in scheduler(moment) if each.target and not each.current]
            rows += queue if len(rows) + len(queue) <= self.size.height else []
        return rows


class HooksPane(Pane):
    TITLE, KEY = "Hooks", "7"

    def __init__(self, survey: Survey) -> None:
        super().__init__()
        self.survey = survey
        self.ever_fired: set[int] | None = None
        self._asked = False

    def view(self, moment: Moment, width: int) -> Sequence[Row]:
        if self.survey.is_quick:
            return hooks(moment, ())  # this segment is the whole run
        if not self._asked and any(not hook.firings for hook in moment.segment.hooks.values()):
            self._asked = True
            self.survey.read(self, hooks_that_fired, self._take)
        return hooks(moment, self.ever_fired)

    def _take(self, ever_fired: set[int]) -> None:
        self.ever_fired = ever_fired
        self.redraw()


class SchedulerPane(Pane):
    TITLE, KEY = "Scheduler", "8"

    def view(self, moment: Moment, width: int) -> Sequence[Row]:
        return scheduler(moment)


class GradientsPane(Pane):
    TITLE, KEY = "Gradients", "9"

    def view(self, moment: Moment, width: int) -> Sequence[Row]:
        history = latest_pass(moment)
        self.heading = (
            f"Gradients · norms in pass {history.opening.number}" if history else "Gradients"
        )
        return gradients(moment, width)


class MemoryPane(Pane):
    TITLE, KEY = "Memory", "0"

    def view(self, moment: Moment, width: int) -> Sequence[Row]:
        return memory(moment, width)


class OutputPane(Pane):
    TITLE, KEY = "Output", "t"

    def __init__(self, replay: Replay) -> None:
        super().__init__()
        self.replay = replay

    def view(self, moment: Moment, width: int) -> Sequence[Row]:
        return output(self.replay, moment)

    def current_row(self) -> int:
        return len(self.rows) - 1
