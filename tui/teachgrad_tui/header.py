"""The top line: which run this is, where in it the cursor stands, and what was found in it."""

from __future__ import annotations

from collections.abc import Sequence

from textual.content import Content

from teachgrad.debugger.replay import Moment, Replay
from teachgrad.debugger.text import count, printable, shorten
from teachgrad.debugger.trace import events
from teachgrad.debugger.views.gradients import latest_pass
from teachgrad.debugger.why import Finding

MIN_TITLE = 12


def header(
    replay: Replay,
    moment: Moment,
    findings: Sequence[Finding] | None,
    width: int,
    *,
    is_playing: bool,
) -> Content:
    """`findings` is None while they are being looked for."""
    engine = shorten(replay.header.label, 40)
    if branch := replay.header.branch:
        engine = f"what if at step {branch.step}: {shorten(branch.code, 30)}"
    parts = [(engine, ""), (_pass(replay, moment), ""), (_step(replay, moment), "")]
    parts += [("playing" * is_playing, ""), _verdict(findings)]
    last = moment.segment.steps[-1]
    if isinstance(last, events.Exit) and last.error:
        parts.append((f"ends in {shorten(last.error, 40)}", "$text-error"))
    parts = [(printable(f" · {text}"), style) for text, style in parts if text]
    if engine and sum(len(text) for text, _ in parts) + MIN_TITLE > width:
        del parts[0]
    room = max(MIN_TITLE, width - sum(len(text) for text, _ in parts))
    title = shorten(printable(replay.header.title or replay.file.name), room)
    return Content.assemble((title, "bold"), *parts)


def _pass(replay: Replay, moment: Moment) -> str:
    history, before = latest_pass(moment), replay.file.extents[moment.segment.index].passes
    number = history.opening.number if history else before
    when = "pass" if moment.running_pass else "after pass"
    return f"{when} {number} of {max(replay.totals()[1], number)}{_more(replay)}" if number else ""


def _step(replay: Replay, moment: Moment) -> str:
    return f"step {moment.step} of {max(replay.totals()[0], moment.segment.last)}{_more(replay)}"


def _more(replay: Replay) -> str:
    return "" if replay.is_indexed else "+"


def _verdict(findings: Sequence[Finding] | None) -> tuple[str, str]:
    if findings is None:
        return "findings: looking…", "$text-muted"
    faults = sum(each.is_fault for each in findings)
    counts = [(faults, "fault"), (len(findings) - faults, "note")]
    text = ", ".join(count(number, noun) for number, noun in counts if number)
    return text and f"{text} (w)", "bold $text-error" if faults else "$text-warning"
