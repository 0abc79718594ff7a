"""Predictions of an order: of the hooks as they fire, or of the nodes as a pass reaches them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import EllipsisType
from typing import NamedTuple, TypeAlias

from teachgrad.debugger.course.attempt import Attempt, Program
from teachgrad.debugger.course.hints import Hint
from teachgrad.debugger.course.verdict import Reason, Verdict, reason_at, unanswered
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.text import listed
from teachgrad.debugger.trace import events
from teachgrad.debugger.views.listing import is_about_a_hook

Answer: TypeAlias = Sequence[str | Callable[..., object] | EllipsisType] | str | EllipsisType


class Happening(NamedTuple):
    name: str
    moment: Moment


def predict_hooks(program: Program, order: Answer, *, about: str = "") -> Verdict:
    """`order` names the program's hooks, once for each firing. `retain_grad` counts as one."""
    if (guess := _names_in(order)) is None:
        return unanswered("the names of the hooks in the order in which they fire")
    run = Attempt(program, "predict_hooks", about)
    if run.failed:
        return run.failure("The program itself fails.")
    known = {
        "retain_grad" if hook.event.kind == "retain_grad" else hook.event.name
        for segment in run.replay.segments()
        for hook in segment.hooks.values()
        if hook.event.origin != "engine" or hook.event.kind == "retain_grad"
    }
    return _compare(run, guess, firings_of(run), known, "hook")


def predict_nodes(program: Program, order: Answer, *, about: str = "") -> Verdict:
    """`order` names the variables whose nodes the passes reach. Unnamed nodes are left out."""
    if (guess := _names_in(order)) is None:
        return unanswered("the names of the variables in the order in which their nodes run")
    run = Attempt(program, "predict_nodes", about)
    if run.failed:
        return run.failure("The program itself fails.")
    visits = [
        Happening(name, moment)
        for moment in run.replay.moments()
        if isinstance(moment.event, events.Visit)
        and (name := moment.names.variable(moment.event.node))
    ]
    known = {c.names.variable(node) for c in run.replay.segments() for node in c.nodes} - {""}
    return _compare(run, guess, visits, known, "node")


def firings_of(run: Attempt) -> list[Happening]:
    found = []
    for moment in filter(is_about_a_hook, run.replay.moments()):
        if isinstance(moment.event, events.Firing):
            found.append(Happening(moment.segment.hooks[moment.event.hook].event.name, moment))
        elif isinstance(moment.event, events.GradChanged):
            found.append(Happening("retain_grad", moment))
    return found


def _names_in(order: Answer) -> list[str] | None:
    if isinstance(order, str):
        return order.replace(",", " ").split()
    if isinstance(order, EllipsisType) or ... in order:
        return None
    return [str(getattr(each, "__name__", each)) for each in order]


def _compare(
    run: Attempt, guess: list[str], truth: list[Happening], known: set[str], noun: str
) -> Verdict:
    names = [each.name for each in truth]
    if guess == names:
        return run.right(" → ".join(f"`{name}`" for name in names) or f"No {noun} has a turn.")
    if strangers := [name for name in guess if name not in known]:
        choices = listed((f"`{name}`" for name in sorted(known)), limit=20) or "none"
        return Verdict("wrong", f"No {noun} is called `{strangers[0]}`. There are {choices}.")

    pairs = enumerate(zip(guess, names, strict=False))
    at = next((at for at, (one, other) in pairs if one != other), min(len(guess), len(names)))
    openings = {0: "", 1: "The first name is right. "}
    start = openings.get(at, f"The first {at} names are right. ")
    since = truth[at - 1].moment.step if at else 0
    answer = "The order is " + " → ".join(f"`{name}`" for name in names) + "." if names else ""
    if at == len(guess):
        summary = f"{start}The run goes on where you stop."
        return _departs(run, summary, answer, run.hints.get(), [reason_at(truth[at].moment)], since)
    said = guess[at]
    if expected := next((each for each in truth[at:] if each.name == said), None):
        summary = f"{start}`{said}` does not come {'next' if at else 'first'}."
        reasons: Sequence[Reason] = [_why_first(truth[at].moment, expected.moment, since)]
    elif noun == "hook":
        summary = f"{start}`{said}` does not fire{' again' * (said in names)}."
        reasons = run.on_topic(run.about, why_silent(run, said, since), since)
    else:
        summary = f"{start}The node of `{said}` is not reached{' again' * (said in names)}."
        reasons = [_why_unreached(run, said, truth[:at])]
    return _departs(run, summary, answer, run.hints.get(f"said {said}"), reasons, since)


def _departs(
    run: Attempt, summary: str, answer: str, hint: Hint, reasons: Sequence[Reason], since: int
) -> Verdict:
    """The step's own line is not shown, as it would name what comes next."""
    pointer = "The replay shows why."
    reasons = [each._replace(pointer=pointer) for each in run.on_topic(hint.rule, reasons, since)]
    return run.mispredicted(summary, answer, hint, reasons)


def _why_first(actual: Moment, expected: Moment, since: int) -> Reason:
    """Between hooks on two nodes, it is the choice of node that decides."""
    visit = actual.visit
    if visit and visit is not expected.visit and visit.first > since:
        reached = reason_at(Moment(actual.segment, visit.first))
        if reached.rule in ("latest-first", "leaves-jump-the-queue"):
            return reached
    return reason_at(actual)


def why_silent(run: Attempt, name: str, since: int) -> list[Reason]:
    """Why the hook of this name does not fire after step `since`."""
    registration = None
    for moment in run.replay.moments():
        event, hooks = moment.event, moment.segment.hooks
        if isinstance(event, events.Hook) and event.name == name:
            registration = moment
        elif isinstance(event, events.Skipped | events.Removed) and moment.step > since:
            is_skipped = isinstance(event, events.Skipped)
            is_ours = event.hook in hooks and hooks[event.hook].event.name == name
            if is_ours and (is_skipped or _goes_on_after(moment)):
                return [reason_at(moment)]
        elif isinstance(event, events.Captured) and moment.step > since and moment.node:
            on_node = moment.segment.hooks_on(moment.node)
            if any(each.event.name == name and each.event.kind != "tensor" for each in on_node):
                return [reason_at(moment)]
    if (diagnosed := run.diagnoses(name)[:1]) or registration is None:
        return diagnosed
    rule = registration.segment.kind_of_hook(getattr(registration.event, "id", 0)).rule
    return [reason_at(registration)._replace(rule=rule)]  # the rule for when its kind fires


def _goes_on_after(moment: Moment) -> bool:
    """Whether there is still a call or a pass in which a hook might have fired."""
    later = moment.segment.steps[moment.step - moment.segment.first :]
    return any(isinstance(event, events.Pass | events.Call | events.Visit) for event in later)


def _why_unreached(run: Attempt, name: str, before: list[Happening]) -> Reason:
    if earlier := [each.moment for each in before if each.name == name]:
        return reason_at(earlier[-1])._replace(rule="wait-for-all-consumers")
    kinds = events.Cut | events.Pass
    clues = (moment for moment in run.replay.moments() if isinstance(moment.event, kinds))
    return reason_at(next(clues, run.replay.at(1)))
