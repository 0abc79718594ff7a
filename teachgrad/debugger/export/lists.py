"""The replay's panes that are the same at every step. An empty one gets no tab."""

from __future__ import annotations

from collections import defaultdict

from teachgrad.debugger.export import markup
from teachgrad.debugger.replay import Moment, Replay
from teachgrad.debugger.replay.histories import enclosing
from teachgrad.debugger.text import count
from teachgrad.debugger.trace import events
from teachgrad.debugger.views.hooks import hooks
from teachgrad.debugger.views.navigation import hooks_that_fired
from teachgrad.debugger.views.output import output
from teachgrad.debugger.views.rows import Row, row

MAX_INDENT = 12


def lists(replay: Replay, steps: range) -> dict[str, str]:
    last = replay.at(steps[-1])
    return {
        "modules": _modules(replay, steps),
        "hooks": _if_linked(hooks(last, hooks_that_fired(replay))),
        "output": _if_linked(output(replay, last)),
    }


def _if_linked(rows: list[Row]) -> str:
    """A view with nothing to list gives only a note, which leads to no step."""
    if not any(each.target for each in rows):
        return ""
    return "".join(markup.line(each._replace(current=False)) for each in rows)


def module_at(moment: Moment) -> str:
    """The module whose call is running, or in a pass the one that made the node. "" if none."""
    calls, node = enclosing(moment.span, events.Call), moment.visited_node
    if node and not (calls and moment.visit and calls[0].first > moment.visit.first):
        module = node.event.module
    else:
        module = calls[0].opening.module if calls else 0
    return _title(moment, module) if module else ""


def _title(moment: Moment, module: int) -> str:
    name, known = moment.names.module(module), moment.segment.modules.get(module)
    return f"{name} ({known.type})" if known and known.type != name else name


def _modules(replay: Replay, steps: range) -> str:
    """In the order of their first calls. A click goes to the nearest call."""
    calls: dict[str, list[int]] = defaultdict(list)
    depths: dict[str, int] = {}
    for moment in map(replay.at, steps):
        if isinstance(moment.event, events.Call):
            title = _title(moment, moment.event.module)
            calls[title].append(moment.step)
            depths.setdefault(title, len(enclosing(moment.span, events.Call)) - 1)
    lines = []
    for title, starts in calls.items():
        indent = "  " * min(depths[title], MAX_INDENT)
        shown = row(indent, (title, "name"), (f"  {count(len(starts), 'call')}", "faint"))
        marks = f'data-module="{markup.text(title)}" data-step="{" ".join(map(str, starts))}"'
        lines.append(f"<div {marks}>{markup.spans(shown.pieces)}</div>")
    return "".join(lines)
