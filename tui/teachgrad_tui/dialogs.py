"""Small screens that ask for one thing, and the help screen."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList, Static

from teachgrad.debugger.text import printable
from teachgrad_tui.keys import KEYS, PANES, bound
from teachgrad_tui.signs import SIGNS


class Prompt(ModalScreen[str | None]):
    BINDINGS: ClassVar[list[BindingType]] = [bound("escape", "dismiss"), bound("enter", "submit")]

    def __init__(self, question: str) -> None:
        super().__init__()
        self.question = question

    def compose(self) -> ComposeResult:
        field = Input(classes="dialog")
        field.border_title = self.question
        yield field

    def on_mount(self) -> None:
        self.set_focus(self.query_one(Input))  # at once, so that no key is lost

    async def action_submit(self) -> None:
        field, caught_up = self.query_one(Input), asyncio.Event()
        field.call_later(caught_up.set)  # behind the letters that it has yet to take in
        await caught_up.wait()
        self.dismiss(field.value.strip() or None)


class Choices(OptionList):
    BINDINGS: ClassVar[list[BindingType]] = [
        bound("down,j", "cursor_down"),
        bound("up,k", "cursor_up"),
    ]


class Menu(ModalScreen[int | None]):
    """A list to choose from. It returns the position of the choice."""

    BINDINGS: ClassVar[list[BindingType]] = [bound("escape,q", "dismiss"), bound("enter", "take")]

    def __init__(self, question: str, choices: Sequence[str]) -> None:
        super().__init__()
        self.question, self.choices = question, choices

    def compose(self) -> ComposeResult:
        choices = Choices(*[Content(printable(each)) for each in self.choices], classes="dialog")
        choices.border_title = self.question
        yield choices

    def on_mount(self) -> None:
        self.set_focus(self.query_one(Choices))

    def action_take(self) -> None:
        self.dismiss(self.query_one(Choices).highlighted)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(event.option_index)


class Help(ModalScreen[None]):
    HORIZONTAL_BREAKPOINTS = [(0, "-one"), (108, "-two"), (162, "-three")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        ("escape,q,question_mark", "dismiss"),
        Binding("j", "scroll(1)"),
        Binding("k", "scroll(-1)"),
    ]

    def compose(self) -> ComposeResult:
        keys = {title: {key.shown: key.meaning for key in each} for title, each in KEYS.items()}
        with VerticalScroll(classes="dialog") as frame:
            frame.border_title, frame.border_subtitle = "Help", "↑↓ scroll · Esc closes"
            with Vertical(id="sections"):
                for title, entries in (keys | {"One pane alone": PANES} | SIGNS).items():
                    text = Content.styled(title, "bold")
                    for sign, meaning in entries.items():
                        accented = (f"\n{sign:<11}", "$text-accent")
                        text += Content.assemble(accented, meaning)
                    yield Static(text)

    def action_scroll(self, lines: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=lines, animate=False)
