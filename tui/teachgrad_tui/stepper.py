"""The main screen: the panes around one cursor."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container
from textual.content import Content
from textual.message import Message
from textual.widgets import Static

from teachgrad.debugger.replay import Replay
from teachgrad.debugger.text import printable, sentence, shorten
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.reader import TraceError
from teachgrad.debugger.views.gradients import latest_pass
from teachgrad.debugger.views.navigation import Breakpoint
from teachgrad_tui import keys
from teachgrad_tui.asking import AskingCursor
from teachgrad_tui.cursor import Cancelled
from teachgrad_tui.dialogs import Help
from teachgrad_tui.findings import Findings
from teachgrad_tui.panes import lists
from teachgrad_tui.panes.graph import GraphPane
from teachgrad_tui.panes.pane import GoTo, Pane
from teachgrad_tui.panes.source import LineChosen, SourcePane
from teachgrad_tui.panes.timeline import TimelinePane
from teachgrad_tui.panes.why import WhyPane

if TYPE_CHECKING:
    from teachgrad.debugger.why import Finding

PANE_KEYS = "1234567890t"


class Rerun(Message):
    pass


class Edit(Message):
    def __init__(self, path: str, line: int) -> None:
        super().__init__()
        self.path, self.line = path, line


class Stepper(AskingCursor):
    AUTO_FOCUS = "#timeline"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-medium"), (170, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (30, "-middling"), (48, "-tall")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        *keys.bindings(),
        *(keys.bound(key, f"zoom({key!r})") for key in PANE_KEYS),
    ]

    def __init__(self, replay: Replay, step: int = 1) -> None:
        super().__init__(replay, step)
        self.source, self.timeline, self.why = SourcePane(), TimelinePane(), WhyPane()
        self.panes: list[Pane] = [
            self.source,
            GraphPane(),
            self.timeline,
            lists.OrderPane(),
            lists.ValuesPane(),
            self.why,
            lists.HooksPane(replay),
            lists.SchedulerPane(),
            lists.GradientsPane(),
            lists.MemoryPane(),
            lists.OutputPane(replay),
        ]
        self.header_line, self.status_line = Static(id="header"), Static(id="status")
        self.zoomed: Pane | None = None
        self._drawn = False
        self._said: str | None = None
        self._found: list[Finding] | None = None

    def compose(self) -> ComposeResult:
        yield self.header_line
        yield Container(*self.panes, id="panes")
        yield self.status_line

    def on_mount(self) -> None:
        self.say("")
        if len(self.replay.file.extents) == 1 and self._has_crashed():
            self._open_crash(self._findings(lambda: False))
        self._draw()
        self.call_after_refresh(self.replay.file.index_the_rest)
        self._counting = self.set_interval(0.1, self._count_steps)

    def on_resize(self) -> None:
        self._draw_header()

    def _count_steps(self) -> None:
        """The header's total grows as the index is built."""
        if self.replay.is_indexed:
            self._counting.stop()
            try:
                if warning := self.replay.warning():
                    self.say(warning)
                elif self._has_crashed():
                    self.in_background("Looking into the error", self._findings, self._open_crash)
            except TraceError as error:
                self.say(str(error))
        self._draw_header()

    # Findings

    def _findings(self, cancelled: Cancelled) -> list[Finding]:
        from teachgrad.debugger.why import all_findings  # most runs need not wait for this

        if self._found is not None:
            return self._found
        found = all_findings(self.replay, cancelled)
        if not cancelled():  # else the list is empty only because the search was cut short
            self._found = found
        return found

    def _has_crashed(self) -> bool:
        """And the cursor has not left the first step yet."""
        if self.moment.step > 1 or self.history or not self.replay.is_indexed:
            return False
        last_segment = len(self.replay.file.extents) - 1
        ends = self.replay.file.events_with(last_segment, b'"exit"')
        return any(getattr(each, "error", "") not in ("", "KeyboardInterrupt") for each in ends)

    def _open_crash(self, findings: list[Finding]) -> None:
        self._open_finding(next((each for each in findings if each.is_fatal), None), sys.maxsize)
        self.say("The run ended in an error. Home goes to its start, and w lists the findings.")

    def _open_finding(self, finding: Finding | None, otherwise: int = 0) -> None:
        self.why.finding = finding or self.why.finding
        if step := finding.step if finding else otherwise:
            self.go(step, jump=True)

    def action_findings(self) -> None:
        def offer(findings: list[Finding]) -> None:
            from teachgrad.debugger.why import blind_spot

            verdict = "" if findings else "There are no findings."
            self.say(f"{verdict} {sentence(blind_spot(self.replay))}".strip())
            if findings:
                self.app.push_screen(Findings(findings), self._open_finding)

        self.in_background("Looking for findings", self._findings, offer)

    # Drawing

    def moved(self) -> None:
        """Keys that are already waiting are handled first, so holding one down never lags."""
        if self._drawn:
            self._drawn = False
            self.call_later(self._draw)

    def _draw(self) -> None:
        self._drawn = True
        self.source.breakpoints, self.timeline.only = self.breakpoints, self.only
        self._draw_header()
        for pane in self.panes:
            pane.show(self.moment)

    def _draw_header(self) -> None:
        replay, moment = self.replay, self.moment
        more = "" if replay.is_indexed else "+"
        steps, passes = replay.totals()
        parts = [replay.header.label]
        history, before = latest_pass(moment), replay.file.extents[moment.segment.index].passes
        if number := history.opening.number if history else before:
            when = "pass" if moment.running_pass else "after pass"
            parts.append(f"{when} {number} of {max(passes, number)}{more}")
        parts.append(f"step {moment.step} of {max(steps, moment.segment.last)}{more}")
        parts += ["playing"] * self.is_playing
        last = moment.segment.steps[-1]
        failure = f" · ends in {last.error}" if isinstance(last, events.Exit) and last.error else ""
        rest = printable("".join(f" · {shorten(part, 40)}" for part in parts if part))
        room = max(8, (self.size.width or 80) - len(rest) - len(failure) - 2)
        title = shorten(printable(replay.header.title or replay.file.name), room)
        text = Content.assemble((title, "bold"), rest, (printable(failure), "$text-error"))
        self.header_line.update(text, layout=False)

    def say(self, message: str) -> None:
        if message == self._said:
            return
        self._said = message
        self.status_line.set_class(bool(message), "-message")
        self.status_line.update(Content(printable(message) or keys.HINTS), layout=False)

    # What the panes ask for

    def on_go_to(self, message: GoTo) -> None:
        self.go(message.step, jump=True)

    def on_line_chosen(self, message: LineChosen) -> None:
        self.seek_anywhere(
            message.line.search()._replace(title=f"step on line {message.line.line}")
        )

    def chosen_line(self) -> Breakpoint | None:
        if self.source.selected is not None or (place := self.moment.place) is None:
            return self.source.line()
        return Breakpoint("line", self.replay.syntax.path(place[0]), place[1])

    # Actions

    def action_zoom(self, key: str = "") -> None:
        named = next((pane for pane in self.panes if key == pane.KEY), None)
        wanted = named or self.zoomed or self.focused
        self._zoom(wanted if isinstance(wanted, Pane) and wanted is not self.zoomed else None)

    def _zoom(self, pane: Pane | None) -> None:
        self.zoomed = pane
        self.set_class(pane is not None, "-zoomed")
        for each in self.panes:
            each.set_class(each is pane, "-alone")
        self.set_focus(pane or self.timeline)
        self.call_after_refresh(self._draw)

    def action_leave(self) -> None:
        """Undo the nearest thing; from the plain screen, go back to the gallery if there is one."""
        if any(worker.group == "search" and worker.is_running for worker in self.workers):
            self.go(self.moment.step)
        elif self._said:
            self.say("")
        elif self.zoomed or self.focused is not self.timeline:
            self._zoom(None)
        elif self.only:
            self.only = None
            self.moved()
        elif len(self.app.screen_stack) > 2:
            self.app.pop_screen()

    def action_help(self) -> None:
        self.app.push_screen(Help("\n".join(f"{pane.KEY}  {pane.TITLE}" for pane in self.panes)))

    def action_edit(self) -> None:
        if line := self.chosen_line():
            self.post_message(Edit(line.name, line.line))
        else:
            self.say("This step has no line of yours.")

    def action_rerun(self) -> None:
        self.post_message(Rerun())
