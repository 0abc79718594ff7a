"""A branch, or a run after an edit, beside the original."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import OptionList, Static

from teachgrad.debugger.live import messages
from teachgrad.debugger.live.changes import Changes
from teachgrad.debugger.text import listed, printable
from teachgrad.debugger.views.rows import Row, row
from teachgrad_tui.dialogs import Choices, Prompt
from teachgrad_tui.keys import bound
from teachgrad_tui.live.rows import Rows, wrapped
from teachgrad_tui.live.viewer import Side, Viewer

HINTS = "↑↓ choose  Enter opens  PgUp PgDn scroll  Esc closes"
MAX_NAMED = 6


@dataclass
class Compared:
    title: str
    changes: Changes
    step_through: Callable[[], object]  # opens the second run at the first difference
    ends: list[Side] = field(default_factory=list)  # the last steps, if both runs can be asked
    tensors: dict[str, str] | None = None  # those that differ there, with the second run's value


class Comparison(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        bound("escape,q", "dismiss"),
        bound("enter", "take"),
        bound("pagedown", "page(1)"),
        bound("pageup", "page(-1)"),
    ]

    def __init__(self, compared: Compared) -> None:
        super().__init__()
        self.compared = compared
        self.body, self.choices = Rows(self._rows, "changes"), Choices()
        self.footer = Static(HINTS, id="status")
        self._actions: list[Callable[[], object]] = []
        self._top = 0

    def compose(self) -> ComposeResult:
        yield self.body
        yield self.choices
        yield self.footer

    def on_mount(self) -> None:
        self.set_focus(self.choices)
        self._offer()
        if self.compared.ends and self.compared.tensors is None:
            self.run_worker(self._compare_ends())

    def show_status(self, status: str) -> None:
        self.footer.update(Content(printable(status) or HINTS), layout=False)

    def _rows(self, width: int, height: int) -> list[Row]:
        changes = self.compared.changes
        rows = [*wrapped(self.compared.title, "heading", width), row()]
        summary, *gradients = changes.gradient_lines()
        rows += wrapped(summary, "heading", width)
        rows += [part for line in gradients for part in wrapped(line, "changed", width)]
        if (tensors := self.compared.tensors) is not None:
            names = listed(tensors, MAX_NAMED) or "no tensor with a name"
            rows += wrapped(f"Different at the end: {names}.", "heading", width)
        for line in ["", *changes.report]:
            rows += wrapped(line, "heading" if line.startswith("The first") else "plain", width)
        self._top = max(0, min(self._top, len(rows) - height))
        rows = rows[self._top :]
        if len(rows) > height:
            rows[height - 1 :] = [row(("↓ PgDn shows more", "faint"))]
        return rows

    def action_page(self, direction: int) -> None:
        self._top += direction * max(1, self.body.size.height - 2)
        self.body.redraw()

    async def _compare_ends(self) -> None:
        """A trace holds no variables, so what a script computes outside the graph is asked for."""
        request = messages.ListTensors(with_numbers=True)
        before, after = [await side.asker.ask(side.step, request) for side in self.compared.ends]
        for answer in (before, after):
            if isinstance(answer, messages.Answer):
                self.show_status(answer.error)
                return
        differing = [code for code in after if before.get(code) != after[code]]
        self.compared.tensors = {code: after[code].text for code in differing}
        self._offer()
        self.body.redraw()

    def _offer(self) -> None:
        compared = self.compared
        options: dict[str, Callable[[], object]] = {
            "Step through B, from the first difference": self._step_through
        }
        for code, text in (compared.tensors or {}).items():
            options[f"View {code} in both. In B it is {text}"] = partial(self._view, code)
        if compared.tensors is not None:
            options["View any expression at the end of both…"] = self._ask_what_to_view
        self._actions = list(options.values())
        self.choices.clear_options()
        self.choices.add_options([Content(printable(title)) for title in options])
        self.choices.highlighted = 0

    def _ask_what_to_view(self) -> None:
        self.app.push_screen(Prompt("An expression to view at the end of both runs"), self._view)

    def _view(self, code: str | None) -> None:
        if code:
            self.app.push_screen(Viewer(code, self.compared.ends))

    def _step_through(self) -> None:
        self.dismiss()
        self.compared.step_through()

    def action_take(self) -> None:
        self._actions[self.choices.highlighted or 0]()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._actions[event.option_index]()
