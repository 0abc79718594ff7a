"""Every pane at every step, worked out in advance, so that the browser has only to show them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from teachgrad.debugger.explain import explain
from teachgrad.debugger.export import markup
from teachgrad.debugger.export.figure import Artist
from teachgrad.debugger.export.lists import lists, module_at
from teachgrad.debugger.export.outcome import Outcome, error_card, finding_card
from teachgrad.debugger.replay import Moment, Replay
from teachgrad.debugger.rules import RULES
from teachgrad.debugger.text import count
from teachgrad.debugger.trace import events
from teachgrad.debugger.views.describe import describe
from teachgrad.debugger.views.listing import is_about_a_hook
from teachgrad.debugger.views.order import ladder
from teachgrad.debugger.views.overview import Overview, iterations
from teachgrad.debugger.views.rows import Row, note, row
from teachgrad.debugger.views.scheduler import scheduler
from teachgrad.debugger.views.source import source_line
from teachgrad.debugger.views.values import values
from teachgrad.debugger.views.why import WORKED, registration
from teachgrad.debugger.views.worked import worked_rows

PANE_WIDTH = 46  # characters
WORKED_WIDTH = 400  # the browser wraps these lines itself
MAX_GUIDES = 8


class Film:
    """The data that assets/film.js describes.

    Most pieces of markup recur from step to step, so frames hold their places in one pool.
    """

    def __init__(self, replay: Replay, outcome: Outcome) -> None:
        self.replay = replay
        self.pool: dict[str, int] = {}
        self.files: dict[int, list[int]] = {}
        self.artist = Artist()
        self.overview = Overview(iterations(replay))
        self.charts: dict[int, list[int]] = {}  # by the iteration that is marked
        self.guilty_lines = outcome.guilty_lines()
        self.findings_at: dict[int, list[str]] = defaultdict(list)
        for finding in outcome.findings:
            if finding.code != "error":  # that one only repeats the error, which its step shows
                self.findings_at[finding.step].append(finding_card(finding))

    def of(self, steps: range) -> dict[str, Any]:
        frames = [self._frame(self.replay.at(step)) for step in reversed(steps)]  # see `Artist`
        run, chart = self.overview.run, self.overview.chart(PANE_WIDTH, 0)
        return {
            "first": steps.start,
            "total": self.replay.totals()[0],
            "frames": frames[::-1],
            "lists": lists(self.replay, steps),
            "chart": {"left": chart.left, "steps": [run[each].step for each in chart.columns]},
            "files": self.files,
            "pool": list(self.pool),
        }

    def _frame(self, moment: Moment) -> dict[str, Any]:
        graph = self.artist.draw(moment) or map(markup.line, note("There is no node yet."))
        further = f" · {count(self.artist.left_out, 'node')} further off"
        order_title, rungs = ladder(moment)
        queue = [row(), *scheduler(moment)] if moment.running_pass else []
        return {
            "hook": is_about_a_hook(moment),
            "starts": isinstance(moment.event, events.Pass),
            "pass": moment.running_pass.opening.number if moment.running_pass else 0,
            "module": module_at(moment),
            "line": markup.line(_timeline_row(moment)),
            "source": self._source(moment),
            "panes": {
                "graph": self._pane("Graph" + further * bool(self.artist.left_out), graph),
                "order": self._rows(order_title, [*rungs, *queue]),
                "values": self._rows("Values", values(moment, PANE_WIDTH)),
                "run": self._chart(self.overview.position_at(moment.step)),
                "why": self._pane("Why", self._why(moment)),
            },
        }

    def _keep(self, piece: str) -> int:
        return self.pool.setdefault(piece, len(self.pool))

    def _pane(self, title: str, pieces: Iterable[str]) -> list[int]:
        return [self._keep(markup.text(title)), *map(self._keep, pieces)]

    def _rows(self, title: str, rows: Iterable[Row]) -> list[int]:
        return self._pane(title, map(markup.line, rows))

    def _chart(self, marked: int) -> list[int]:
        if marked not in self.charts:
            rows = self.overview.chart(PANE_WIDTH, marked).rows
            self.charts[marked] = self._rows("The whole run", rows)
        return self.charts[marked]

    def _source(self, moment: Moment) -> dict[str, int] | None:
        place, syntax = moment.place, self.replay.syntax
        if place is None or not 0 < place[1] <= len(syntax.lines(place[0])):
            return None
        file = place[0]

        def line(number: int, current: bool) -> int:
            is_guilty = (syntax.path(file), number) in self.guilty_lines
            shown = source_line(syntax, place, number, current=current, mark="")
            return self._keep(markup.line(shown, "guilty" * is_guilty))

        if file not in self.files:
            numbers = range(1, len(syntax.lines(file)) + 1)
            self.files[file] = [line(number, False) for number in numbers]
        title = self._keep(markup.text(f"Source · {syntax.file_and_line(place)}"))
        return {"file": file, "line": place[1], "title": title, "current": line(place[1], True)}

    def _why(self, moment: Moment) -> list[str]:
        """The parts of `views.why`, as markup that wraps to whatever width the pane has."""
        event, found = moment.event, explain(moment)
        pieces = [error_card(moment) or f"<p>{markup.prose(found.text)}</p>"]
        pieces += map(markup.line, registration(moment))
        is_retained = isinstance(event, events.GradChanged) and event.how == "retained"
        is_worked = isinstance(event, WORKED) and not is_retained
        if is_worked and (worked := worked_rows(moment, WORKED_WIDTH, grids=False)):
            pieces += ['<article class="worked">', *map(markup.line, worked), "</article>"]
        pieces += self.findings_at.get(moment.step, [])
        if rule := RULES.get(found.rule):
            title, wording = markup.prose(rule.title), markup.prose(found.wording)
            pieces.append(f'<p class="faint"><b>{title}.</b> {wording}</p>')
        return pieces


def _timeline_row(moment: Moment) -> Row:
    guides = "│ " * min(MAX_GUIDES, moment.segment.depth_of(moment.event))
    number = f"{moment.step:>{len(str(moment.segment.last))}} "
    pieces = describe(moment.segment, moment.event).pieces
    return row((number + guides, "faint"), *pieces, target=moment.step)
