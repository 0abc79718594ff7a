"""The why pane: what this step does, and the rule that makes it come now."""

from __future__ import annotations

from collections.abc import Sequence

from teachgrad.debugger.explain import explain
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.rows import Row, paragraph, row
from teachgrad.debugger.rules import RULES
from teachgrad_tui.panes.pane import Pane


class WhyPane(Pane):
    TITLE, KEY = "Why", "6"

    def view(self, moment: Moment, width: int) -> Sequence[Row]:
        text, rule_id = explain(moment)
        rows, rule = paragraph(text, width), RULES.get(rule_id)
        self.heading = "Why"
        if rule is None:
            return rows
        title = f"Rule: {rule.id}" + (" (a surprise)" if rule.surprise else "")
        wording = paragraph(rule.text, width, "faint")
        if len(rows) + len(wording) + 1 > self.size.height:  # the name must stay in view
            self.heading = f"Why · {title}"
            return rows + wording
        gap = [row()] * (len(rows) + len(wording) + 2 <= self.size.height)
        return [*rows, *gap, row((title, "heading")), *wording]
