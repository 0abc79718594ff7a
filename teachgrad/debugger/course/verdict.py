"""What a student is told about an answer: a hint and a step, and the answer only on request."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeAlias

from teachgrad.debugger.course.excerpts import boxed, rule_as_html
from teachgrad.debugger.explain import explain
from teachgrad.debugger.export import markup, page
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.rules import RULES
from teachgrad.debugger.trace import events
from teachgrad.debugger.tracing import Trace

Grade: TypeAlias = Literal["right", "wrong", "open"]

HEADINGS = {"right": "✓ Right.", "wrong": "✗ Not yet.", "open": "… Your turn."}
COLOURS = {"right": "#2e9458", "wrong": "#d9622b", "open": "#8894a5"}


class Reason(NamedTuple):
    """A step of the run that bears on an answer."""

    step: int
    text: str
    rule: str = ""
    pointer: str = ""  # where to look, in words that give no value away


@dataclass(frozen=True, repr=False)
class Verdict:
    """True if the answer is right. The first reason is where it departs from the run."""

    grade: Grade
    summary: str
    reasons: Sequence[Reason] = ()
    trace: Trace | None = None
    hint: str = ""
    answer: str = ""  # shown only on request
    hides_steps: bool = False  # whether what happens at the steps would give the answer away

    def __bool__(self) -> bool:
        return self.grade == "right"

    @property
    def rule(self) -> str:
        return next((each.rule for each in self.reasons if each.rule in RULES), "")

    def reveal(self) -> Verdict:
        """The same, with the answer and all that the steps say."""
        summary = f"{self.summary} {self.answer}".strip()
        return replace(self, summary=summary, answer="", hides_steps=False)

    def _steps(self) -> list[tuple[int, str]]:
        if self.hides_steps:
            return [(each.step, each.pointer) for each in self.reasons[:1]]
        return [(each.step, each.text) for each in self.reasons]

    def __repr__(self) -> str:
        lines = [f"{HEADINGS[self.grade]} {self.summary}"]
        lines += [f"Hint: {self.hint}"] if self.hint else []
        lines += [f"Step {step}: {text}" for step, text in self._steps()]
        lines += [f"Rule: {self.rule}. {RULES[self.rule].text}"] if self.rule else []
        lines += ["For the answer, put `.reveal()` after the call."] if self.answer else []
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        parts = [f"<b>{HEADINGS[self.grade]}</b> {markup.prose(self.summary)}"]
        parts += [f"<b>Hint.</b> {markup.prose(self.hint)}"] if self.hint else []
        parts += _steps_as_html(self._steps())
        parts += [rule_as_html(self.rule)] if self.rule else []
        if self.trace is not None:
            step = self.reasons[0].step if self.reasons else None
            title = f"Open the replay at step {step}" if step else "Open the replay"
            parts.append(folded(title, page.framed(self.trace.replay, step)))
        if self.answer:
            steps = _steps_as_html(self.reveal()._steps()) if self.hides_steps else []
            parts.append(folded("Show the answer", _rows([markup.prose(self.answer), *steps])))
        return boxed(_rows(parts), COLOURS[self.grade])


def _steps_as_html(steps: list[tuple[int, str]]) -> list[str]:
    return [f"<b>Step {step}.</b> {markup.prose(text)}" for step, text in steps]


def _rows(parts: list[str]) -> str:
    return "".join(f'<div style="margin: 3px 0">{part}</div>' for part in parts)


def folded(title: str, html: str) -> str:
    return f'<details><summary style="cursor: pointer">{title}</summary>{html}</details>'


def unanswered(what: str) -> Verdict:
    return Verdict("open", f"Replace `...` with {what}, and run the cell again.")


def reason_at(moment: Moment) -> Reason:
    text, rule = explain(moment)
    line = moment.segment.syntax.line(moment.place).strip() if moment.place else ""
    if (
        isinstance(moment.event, events.Visit)
        and moment.segment.nodes[moment.event.node].event.leaf
    ):
        pointer = f"Look at what arrives at `{moment.names.node(moment.event.node)}`."
    elif line:
        pointer = f"Look at `{line}`{' in backward' if moment.visit else ''}."
    else:
        pointer = "The replay shows why."
    return Reason(moment.step, text, rule, pointer)
