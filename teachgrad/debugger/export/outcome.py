"""How a run went, for the replay to announce: its findings, and the error that ended it."""

from __future__ import annotations

from pathlib import PureWindowsPath

from teachgrad.debugger import why as diagnose
from teachgrad.debugger.export import markup
from teachgrad.debugger.replay import Moment, Replay
from teachgrad.debugger.rules import RULES
from teachgrad.debugger.text import count, sentence, shorten
from teachgrad.debugger.trace import events
from teachgrad.debugger.why import Finding

MAX_MESSAGE = 3000  # characters of an error's message


def crash_of(replay: Replay) -> Moment | None:
    """The last step, if the run ended in an exception."""
    replay.wait_until_indexed()
    last = replay.at(replay.totals()[0])
    return last if isinstance(last.event, events.Exit) and last.event.error else None


def crash_remark(replay: Replay) -> str:
    crash = crash_of(replay)
    if crash is None or not isinstance(crash.event, events.Exit):
        return ""
    where = f" at {replay.syntax.where(crash.place)}" if crash.place else ""
    return f"The run ended in {crash.event.error}{where} (step {crash.step:,})."


def error_card(moment: Moment) -> str:
    """The error of this step, with the lines of its message kept apart. "" if it has none."""
    event = moment.event
    if not (isinstance(event, events.Raised | events.Exit) and event.error):
        return ""
    title, excerpt = f'<b class="error">{markup.text(event.error)}</b>', ""
    if moment.place:
        title += f" at {markup.text(moment.segment.syntax.where(moment.place))}"
        if code := moment.segment.syntax.line(moment.place).strip():
            excerpt = f'<pre class="guilty"> {markup.text(code)}</pre>'
    lines = shorten(event.message, MAX_MESSAGE).splitlines()
    message = "".join(f"<pre>{markup.prose(line)}</pre>" for line in lines if line.strip())
    return f'<article class="fault"><p>{title}</p>{excerpt}{message}</article>'


def finding_card(finding: Finding) -> str:
    role = "error" if finding.is_fault else "warning"
    title = f'<b class="{role}">{finding.severity}: {finding.code}</b>{_button_to(finding.step)}'
    parts = [f"<p>{title}</p>", f"<p>{markup.prose(sentence(finding.cause))}</p>"]
    for place in finding.places:
        where = markup.text(f"{PureWindowsPath(place.file).name}, line {place.line}")
        code, part_played = markup.text(place.text.strip()), markup.prose(place.role)
        parts.append(
            f'<pre><span class="faint">{where}</span> {code}\n'
            f'<span class="{role}">  ↑ {part_played}</span></pre>'
        )
    parts.append(f"<p><b>Fix:</b> {markup.prose(finding.fix)}</p>")
    if rule := RULES.get(finding.rule):
        parts.append(f'<p class="faint">Rule: {markup.prose(rule.title)}</p>')
    return f'<article class="{finding.severity}">{"".join(parts)}</article>'


def _button_to(step: int) -> str:
    return f'<button type="button" data-step="{step:d}">go to step {step:,}</button>' * bool(step)


class Outcome:
    """Of the whole run, whichever of its steps a page holds."""

    def __init__(self, replay: Replay) -> None:
        self.replay = replay
        self.crash = crash_of(replay)
        self.findings = diagnose.why(replay)

    def guilty_lines(self) -> set[tuple[str, int]]:
        """By path and number: the line that raised, and the first line of each fault."""
        faults = [each for each in self.findings if each.is_fault and each.places]
        lines = {(each.places[0].file, each.places[0].line) for each in faults}
        if self.crash and (place := self.crash.place):
            lines.add((self.replay.syntax.path(place[0]), place[1]))
        return lines

    def headline(self) -> str:
        """With code in backticks. "" if there is nothing to announce."""
        faults = sum(each.is_fault for each in self.findings)
        notes = len(self.findings) - faults
        counts = [count(n, noun) for n, noun in ((faults, "fault"), (notes, "note")) if n]
        found = f"{', '.join(counts)}: {self.findings[0].cause}" if counts else ""
        return f"{crash_remark(self.replay)} {found}".strip()

    def notice(self) -> str:
        if not (headline := self.headline()):
            return ""
        is_grave = self.crash or any(each.is_fault for each in self.findings)
        return (
            f'<div id="notice" class="{"fault" if is_grave else "note"}" role="status">'
            f"<p>{markup.prose(headline)}</p>"
            '<button type="button" id="open-findings" title="Findings (w)">read</button></div>'
        )

    def pane(self) -> str:
        parts = [finding_card(each) for each in self.findings]
        if self.crash:
            remark = markup.text(crash_remark(self.replay)) + _button_to(self.crash.step)
            parts += [f"<p>{remark}</p>", error_card(self.crash)]
        if more := self.findings.left_out:
            parts.append(f"<p>{more:,} more are shown by <code>teachgrad why --all</code>.</p>")
        if not self.findings:  # an incomplete run has a finding that says so
            parts.append("<p>There are no findings.</p>")
        for caveat in filter(None, [self.replay.warning(), diagnose.blind_spot(self.replay)]):
            parts.append(f'<p class="faint">{markup.prose(sentence(caveat))}</p>')
        return "".join(parts)
