"""One recorded run of an exercise's program, and the verdicts that can come of it."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, redirect_stderr, redirect_stdout
from typing import Any, TypeAlias

from teachgrad.debugger.course.answers import agree, flat, shape_of
from teachgrad.debugger.course.catalogue import exercise_of
from teachgrad.debugger.course.excerpts import known_rule
from teachgrad.debugger.course.hints import Hint, Hints
from teachgrad.debugger.course.verdict import Reason, Verdict, reason_at
from teachgrad.debugger.trace import events
from teachgrad.debugger.tracing import Trace, record
from teachgrad.debugger.why import findings

Program: TypeAlias = Callable[[], Any]


class Attempt:
    """What the program prints and warns of goes only into the trace."""

    def __init__(
        self,
        program: Callable[..., Any],
        checker: str = "",
        about: str = "",
        *,
        args: Sequence[Any] = (),
        recording: Callable[[], AbstractContextManager[Trace]] | None = None,
    ) -> None:
        """`checker` names the caller. `about` is the rule on which the exercise turns."""
        self.about = about and known_rule(about).id
        if not callable(program):
            raise TypeError("Give the exercise's function itself, as `puzzle` and not `puzzle()`.")
        self.exercise = exercise_of(program, checker)
        self.hints = Hints(self.exercise)
        self.result: Any = None
        self.raised: Exception | None = None
        nowhere, trace = io.StringIO(), None
        with redirect_stdout(nowhere), redirect_stderr(nowhere):
            try:
                with (
                    warnings.catch_warnings(record=True, action="always"),
                    (recording or record)() as trace,
                ):
                    self.result = program(*args)
            except Exception as error:
                if trace is None:  # it is the recording that could not start
                    raise
                self.raised = error
        self.trace, self.replay = trace, trace.replay
        self.replay.wait_until_indexed()
        self.replay.header.title = getattr(program, "__name__", "")

    @property
    def failed(self) -> bool:
        return self.raised is not None

    @property
    def has_a_pass(self) -> bool:
        return self.replay.totals()[1] > 0

    def accepts(self, value: Any, right: Any) -> bool:
        """In the course's own exercises, a row does not pass for a column."""
        is_strict = self.exercise is not None and len(flat(right)) > 1
        return agree(value, right) and not (is_strict and shape_of(value) != shape_of(right))

    def right(self, summary: str) -> Verdict:
        return Verdict("right", summary, (), self.trace)

    def wrong(
        self, summary: str, hint: Hint, reasons: Sequence[Reason], answer: str = ""
    ) -> Verdict:
        """For code that the student wrote. Its steps show their own values, so they are told."""
        reasons = self.on_topic(hint.rule, reasons)
        return Verdict("wrong", summary, reasons, self.trace, hint.text, answer)

    def mispredicted(
        self, summary: str, answer: str, hint: Hint, reasons: Sequence[Reason]
    ) -> Verdict:
        reasons = self.on_topic(hint.rule, reasons)
        return Verdict("wrong", summary, reasons, self.trace, hint.text, answer, hides_steps=True)

    def on_topic(self, rule: str, found: Sequence[Reason], since: int = 0) -> Sequence[Reason]:
        """The step that shows `rule` at work, best one of those `found`, or else within a pass."""
        if not rule:
            return found
        shown = [each for each in found if each.rule == rule]
        if not shown and not (found and rule == "chain-rule"):  # every node would show that one
            moments = [each for each in self.replay.moments() if reason_at(each).rule == rule]
            near = found[0].step if found else 0
            moments.sort(key=lambda each: abs(each.step - near))
            moments.sort(key=lambda each: (each.step <= since, each.running_pass is None))
            shown = [reason_at(each) for each in moments]
        return [each._replace(rule=rule) for each in (shown or found)[:1]]

    def failure(self, summary: str) -> Verdict:
        error = self.error()
        hint = (
            self.hints.for_words("raises", f"{type(self.raised).__name__}: {self.raised}") or Hint()
        )
        causes = [each for each in self.diagnoses() if each.rule and not error.rule][:1]
        rule = hint.rule or error.rule or (causes[0].rule if causes else "")
        earlier = [each for each in causes if each.step < error.step and not hint.text]
        reasons = [error._replace(rule=rule), *earlier]
        return Verdict("wrong", summary, reasons, self.trace, hint.text)

    def error(self) -> Reason:
        """The step at which the run failed."""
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
            reason_at(self.replay.at(each.step))._replace(text=each.cause, rule=each.rule)
            for each in findings(self.replay)
            if (f"`{about}`" in each.cause if about else each.severity == "fault")
        ]
