"""A student's own engine: checking a part of it, keeping it in a file, and running it."""

from __future__ import annotations

import ast
import os
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import teachgrad
from teachgrad.debugger.course.answers import shown
from teachgrad.debugger.course.attempt import Attempt
from teachgrad.debugger.course.building import parts, probe
from teachgrad.debugger.course.catalogue import definition_of
from teachgrad.debugger.course.hints import Hint
from teachgrad.debugger.course.results import results_of
from teachgrad.debugger.course.verdict import Reason, Verdict, reason_at, unanswered
from teachgrad.debugger.diff import Difference, compare
from teachgrad.debugger.diff.facts import Fact
from teachgrad.debugger.files import replacing
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.origins import step_showing
from teachgrad.debugger.text import listed
from teachgrad.debugger.trace import events
from teachgrad.debugger.tracing import Trace
from teachgrad.debugger.views.describe import describe

Program = Callable[[Any], Any]  # it gets an engine, under the name `torch`


class Engine:
    """The engine in the file `path`. Ours stand in for the parts that are not written yet."""

    def __init__(self, path: str | os.PathLike[str] = "my_engine.py") -> None:
        self.path = Path(path)

    def check(self, program: Program, part: Any, *, only_results: bool = False) -> Verdict:
        """Run `program` with `part` in place of ours, and on teachgrad. Keep it if they agree.

        Every step must agree too, unless `only_results` says that there are several right ways.
        """
        found, name = definition_of(part), getattr(part, "__name__", "")
        if found is None or name not in parts.part_names():
            raise ValueError(f"Give the part itself, under its own name: {parts.part_names()}.")
        if part.__module__.startswith("teachgrad."):
            return Verdict("wrong", f"That is our own `{name}`. Write yours in this cell.")
        definition, source = found
        if any(getattr(each, "value", None) is ... for each in ast.walk(definition)):
            return unanswered("your code")
        text = parts.with_parts(parts.our_text(), {name: source})
        verdict = _compared(program, text, [name], only_results)
        if not verdict:
            return verdict
        return Verdict("right", f"{verdict.summary} {self._keep(name, source)}", (), verdict.trace)

    def run(self, program: Program) -> Trace:
        """The trace of `program` on all the parts together. If it raises, the trace ends there."""
        return _attempt(program, self._whole_text()).trace

    def compare(self, program: Program, *, only_results: bool = False) -> Verdict:
        """Whether all the parts together run `program` as teachgrad does."""
        return _compared(program, self._whole_text(), parts.part_names(), only_results)

    def load(self) -> ModuleType:
        """The engine as a module, to use in place of `torch` without a recording."""
        return parts.load(self._whole_text())

    def __repr__(self) -> str:
        names, missing = parts.part_names(), parts.missing_from(self._text())
        start = f"{len(names) - len(missing)} of the {len(names)} parts in {self.path} are yours."
        return f"{start} Ours stand in for {listed(missing, limit=4)}." if missing else start

    def _text(self) -> str:
        if not self.path.exists():
            return parts.blank_text()
        text = self.path.read_text("utf-8")
        ast.parse(text, str(self.path))  # so that a syntax error names the file
        return text

    def _whole_text(self) -> str:
        text, ours = self._text(), parts.parts_of(parts.our_text())
        return parts.with_parts(text, {name: ours[name] for name in parts.missing_from(text)})

    def _keep(self, name: str, source: str) -> str:
        """Only that part of the file changes."""
        try:
            text = parts.with_parts(self._text(), {name: source})
            with replacing(self.path) as unfinished:
                unfinished.write_text(text, "utf-8")
        except (OSError, SyntaxError, ValueError) as error:
            return f"But it could not be saved in `{self.path}`: {error}"
        return f"Your `{name}` is now in `{self.path}`."


def _attempt(program: Program, text: str) -> Attempt:
    engine = parts.load(text)
    return Attempt(program, "engine.check", args=[engine], recording=lambda: probe.record(engine))


def _compared(program: Program, text: str, written: list[str], only_results: bool) -> Verdict:
    """`written` names the parts of `text` that are the student's."""
    ours = Attempt(program, args=[teachgrad])
    if ours.raised is not None:  # then it is the program that is wrong
        raise ours.raised
    theirs = _attempt(program, text)
    if theirs.raised is not None:
        return _failure(theirs, theirs.raised, text, written)
    wanted, results = results_of(ours.result or {}), results_of(theirs.result or {})
    wrong = [name for name in wanted if not theirs.accepts(results.get(name), wanted[name])]
    difference = compare(theirs.replay, ours.replay).first
    if not wrong and (only_results or difference is None):
        extent = "gives the same results as" if difference else "agrees at every step with"
        return theirs.right(f"Your engine {extent} teachgrad's.")

    summary, answer, hint = "", "", None
    for name in wrong[:1]:
        summary = f"`{name}` comes out as {shown(results.get(name))}. "
        answer = f"`{name}` should be {shown(wanted[name])}. "
        hint = theirs.hints.for_value(name, results.get(name))
    if difference is None:
        hint = hint or theirs.hints.get()
        return Verdict("wrong", summary.strip(), (), theirs.trace, hint.text, answer.strip())
    reason, our_step = _departure(difference, theirs)
    hint = hint or theirs.hints.for_words("departs", reason.text) or theirs.hints.get()
    summary += f"Your engine first departs from teachgrad's at step {reason.step}."
    reason = reason._replace(rule=hint.rule or reason.rule)
    return Verdict("wrong", summary, [reason], theirs.trace, hint.text, answer + our_step)


def _departure(difference: Difference, theirs: Attempt) -> tuple[Reason, str]:
    """The student's step, and what teachgrad's engine does there."""
    own, our = (fact and _moment_of(fact) for fact in difference.sides)
    our_step = f"There, in teachgrad's run: {reason_at(our).text}" if our else ""
    if own and our and difference.topic == "values" and _variable(own) == _variable(our):
        what = difference.sides[0] and _what_differs(difference.sides[0])
        return Reason(own.step, f"{what} is not the same. In yours: {_told(own)}"), our_step
    rule = reason_at(our).rule if our and not isinstance(our.event, events.End) else ""
    if own is None:  # nothing in it matches ours, so take what follows the last step in common
        before = difference.before[0]
        last = _moment_of(before).step if before else 0
        own = theirs.replay.at(min(last + 1, theirs.replay.totals()[0]))
    instead = f" In teachgrad's: {_named(our)}" if our else " teachgrad's has no such step here."
    return Reason(own.step, f"In yours: {_told(own)}{instead}", rule), our_step


def _variable(moment: Moment) -> str:
    """Whose node a pass is at. Two nodes of one kind in the wrong order differ only in this."""
    return moment.names.variable(moment.visit.opening.node) if moment.visit else ""


def _what_differs(fact: Fact) -> str:
    words: dict[type, str] = {
        events.Visit: "The gradient that arrives",
        events.Ran: "What the node sends",
        events.Firing: "What the hook is given",
        events.GradChanged: "What is stored",
    }
    return words.get(type(fact.event), "The result")


def _moment_of(fact: Fact) -> Moment:
    return Moment(fact.segment, step_showing(fact.segment, fact.event))


def _told(moment: Moment) -> str:
    return f"`{describe(moment.segment, moment.event).text}`."


def _named(moment: Moment) -> str:
    """A step without its values."""
    match moment.event:
        case events.Captured():
            return (
                f"`grad()` stops at `{moment.names.node(moment.event.node)}`, which does not run."
            )
        case events.Visit() | events.Ran():
            return f"the node `{moment.names.node(moment.event.node)}`."
        case events.Firing():
            return f"the hook `{moment.names.hook(moment.event.hook)}`."
        case events.GradChanged():
            return f"the `.grad` of `{moment.names.tensor(moment.event.tensor)}` is written."
    return _told(moment)


def _failure(theirs: Attempt, error: Exception, text: str, written: list[str]) -> Verdict:
    message, where, spans = f"{type(error).__name__}: {error}", "", parts.lines_of(text)
    for frame in traceback.extract_tb(error.__traceback__):  # the innermost comes last
        for name in written if frame.filename == parts.FILENAME else ():
            if spans[name].start < (frame.lineno or 0) <= spans[name].stop:
                where = f" Your `{name}` was at `{frame.line}`."
    hint = theirs.hints.for_words("raises", message) or Hint()
    reason = Reason(theirs.error().step, f"{message.rstrip('.')}.{where}", hint.rule)
    return Verdict("wrong", "The program fails on your engine.", [reason], theirs.trace, hint.text)
