"""The main screen: the panes around one cursor."""

from __future__ import annotations

import gc
import sys
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container
from textual.content import Content
from textual.geometry import Region
from textual.message import Message
from textual.timer import Timer
from textual.widgets import Static

from teachgrad._frames import cell_name
from teachgrad.debugger.replay import Replay
from teachgrad.debugger.text import printable, sentence
from teachgrad.debugger.trace.reader import TraceError
from teachgrad.debugger.views.navigation import Breakpoint
from teachgrad.debugger.why import Finding, all_findings, blind_spot
from teachgrad_tui import keys
from teachgrad_tui.arrangement import arrange, needs_at
from teachgrad_tui.asking import AskingCursor
from teachgrad_tui.cursor import Cancelled
from teachgrad_tui.dialogs import Help
from teachgrad_tui.findings import Findings
from teachgrad_tui.header import header
from teachgrad_tui.panes import lists
from teachgrad_tui.panes.graph import GraphPane
from teachgrad_tui.panes.pane import GoTo, Pane
from teachgrad_tui.panes.run import RunPane
from teachgrad_tui.panes.source import LineChosen, SourcePane
from teachgrad_tui.panes.timeline import TimelinePane
from teachgrad_tui.panes.why import WhyPane
from teachgrad_tui.survey import QUIET_SECONDS, Survey

SECONDS_IN_A_DIALOG = 3  # for which the reading of the whole run holds off


class Rerun(Message):
    pass


class Edit(Message):
    def __init__(self, path: str, line: int) -> None:
        super().__init__()
        self.path, self.line = path, line


class Stepper(AskingCursor):
    AUTO_FOCUS = "#timeline"
    BINDINGS: ClassVar[list[BindingType]] = [
        *keys.bindings(),
        *(keys.bound(key, f"zoom({key!r})") for key in keys.PANES),
    ]

    def __init__(self, replay: Replay, step: int = 1) -> None:
        super().__init__(replay, step)
        self.survey = Survey(replay)
        self.source, self.timeline, self.why = SourcePane(), TimelinePane(), WhyPane()
        self.graph = GraphPane()
        self.panes: list[Pane] = [
            self.source,
            self.graph,
            self.timeline,
            lists.OrderPane(),
            lists.ValuesPane(),
            self.why,
            lists.HooksPane(self.survey),
            lists.SchedulerPane(),
            lists.GradientsPane(),
            lists.MemoryPane(),
            lists.OutputPane(replay),
            RunPane(self.survey),
        ]
        self.header_line, self.status_line = Static(id="header"), Static(id="status")
        self.zoomed: Pane | None = None
        self.reserved = 0  # rows below the panes that a subclass uses
        self._drawn = False
        self._said = self._footer = ""
        self._regions: dict[str, Region] = {}
        self._collector: Timer | None = None  # while it runs, garbage is not collected
        self._found: list[Finding] | None = None

    def compose(self) -> ComposeResult:
        yield self.header_line
        yield Container(*self.panes, id="panes")
        yield self.status_line

    def on_mount(self) -> None:
        self.say("")
        if self.survey.is_quick:
            self._look_for_findings()
            if self._has_crashed():
                self._open_crash(self._found or [])
        else:
            self.survey.pause()
            self.call_after_refresh(self._look_for_findings)
        self._draw()
        self.call_after_refresh(self.replay.file.index_the_rest)
        self._counting = self.set_interval(0.1, self._count_steps)

    def on_resize(self) -> None:
        self._draw()

    def on_screen_suspend(self) -> None:
        self.survey.pause(SECONDS_IN_A_DIALOG)

    def on_descendant_focus(self) -> None:
        self._draw_footer()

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

    def _look_for_findings(self) -> None:
        def announce(found: list[Finding]) -> None:
            self._found = found if self._found is None else self._found
            self._draw_header()

        def search(replay: Replay, cancelled: Cancelled) -> list[Finding]:
            return all_findings(replay, lambda: cancelled() or self._found is not None)

        self.survey.read(self, search, announce)

    def _findings(self, cancelled: Cancelled) -> list[Finding]:
        """The findings, searched for without pausing, since the user is waiting for them."""

        def keep_the_survey_quiet() -> bool:
            self.survey.pause()
            return cancelled()

        if self._found is not None:
            return self._found
        found = all_findings(self.replay, keep_the_survey_quiet)
        if not cancelled():  # else the list is empty only because the search was cut short
            self._found = found
        return found

    def _has_crashed(self) -> bool:
        """Whether the run ended in an error, and the cursor has not left the first step yet."""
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
            verdict = "" if findings else "There are no findings."
            self.say(f"{verdict} {sentence(blind_spot(self.replay))}".strip())
            if findings:
                self.app.push_screen(Findings(findings), self._open_finding)

        self.in_background("Looking for findings", self._findings, offer)

    # Drawing

    def moved(self) -> None:
        """Keys that are already waiting are handled first, so holding one down never lags."""
        self.survey.pause()
        self._put_off_collecting()
        if self._drawn:
            self._drawn = False
            self.call_later(self._draw)

    def _put_off_collecting(self) -> None:
        """A garbage collection takes several steps' time, so it waits until the keys rest."""
        if gc.isenabled() or self._collector is not None:
            gc.disable()
            if self._collector is not None:
                self._collector.stop()
            self._collector = self.set_timer(QUIET_SECONDS, self._resume_collecting)

    def _resume_collecting(self) -> None:
        if self._collector is not None:
            self._collector = None
            gc.enable()

    def on_unmount(self) -> None:
        self._resume_collecting()

    def _draw(self) -> None:
        self._drawn = True
        self.source.breakpoints, self.timeline.only = self.breakpoints, self.only
        self._arrange()
        self._draw_header()
        self._draw_footer()
        for pane in self.panes:
            pane.show(self.moment)
        self.survey.read_ahead(self, self.moment, self.graph.size.width)

    def _arrange(self) -> None:
        width, height = self.app.size.width, max(1, self.app.size.height - 2 - self.reserved)
        regions = arrange(needs_at(self.moment), width, height)
        if self.zoomed:
            regions = {self.zoomed.TITLE.lower(): Region(0, 0, width, height)}
        if regions == self._regions:
            return
        self._regions = regions
        for pane in self.panes:
            region = regions.get(pane.TITLE.lower())
            pane.display = region is not None
            if region is not None:
                pane.styles.offset = region.offset
                pane.styles.width, pane.styles.height = region.size
            elif pane is self.focused:
                self.set_focus(self.timeline)

    def _draw_header(self) -> None:
        width = self.app.size.width - 2
        text = header(self.replay, self.moment, self._found, width, is_playing=self.is_playing)
        self.header_line.update(text, layout=False)

    def _draw_footer(self) -> None:
        """A message, or else the keys of the pane that has the focus."""
        pane = self.focused if isinstance(self.focused, Pane) else self.timeline
        leave = "Esc back  " if self.zoomed or pane is not self.timeline else ""
        text = printable(self._said) or keys.footer(leave + pane.HINTS, self.app.size.width - 2)
        if text != self._footer:
            self._footer = text
            self.status_line.set_class(bool(self._said), "-message")
            self.status_line.update(Content(text), layout=False)

    def say(self, message: str) -> None:
        self._said = message
        self._draw_footer()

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
        self._arrange()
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
        self.app.push_screen(Help())

    def action_edit(self) -> None:
        line = self.chosen_line()
        if line is None:
            self.say("This step has no line of yours.")
        elif cell_name(line.name):
            self.say("This line is in a notebook's cell, which is edited in Jupyter.")
        else:
            self.post_message(Edit(line.name, line.line))

    def action_rerun(self) -> None:
        self.post_message(Rerun())
