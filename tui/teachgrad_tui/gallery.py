"""The screen that opens when there is no SOURCE: a list of examples."""

from __future__ import annotations

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.message import Message
from textual.screen import Screen
from textual.widgets import OptionList, Static

from teachgrad.debugger.gallery import examples
from teachgrad_tui.dialogs import Choices, Help


class Chosen(Message):
    def __init__(self, source: str) -> None:
        super().__init__()
        self.source = source


class Gallery(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        ("q", "app.quit"),
        ("d", "app.toggle_dark"),
        ("question_mark", "help"),
    ]

    def __init__(self, command: str) -> None:
        super().__init__()
        self.command = command
        self.examples = examples()

    def compose(self) -> ComposeResult:
        title = Content.assemble(("teachgrad", "bold"), " · choose an example to step through")
        yield Static(title, id="header")
        with Horizontal():
            choices = Choices(*[Content(each.about()[0]) for each in self.examples], id="examples")
            choices.border_title = "Examples"
            yield choices
            with Vertical(id="preview"):
                yield Static(id="about")
                yield VerticalScroll(Static(id="code"), can_focus=False)
        hints = "↑↓ choose  Enter open  ? help  q quit"
        yield Static(f"{hints}  Yours: teachgrad {self.command} SCRIPT", id="status")

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        from textual.highlight import highlight  # slow to import, and only this screen needs it

        example = self.examples[event.option_index]
        code = example.path.read_text("utf-8").split('"""', 2)[-1].strip()
        self.query_one("#preview").border_title = example.name
        self.query_one("#about", Static).update(Content(example.about()[1]))
        self.query_one("#code", Static).update(highlight(code, language="python"))

    def action_help(self) -> None:
        self.app.push_screen(Help())

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.post_message(Chosen(str(self.examples[event.option_index].path)))
