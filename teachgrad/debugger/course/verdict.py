"""Running an exercise's program, and what the student is told about it."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

from teachgrad.debugger.course.excerpts import boxed, known_rule, rule_as_html
from teachgrad.debugger.explain import explain
from teachgrad.debugger.export import markup, page
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.rules import RULES
from teachgrad.debugger.trace import events
from teachgrad.debugger.tracing import Trace, record
from teachgrad.debugger.why import findings

Program: TypeAlias = Callable[[], Any]
Grade: TypeAlias = Literal["right", "wrong", "open"]

HEADINGS = {"right": "✓ Right.", "wrong": "✗ Not yet.", "open": "… Your turn."}
COLOURS = {"right": "#2e9458", "wrong": "#d9622b", "open": "#8894a5"}


class Reason(NamedTuple):
    """A step of the run that bears on an answer."""

    step: int
    text: str
    rule: str = ""


@dataclass(frozen=True, repr=False)
class Verdict:
    """True if the answer is right. The first reason is where it departs from the run."""

    grade: Grade
    summary: str
    reasons: Sequence[Reason] = ()
    trace: Trace | None = None

    def __bool__(self) -> bool:
        return self.grade == "right"

    @property
    def rule(self) -> str:
        return next((each.rule for each in self.reasons if each.rule in RULES), "")

    def __repr__(self) -> str:
        lines = [f"{HEADINGS[self.grade]} {self.summary}"]
        lines += [f"Step {each.step}: {each.text}" for each in self.reasons]
        lines += [f"Rule: {self.rule}. {RULES[self.rule].text}"] if self.rule else []
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        parts = [f"<b>{HEADINGS[self.grade]}</b> {markup.prose(self.summary)}"]
        parts += [f"<b>Step {each.step}.</b> {markup.prose(each.text)}" for each in self.reasons]
        parts += [rule_as_html(self.rule)] if self.rule else []
        if self.trace is not None:
            step = self.reasons[0].step if self.reasons else None
            title = f"Open the replay at step {step}" if step else "Open the replay"
            summary = f'<summary style="cursor: pointer">{title}</summary>'
            parts.append(f"<details>{summary}{page.framed(self.trace.replay, step)}</details>")
        html = "".join(f'<div style="margin: 3px 0">{part}</div>' for part in parts)
        return boxed(html, COLOURS[self.grade])


def unanswered(what: str) -> Verdict:
    return Verdict("open", f"Replace `...` with {what}, and run the cell again.")


def reason_at(moment: Moment) -> Reason:
    return Reason(moment.step, *explain(moment))


class Run:
    """One recording of a program. What it prints and warns of goes only into the trace."""

    def __init__(self, program: Program, about: str = "") -> None:
        """`about` is the rule on which the exercise turns, where no one step would show that."""
        self.about = about and known_rule(about).id
        if not callable(program):
            raise TypeError("Give the exercise's function itself, as `puzzle` and not `puzzle()`.")
        self.result: Any = None
        self.failed = False
        nowhere, trace = io.StringIO(), None
        with redirect_stdout(nowhere), redirect_stderr(nowhere):
            try:
                with warnings.catch_warnings(record=True, action="always"), record() as trace:
                    self.result = program()
            except Exception:
                if trace is None:  # it is the recording that could not start
                    raise
                self.failed = True
        self.trace, self.replay = trace, trace.replay
        self.replay.wait_until_indexed()
        self.replay.header.title = getattr(program, "__name__", "")

    def right(self, summary: str) -> Verdict:
        return Verdict("right", summary, (), self.trace)

    def wrong(self, summary: str, *reasons: Reason) -> Verdict:
        return Verdict("wrong", summary, reasons, self.trace)

    def on_topic(self, otherwise: Sequence[Reason], since: int = 0) -> Sequence[Reason]:
        """If the exercise is about a rule, the step that shows it at work, best within a pass."""
        if not self.about:
            return otherwise
        moments = [each for each in self.replay.moments() if reason_at(each).rule == self.about]
        moments.sort(key=lambda each: (each.step <= since, each.running_pass is None))
        shown = [reason_at(each) for each in moments[:1]] or otherwise[:1]
        return [each._replace(rule=self.about) for each in shown]

    def failure(self, summary: str) -> Verdict:
        error = self.error()
        causes = [each for each in self.diagnoses() if each.rule and not error.rule][:1]
        rule = error.rule or self.about or (causes[0].rule if causes else "")
        earlier = [each for each in causes if each.step < error.step]
        return self.wrong(summary, error._replace(rule=rule), *earlier)

    def error(self) -> Reason:
        """Of a run that failed: the step at which it did."""
        last = self.replay.at(self.replay.totals()[0])
        message = last.event.message if isinstance(last.event, events.Exit) else ""
        raised = (
            moment
            for moment in self.replay.moments()
            if isinstance(moment.event, events.Raised) and moment.event.message == message
        )
        return reason_at(next(raised, last))

    def diagnoses(self, about: str = "") -> list[Reason]:
        """What `teachgrad why` finds: its faults, or all that it says about a name."""
        return [
            Reason(each.step, each.cause, each.rule)
            for each in findings(self.replay)
            if (f"`{about}`" in each.cause if about else each.severity == "fault")
        ]
