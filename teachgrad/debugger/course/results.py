"""Exercises about what a program comes to: its values, or an error."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import EllipsisType
from typing import Any

from teachgrad.debugger.course.departures import agree, plain, reasons_for, shown
from teachgrad.debugger.course.orders import firings_of, why_silent
from teachgrad.debugger.course.verdict import Grade, Program, Run, Verdict, reason_at, unanswered
from teachgrad.debugger.text import listed
from teachgrad.debugger.trace import events

OUTCOMES = ("works", "raises")


def predict_values(program: Program, answers: Mapping[str, Any], *, about: str = "") -> Verdict:
    """The program returns a dict. `answers` has a number, a list, a text or None for each key."""
    if any(answer is ... for answer in answers.values()):
        return unanswered("your prediction")
    run = Run(program, about)
    if run.failed:
        return run.failure("The program itself fails.")
    results = _results_of(run.result)
    if answers.keys() != results.keys():
        return Verdict("wrong", f"Give a value for each of {_names(results)}, and no other.")
    for at, (name, result) in enumerate(results.items()):
        if not agree(answer := plain(answers[name]), result):
            verb = "is" if at == 1 else "are"
            start = f"{_names(list(results)[:at])} {verb} right. But " if at else ""
            summary = f"{start}`{name}` is {shown(result)}, not {shown(answer)}."
            return run.wrong(summary, *run.on_topic(reasons_for(run, name, result, answer)))
    return run.right(_stated(results))


def predict_outcome(program: Program, answer: str | EllipsisType, *, about: str = "") -> Verdict:
    """`answer` is "works" or "raises"."""
    if answer not in OUTCOMES:
        return unanswered('`"works"` or `"raises"`')
    run = Run(program, about)
    if run.failed:
        grade: Grade = "right" if answer == "raises" else "wrong"
        return Verdict(grade, "It raises.", [run.error()], run.trace)
    if answer == "works":
        return run.right("It works.")
    moments = list(run.replay.moments())
    writes = [each for each in moments if isinstance(each.event, events.Written)]
    ends = [each for each in moments if isinstance(each.event, events.End)]
    return run.wrong(
        "It runs to its end.", *run.on_topic([reason_at((writes or ends or moments)[0])])
    )


def check(
    program: Program,
    goal: Program | Mapping[str, Any],
    *,
    fires: Sequence[str] = (),
    about: str = "",
) -> Verdict:
    """For code that the student writes: the program must return the same dict as `goal`.

    `goal` gets there another way, such as by a formula. The hooks named in `fires` must fire.
    """
    wanted = _results_of(goal() if callable(goal) else goal)
    run = Run(program, about)
    if run.failed:
        return run.failure("The program fails.")
    fired = {each.name: each.moment for each in firings_of(run)}
    for name in fires:
        if name not in fired:
            return run.wrong(f"`{name}` does not fire.", *why_silent(run, name, 0))
    if not isinstance(run.result, Mapping) or not wanted.keys() <= run.result.keys():
        return run.wrong(f"The program must return a dict with {_names(wanted)}.")
    results = _results_of(run.result)
    for name, value in wanted.items():
        if not agree(results[name], value):
            summary = f"`{name}` should be {shown(value)}, but is {shown(results[name])}."
            own_hooks = [reason_at(fired[each]) for each in fires]
            reasons = (
                run.diagnoses()[:1] or own_hooks or reasons_for(run, name, results[name], value)
            )
            return run.wrong(summary, *run.on_topic(reasons))
    return run.right(_stated(wanted))


def _results_of(returned: object) -> dict[str, Any]:
    if not isinstance(returned, Mapping):
        raise TypeError('The program must return its results in a dict, as {"x.grad": x.grad}.')
    return {name: plain(value) for name, value in returned.items()}


def _names(names: Sequence[str] | Mapping[str, Any]) -> str:
    return listed((f"`{name}`" for name in names), limit=10)


def _stated(results: Mapping[str, Any]) -> str:
    return listed((f"`{name}` is {shown(value)}" for name, value in results.items()), 10) + "."
