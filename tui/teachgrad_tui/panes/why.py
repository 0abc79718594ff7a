"""The why pane: what this step does, and the rule that makes it come now."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from teachgrad.debugger.explain import explain
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.rules import RULES
from teachgrad.debugger.views.rows import Row, paragraph, row
from teachgrad_tui.findings import rows_of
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
            return rows_of(self.finding, width) + cited
        text, rule_id = explain(moment)
        rows, rule = paragraph(text, width), RULES.get(rule_id)
        self.heading = "Why"
        if rule is None:
            return rows
        wording = paragraph(rule.text, width, "faint")
        if len(rows) + len(wording) + 1 > self.size.height:  # the name must stay in view
            self.heading = f"Why · {rule.title}"
            return rows + wording
        gap = [row()] * (len(rows) + len(wording) + 2 <= self.size.height)
        return [*rows, *gap, row((rule.title, "heading")), *wording]
