"""Why a step happens and why its numbers are what they are."""

from __future__ import annotations

from teachgrad.debugger.explain import explain
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.rules import RULES
from teachgrad.debugger.trace import events
from teachgrad.debugger.views.rows import Row, paragraph, row
from teachgrad.debugger.views.worked import worked_rows

WORKED = events.Visit | events.Ran | events.GradChanged | events.Tangent


def why(moment: Moment, width: int, height: int = 1000) -> tuple[str, list[Row]]:
    """A title and the rows. Where they exceed `height`, what matters most comes first."""
    found = explain(moment)
    said = paragraph(found.text, width) + registration(moment)
    is_worked = isinstance(moment.event, WORKED) and getattr(moment.event, "how", "") != "retained"
    worked = worked_rows(moment, width, grids=False) if is_worked else []
    rule = RULES.get(found.rule)
    cited = paragraph(f"{rule.title}. {found.wording}", width, "faint") if rule else []
    parts = [part for part in (said, worked, cited) if part]
    if sum(map(len, parts)) + len(parts) - 1 <= height:
        return "Why", [each for part in parts for each in (row(), *part)][1:]
    if sum(map(len, parts)) <= height:
        return "Why", [*said, *worked, *cited]
    title = f"Why · {rule.title}" if rule else "Why"
    cited = paragraph(found.wording, width, "faint")
    if found.rule in ("", "chain-rule") and len(said) + len(worked) > height:
        return title, [*worked, *said, *cited]
    return title, [*said, *worked, *cited]


def registration(moment: Moment) -> list[Row]:
    """For a step at which a hook fires or is skipped, a row that leads to where it was added."""
    event, syntax = moment.event, moment.segment.syntax
    if not isinstance(event, events.Firing | events.Skipped):
        return []
    hook = moment.segment.hooks.get(event.hook)
    if hook is None or hook.origin == "engine" or hook.event.at is None:
        return []
    place = hook.event.at
    start = f"↩ registered at {syntax.where(place)}"
    line = syntax.line(place).strip()
    return [row((start + ": " * bool(line), "faint"), (line, "name"), target=hook.event.step)]
