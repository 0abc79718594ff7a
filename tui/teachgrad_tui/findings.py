"""The list of what `teachgrad why` finds. Choosing a finding goes to its step."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import OptionList, Static

from teachgrad.debugger.text import printable
from teachgrad.debugger.views.rows import row
from teachgrad.debugger.why.rows import finding_rows
from teachgrad_tui.dialogs import Choices

if TYPE_CHECKING:
    from teachgrad.debugger.why import Finding

COLOURS = {"name": "$text-success", "heading": "bold", "faint": "$text-muted"}


class Findings(ModalScreen["Finding | None"]):
    BINDINGS: ClassVar[list[BindingType]] = [("escape,q,w", "dismiss")]

    def __init__(self, findings: Sequence[Finding]) -> None:
        super().__init__()
        self.findings = findings

    def compose(self) -> ComposeResult:
        titles = [f"{each.severity}: {each.cause.replace('`', '')}" for each in self.findings]
        with Vertical(classes="dialog") as frame:
            frame.border_title, frame.border_subtitle = "Findings", "Enter goes there · Esc closes"
            yield Choices(*[Content(printable(title)) for title in titles])
            yield VerticalScroll(Static())

    def on_mount(self) -> None:
        self.set_focus(self.query_one(Choices))

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        finding = self.findings[event.option_index]
        rows = [row((f"{finding.code}, at step {finding.step}", "heading"))]
        rows += finding_rows(finding, min(self.app.size.width, 100) - 7)
        pieces = [piece for each in rows for piece in (*each.pieces, ("\n", "plain"))]
        text = Content.assemble(*[(text, COLOURS.get(role, "")) for text, role in pieces])
        self.query_one(Static).update(text)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self.findings[event.option_index])
