"""Every hook: its kind, its target, its line, and how often it fires in each pass."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection

from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import HookHistory
from teachgrad.debugger.replay.hook_kinds import kind_of
from teachgrad.debugger.text import shorten_path
from teachgrad.debugger.trace import events
from teachgrad.debugger.views.describe import short_hook_name
from teachgrad.debugger.views.rows import Piece, Row, note, row

MAX_HOOKS = 300
MAX_PASSES = 4
ORIGINS = ("user", "library")


def hooks(moment: Moment, ever_fired: Collection[int] | None) -> list[Row]:
    """`ever_fired` is of the whole run, or None while that is not known."""
    found = [hook for hook in moment.segment.hooks.values() if hook.origin in ORIGINS]
    found = [hook for hook in found if hook.event.kind != "retain_grad"]
    if not found:
        return note("No hooks are registered.")
    if len(found) > MAX_HOOKS:
        found = sorted(found, key=lambda hook: _distance(hook, moment.step))[:MAX_HOOKS]
    found.sort(key=lambda hook: (ORIGINS.index(hook.origin), hook.event.id))
    running = (
        {getattr(span.opening, "hook", 0) for span in moment.span.outwards()} if moment.span else ()
    )
    rows = []
    for hook in found:
        event, now = hook.event, hook.event.id in running
        is_silent = not hook.firings and ever_fired is not None and event.id not in ever_fired
        upcoming = next((each.first for each in hook.firings if each.first > moment.step), 0)
        rows.append(
            row(
                "▶ " if now else ("✗ ", "error") if is_silent else "  ",
                (short_hook_name(moment.segment, event.id), "hook"),
                " on ",
                (shorten_path(moment.names.target(event), 24), "name"),
                "  ",
                ("NEVER FIRED", "error") if is_silent else _tally(moment, hook),
                (f"  {kind_of(event.kind).title}, {_where(moment, hook)}", "faint"),
                target=upcoming or event.step,
                current=now,
            )
        )
    return rows


def _distance(hook: HookHistory, step: int) -> int:
    return min(abs(each - step) for each in [hook.born, *(f.first for f in hook.firings)])


def _where(moment: Moment, hook: HookHistory) -> str:
    where = moment.segment.syntax.where(hook.event.at) if hook.event.at else "registered earlier"
    if hook.origin != "user":
        where += f", {hook.origin}"
    if moment.step < hook.born:
        return f"{where}, not yet"
    return where if hook.is_on(moment.step) else f"{where}, removed"


def _tally(moment: Moment, hook: HookHistory) -> Piece:
    """ "pass 1 ×2", for the passes nearest to the step."""
    segment = moment.segment

    def number(event: events.Event) -> int:
        history = segment.pass_around(segment.span_of(event))
        return history.opening.number if history else 0

    nearest = sorted(hook.firings, key=lambda firing: abs(firing.first - moment.step))
    counts = Counter(number(firing.opening) for firing in nearest)
    shown = sorted(list(counts)[:MAX_PASSES])
    words = [f"pass {each} ×{counts[each]}" if each else f"outside ×{counts[0]}" for each in shown]
    words = [f"×{counts[0]}"] if shown == [0] else words
    words += ["…"] if len(counts) > MAX_PASSES else []
    words += [f"skipped in pass {number(each)}" for each in hook.skips[:2]]
    return ", ".join(words) or "not in these passes", "warning" if hook.skips else "value"
