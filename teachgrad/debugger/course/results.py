"""Exercises about what a program comes to: its values, or an error."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import EllipsisType
from typing import Any

from teachgrad.debugger.course.answers import plain, resemblance, shown
from teachgrad.debugger.course.attempt import Attempt, Program
from teachgrad.debugger.course.catalogue import definition_of
from teachgrad.debugger.course.departures import reasons_for, step_that_gives
from teachgrad.debugger.course.hints import Hint
from teachgrad.debugger.course.orders import firings_of, why_silent
from teachgrad.debugger.course.verdict import Reason, Verdict, reason_at, unanswered
from teachgrad.debugger.text import listed
from teachgrad.debugger.trace import events

OUTCOMES = ("works", "raises")
ORDINARY_RULES = ("", "chain-rule", "leaves-keep-gradients")  # no surprising step is to blame


def predict_values(program: Program, answers: Mapping[str, Any], *, about: str = "") -> Verdict:
    """The program returns a dict. `answers` has a number, a list, a text or None for each key."""
    if any(answer is ... for answer in answers.values()):
        return unanswered("your prediction")
    run = Attempt(program, "predict_values", about)
    if run.failed:
        return run.failure("The program itself fails.")
    results = results_of(run.result)
    if answers.keys() != results.keys():
        return Verdict("wrong", f"Give a value for each of {_names(results)}, and no other.")
    for at, (name, result) in enumerate(results.items()):
        if not run.accepts(answer := plain(answers[name]), result):
            verb = "is" if at == 1 else "are"
            start = f"{_names(list(results)[:at])} {verb} right. But " if at else ""
            hint = run.hints.for_value(name, answer) or _general_hint(run, name, answer, result)
            hint = hint._replace(rule=hint.rule or run.about)
            reasons = reasons_for(run, name, result, answer)
            if run.exercise is not None and hint.rule in ORDINARY_RULES:
                reasons = _without_rules(step_that_gives(run, name, result) or reasons)
            summary = f"{start}`{name}` is not {shown(answer)}."
            return run.mispredicted(summary, f"`{name}` is {shown(result)}.", hint, reasons)
    return run.right(stated(results))


def predict_outcome(program: Program, answer: str | EllipsisType, *, about: str = "") -> Verdict:
    """`answer` is "works" or "raises"."""
    if answer is ...:
        return unanswered('`"works"` or `"raises"`')
    if answer not in OUTCOMES:
        return Verdict("open", 'Answer with `"works"` or `"raises"`, quotes included.')
    run = Attempt(program, "predict_outcome", about)
    hint = run.hints.get()
    if run.failed and answer == "raises":
        return Verdict("right", "It raises.", [run.error()], run.trace)
    if run.failed:
        return Verdict("wrong", "It raises.", [run.error()], run.trace, hint.text)
    if answer == "works":
        return run.right("It works.")
    moments = list(run.replay.moments())
    writes = [each for each in moments if isinstance(each.event, events.Written)]
    ends = [each for each in moments if isinstance(each.event, events.End)]
    hint = hint._replace(rule=hint.rule or run.about)
    return run.wrong("It runs to its end.", hint, [reason_at((writes or ends or moments)[0])])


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
    model = Attempt(goal) if callable(goal) else None
    if model is not None and model.raised is not None:
        raise model.raised
    wanted = results_of(goal if model is None else model.result)
    run = Attempt(program, "check", about)
    if run.failed:
        return run.failure("The program fails.")
    fired = {each.name: each.moment for each in firings_of(run)}
    for name in fires:
        if name not in fired:
            hint = run.hints.get(f"silent {name}")
            return run.wrong(f"`{name}` does not fire.", hint, why_silent(run, name, 0))
    if not isinstance(run.result, Mapping) or not wanted.keys() <= run.result.keys():
        return run.wrong(f"The program must return a dict with {_names(wanted)}.", Hint(), ())
    results = results_of(run.result)
    for name, value in wanted.items():
        if results[name] is ...:
            return unanswered("your code")
        if not run.accepts(results[name], value):
            own_hooks = _without_rules([reason_at(fired[each]) for each in fires])
            return _missed_goal(run, model, name, results[name], value, own_hooks)
    if shortcut := _shortcut_in(program, run):
        return run.wrong(f"The numbers agree, but {shortcut}.", Hint(), ())
    return run.right(stated(wanted))


def _missed_goal(
    run: Attempt, model: Attempt | None, name: str, actual: Any, goal: Any, own_hooks: list[Reason]
) -> Verdict:
    summary = f"`{name}` comes out as {shown(actual)}."
    answer = f"`{name}` should be {shown(goal)}."
    known = run.hints.for_value(name, actual)
    if model is not None and not run.has_a_pass:
        # A formula by hand leaves no steps, so point to where autograd works the same thing out.
        hint = known or _general_hint(run, name, actual, goal)
        reasons = step_that_gives(model, name, goal)
        reasons = [each._replace(rule=hint.rule) for each in reasons]
        return replace(model.mispredicted(summary, answer, Hint(), reasons), hint=hint.text)
    steps = reasons_for(run, name, actual, goal)
    if actual is None and name.endswith(".grad"):  # no fault in its value explains a missing one
        about_it = run.diagnoses(name.removesuffix(".grad")) + run.diagnoses(name)
        causes = [each for each in about_it if ".grad`" in each.text][:1] or steps
    else:
        causes = run.diagnoses()[:1]
    if known:
        reasons = causes or own_hooks or steps
        return run.wrong(summary, known, reasons if known.rule else _without_rules(reasons), answer)
    if causes:
        return run.wrong(summary, Hint(), causes, answer)
    hint = _general_hint(run, name, actual, goal)
    if run.exercise is not None and run.hints.writes:  # it is a formula that is wrong
        steps = _without_rules(steps)
    return run.wrong(
        summary, hint._replace(rule=hint.rule or run.about), own_hooks or steps, answer
    )


def _without_rules(reasons: Sequence[Reason]) -> list[Reason]:
    """For steps that only show where a value arose. Their own rules are not why it is wrong."""
    return [each._replace(rule="") for each in reasons]


def _general_hint(run: Attempt, name: str, wrong: Any, right: Any) -> Hint:
    hint = run.hints.get(name)
    return hint._replace(text=f"{resemblance(wrong, right)} {hint.text}".strip())


def _shortcut_in(program: Program, run: Attempt) -> str:
    """How a program of the course's reaches its goal without solving the exercise, if it does."""
    if run.exercise is None or run.hints.writes or (found := definition_of(program)) is None:
        return ""
    text, original = ast.unparse(found[0]), ast.unparse(run.exercise.program)
    for piece in run.hints.keeps:
        if piece not in text:
            return f"`{piece}` has to stay in the program"
    if ("backward(" in original or "autograd.grad(" in original) and not run.has_a_pass:
        return "no backward pass computed them"
    for moment in run.replay.moments():
        event = moment.event
        is_set = isinstance(event, events.GradChanged) and event.how == "assigned"
        if is_set and any(getattr(getattr(event, "after", None), "elements", None) or ()):
            return "a `.grad` is set by hand"
    return ""


def results_of(returned: object) -> dict[str, Any]:
    if not isinstance(returned, Mapping):
        raise TypeError('The program must return its results in a dict, as {"x.grad": x.grad}.')
    return {name: plain(value) for name, value in returned.items()}


def _names(names: Sequence[str] | Mapping[str, Any]) -> str:
    return listed((f"`{name}`" for name in names), limit=10)


def stated(results: Mapping[str, Any]) -> str:
    return listed((f"`{name}` is {shown(value)}" for name, value in results.items()), 10) + "."
