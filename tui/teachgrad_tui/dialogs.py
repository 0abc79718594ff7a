"""Small screens that ask for one thing, and the help screen."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList, Static

from teachgrad.debugger.text import printable
from teachgrad.debugger.views.picture import LEGEND
from teachgrad_tui.keys import KEYS


class Prompt(ModalScreen[str | None]):
    BINDINGS: ClassVar[list[BindingType]] = [("escape", "dismiss")]

    def __init__(self, question: str) -> None:
        super().__init__()
        self.question = question

    def compose(self) -> ComposeResult:
        field = Input(classes="dialog")
        field.border_title = self.question
        yield field

    def on_mount(self) -> None:
        self.set_focus(self.query_one(Input))  # at once, so that no key is lost

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value.strip() or None)


class Choices(OptionList):
    BINDINGS: ClassVar[list[BindingType]] = [("j", "cursor_down"), ("k", "cursor_up")]


class Menu(ModalScreen[int | None]):
    """Gives the position of the choice."""

    BINDINGS: ClassVar[list[BindingType]] = [("escape,q", "dismiss")]

    def __init__(self, question: str, choices: Sequence[str]) -> None:
        super().__init__()
        self.question, self.choices = question, choices

    def compose(self) -> ComposeResult:
        choices = Choices(*[Content(printable(each)) for each in self.choices], classes="dialog")
        choices.border_title = self.question
        yield choices

    def on_mount(self) -> None:
        self.set_focus(self.query_one(Choices))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(event.option_index)


class Help(ModalScreen[None]):
    HORIZONTAL_BREAKPOINTS = [(0, "-one"), (108, "-two"), (162, "-three")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        ("escape,q,question_mark", "dismiss"),
        Binding("j", "scroll(1)"),
        Binding("k", "scroll(-1)"),
    ]

    def __init__(self, panes: str) -> None:
        super().__init__()
        self.panes = panes

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="dialog") as frame:
            frame.border_title, frame.border_subtitle = "Help", "↑↓ scroll · Esc closes"
            with Vertical(id="sections"):
                for title, keys in KEYS.items():
                    lines = [((f"\n{key.shown:<10}", "$text-accent"), key.meaning) for key in keys]
                    parts = [part for line in lines for part in line]
                    yield Static(Content.assemble((title, "bold"), *parts))
                yield Static(Content.assemble(("One pane alone\n", "bold"), self.panes))
                yield Static(
                    Content.assemble(("In the graph\n", "bold"), LEGEND.replace("  ", "\n"))
                )

    def action_scroll(self, lines: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=lines, animate=False)
