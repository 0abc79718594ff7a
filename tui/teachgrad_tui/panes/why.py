"""The why pane: what this step does, the chain rule at work, and the rule that decided it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from teachgrad.debugger.replay import Moment
from teachgrad.debugger.views.rows import Row, row
from teachgrad.debugger.views.why import why
from teachgrad.debugger.why.rows import finding_rows
from teachgrad_tui.panes.pane import Pane

if TYPE_CHECKING:
    from teachgrad.debugger.why import Finding


class WhyPane(Pane):
    TITLE, KEY = "Why", "6"
    finding: Finding | None = None  # it takes the place of the explanation at its step

    def view(self, moment: Moment, width: int) -> Sequence[Row]:
        if self.finding and self.finding.step == moment.step:
            self.heading = f"Why · {self.finding.severity}: {self.finding.code}"
            cited = [row((f"Rule: {self.finding.rule}", "heading"))] * bool(self.finding.rule)
            return finding_rows(self.finding, width) + cited
        self.heading, rows = why(moment, width, self.size.height)
        return rows
