"""The quiz: the debugger's panes with the future hidden, above one question at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.screen import Screen
from textual.widgets import OptionList, Static

from teachgrad.debugger.explain import Explanation, explain
from teachgrad.debugger.quiz import Choice, Question, questions
from teachgrad.debugger.replay import Moment, Replay
from teachgrad.debugger.text import printable, shorten
from teachgrad.debugger.trace import events
from teachgrad.debugger.views.rows import Row, row
from teachgrad.debugger.views.worked import is_worked_at, worked_rows
from teachgrad_tui.app import Debugger
from teachgrad_tui.dialogs import Choices
from teachgrad_tui.panes.graph import GraphPane
from teachgrad_tui.panes.pane import GoTo, LazyRows
from teachgrad_tui.panes.source import SourcePane
from teachgrad_tui.panes.timeline import TimelinePane

MARGIN = 6  # the columns that the box around a question takes
ASKING = "1-4 or ↑↓ Enter answer  ←→ look back  q quit"
ANSWERED = "Enter go on  ←→ look back  q quit"
FINISHED = "r again  ←→ step through the run  Esc leave  q quit"


def _prose(text: str, style: str = "") -> Content:
    """What stands in backticks is set as code. Nothing is read as markup."""
    parts = enumerate(printable(text).split("`"))
    return Content.assemble(*((part, "$text-primary" if at % 2 else style) for at, part in parts))


# The digits give answers here, so no pane shows one as its key.
class QuizSource(SourcePane):
    KEY = ""


class QuizGraph(GraphPane):
    KEY = ""


class PastPane(TimelinePane):
    """The timeline, up to the last step that may be seen."""

    KEY = ""
    horizon: int | None = None

    def view(self, moment: Moment, width: int) -> Sequence[Row]:
        rows = super().view(moment, width)
        if self.horizon is None:
            return rows
        shown = min(len(rows), self.current_row() + 1 + self.horizon - moment.step)
        return LazyRows(shown + 1, lambda at: rows[at] if at < shown else row((" ?", "changed")))


class Quiz(Screen[None]):
    AUTO_FOCUS = "#choices"
    HORIZONTAL_BREAKPOINTS = [(0, "-two-panes"), (110, "-three-panes")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(str(at + 1), f"answer({at})") for at in range(4)),
        Binding("enter,space", "go_on"),
        Binding("left,h", "look(-1)", priority=True),
        Binding("right,l", "look(1)", priority=True),
        Binding("g", "swap"),
        Binding("r", "again"),
        Binding("escape", "leave"),
        Binding("d", "app.toggle_dark"),
        Binding("q", "app.quit"),
    ]

    def __init__(self, replay: Replay, limit: int) -> None:
        super().__init__()
        self.replay, self.questions = replay, questions(replay, limit)
        self.answers: list[Choice] = []
        self.at = 0  # the question on the screen; after the last, their number
        self.step = 1
        self.timeline = PastPane()
        self.panes = [QuizSource(), QuizGraph(), self.timeline]
        self.choices, self.words = Choices(id="choices"), Static(id="words")
        self.box = VerticalScroll(self.words, self.choices, id="question")
        self.header_line, self.status_line = Static(id="header"), Static(id="status")

    def compose(self) -> ComposeResult:
        for pane in self.panes:
            pane.can_focus = False
        yield self.header_line
        yield Horizontal(*self.panes, id="past")
        yield self.box
        yield self.status_line

    def on_mount(self) -> None:
        self._show()

    def on_resize(self) -> None:
        self._draw_bars()

    @property
    def question(self) -> Question | None:
        return self.questions[self.at] if self.at < len(self.questions) else None

    @property
    def is_asking(self) -> bool:
        return self.question is not None and len(self.answers) == self.at

    @property
    def missed(self) -> list[Question]:
        pairs = zip(self.questions, self.answers, strict=False)
        return [question for question, answer in pairs if answer != question.right]

    @property
    def score(self) -> str:
        return f"{len(self.answers) - len(self.missed)} of {len(self.answers)} right"

    # Drawing

    def _show(self) -> None:
        question = self.question
        self.choices.display = self.is_asking
        self.box.can_focus = not self.is_asking
        if question is None:
            self.timeline.horizon = None
            self.words.update(self._summary())
        elif self.is_asking:
            self.timeline.horizon = self.step = question.step - 1
            self.words.update(_prose(question.prompt, "bold"))
            numbered = enumerate(question.choices, 1)
            self.choices.set_options([_prose(f"{at}  {each.text}") for at, each in numbered])
            self.choices.highlighted = 0
        else:
            self.timeline.horizon = self.step = question.step
            self.words.update(self._verdict(question, self.answers[-1]))
        self.box.border_title = f"Question {self.at + 1}" if question else "Your score"
        self.box.scroll_home()
        self.set_focus(self.choices if self.is_asking else self.box)
        self._draw_panes()

    def _draw_panes(self) -> None:
        moment = self.replay.at(self.step)
        self.step = moment.step
        for pane in self.panes:
            pane.show(moment)
        self._draw_bars()

    def _draw_bars(self) -> None:
        title = shorten(printable(self.replay.header.title or self.replay.file.name), 30)
        total = len(self.questions)
        progress = f" · question {min(self.at + 1, total)} of {total} · {self.score}"
        self.header_line.update(Content.assemble((title, "bold"), progress))
        hints = ASKING if self.is_asking else ANSWERED if self.question else FINISHED
        self.status_line.update(hints + "  g graph or source" * (self.size.width < 110))

    def _verdict(self, question: Question, answer: Choice) -> Content:
        moment = self.replay.at(question.step)
        if answer == question.right:
            lines = [Content.assemble(("✓ Right. ", "bold $text-success"), _prose(answer.text))]
        else:
            said = _prose(f"{answer.text}. {answer.why_not}")
            lines = [
                Content.assemble(("✗ You said: ", "bold $text-error"), said),
                Content.assemble(("The run: ", "bold"), _prose(question.right.text)),
            ]
        if not question.topic:
            lines.append(_prose(explain(moment).text))
        if is_worked_at(moment) and not isinstance(moment.event, events.Skipped):
            rows = worked_rows(moment, self.size.width - MARGIN, grids=False)
            lines += [Content(each.text) for each in rows]
        rule, wording = self._rule_behind(question)
        if rule:
            lines.append(Content.assemble((f"Rule: {rule}. ", "bold"), _prose(wording, "dim")))
        return Content("\n").join(lines)

    def _rule_behind(self, question: Question) -> tuple[str, str]:
        """Its id, and the sentence of it that applies. Both are empty if no rule decided."""
        why = Explanation("", question.rule)
        if not question.rule:
            why = explain(self.replay.at(question.step))
        return (why.rule, why.wording) if why.wording else ("", "")

    def _summary(self) -> Content:
        rules = {rule: wording for rule, wording in map(self._rule_behind, self.missed) if rule}
        advice = " Rules to look at again:" if rules else ""
        lines = [Content.assemble((f"{rule}: ", "bold"), _prose(rules[rule])) for rule in rules]
        return Content("\n").join([Content.assemble((f"{self.score}.", "bold"), advice), *lines])

    # Actions

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.action_answer(event.option_index)

    def action_answer(self, choice: int) -> None:
        if self.question and self.is_asking and choice < len(self.question.choices):
            self.answers.append(self.question.choices[choice])
            if isinstance(self.app, QuizApp):
                self.app.score = f"{printable(self.replay.header.title)}: {self.score}"
            self._show()

    def action_go_on(self) -> None:
        if self.question and not self.is_asking:
            self.at += 1
            self._show()

    def action_look(self, direction: int) -> None:
        self._look_at(self.step + direction)

    def on_go_to(self, message: GoTo) -> None:
        self._look_at(message.step)

    def _look_at(self, step: int) -> None:
        if self.timeline.horizon is None or step <= self.timeline.horizon:
            self.step = step
            self._draw_panes()

    def action_swap(self) -> None:
        self.toggle_class("-graph")
        self.call_after_refresh(self._draw_panes)

    def action_again(self) -> None:
        if self.question is None:
            self.answers, self.at = [], 0
            self._show()

    def action_leave(self) -> None:
        """Back to the gallery, if the quiz was chosen there."""
        if len(self.app.screen_stack) > 2:
            self.app.pop_screen()
        elif self.question is None:
            self.app.exit()


class QuizApp(Debugger):
    CSS_PATH = ["app.tcss", "quiz.tcss"]  # type: ignore[assignment]  # noqa: RUF012
    COMMAND = "quiz"

    def __init__(self, load: Callable[[str], Replay], replay: Replay | None, limit: int) -> None:
        super().__init__(load, replay)
        self.limit = limit
        self.score = ""  # of the latest quiz, to be printed when the app has closed

    def screen_for(self, replay: Replay) -> Screen[None]:
        return Quiz(replay, self.limit)
