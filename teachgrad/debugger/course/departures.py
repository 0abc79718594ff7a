"""From a value that is not the expected one, back to the steps of the run that made it so."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from teachgrad.debugger.course.answers import agree, flat
from teachgrad.debugger.course.attempt import Attempt
from teachgrad.debugger.course.verdict import Reason, reason_at
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.numbers import as_float, tensors_in
from teachgrad.debugger.replay.origins import results_of
from teachgrad.debugger.rules import RULES
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import Value
from teachgrad.debugger.views.describe import outcome_of
from teachgrad.debugger.views.listing import is_about_a_hook

MAX_TWISTS = 2


def reasons_for(run: Attempt, name: str, actual: Any, expected: Any) -> list[Reason]:
    """The step at which `expected` turned into something else, if the run ever had it.

    Failing that, the latest steps on the way to `actual` that are out of the ordinary.
    """
    moments = list(run.replay.moments())
    made = _step_of(moments, name, actual)
    before = moments[: made.step] if made else moments
    if made is not None and actual is None:
        return [reason_at(made)]
    turns = [each for each in before if _turns(each, expected)]
    turns.sort(key=lambda each: not _holds(_left_by(each), actual))  # best if straight to `actual`
    twists = [each for each in reversed(before) if _is_twist(each)]
    if telling := turns[:1] or twists[:MAX_TWISTS]:
        return [reason_at(each) for each in telling]
    if made is not None:
        return [reason_at(_sender_of(made))]
    # The value is in no step, so the program worked it out itself and no rule is to blame.
    last = list(filter(is_about_a_hook, moments))[-1:]
    return [reason_at(each)._replace(rule="") for each in last]


def step_that_gives(run: Attempt, name: str, value: Any) -> list[Reason]:
    """The node that worked out a result, if the trace shows one."""
    made = _step_of(list(run.replay.moments()), name, value)
    return [] if made is None else [reason_at(_sender_of(made))]


def _holds(values: list[Value], wanted: Any) -> bool:
    return not isinstance(wanted, bool) and any(
        each.elements is not None and agree(list(map(as_float, each.elements)), flat(wanted))
        for each in tensors_in(values)
    )


def _step_of(moments: list[Moment], name: str, actual: Any) -> Moment | None:
    """Where a result got its value. A `.grad` is known by its name, all else by its numbers."""
    for moment in reversed(moments):
        event = moment.event
        if not isinstance(event, events.GradChanged | events.GradMissing):
            continue
        if name == f"{moment.names.tensor(event.tensor)}.grad":
            return moment
    shows = [each for each in moments if _holds(results_of(each.event), actual)]
    returned = [each for each in shows if isinstance(each.event, events.End)]
    return next(iter(returned or shows), None)


def _taken_by(moment: Moment) -> Iterator[Value]:
    """What a step replaces, sums up or adds to."""
    event, history = moment.event, moment.running_pass
    if isinstance(event, events.Firing):
        given, _, how = outcome_of(moment.segment, moment.segment.spans[event.id])
        if how:
            yield given
    elif isinstance(event, events.Visit) and history:
        parts = history.deliveries.get(event.node, [])
        if len(parts) > len({each.output for each in parts}):  # some are summed
            yield from (each.value for each in parts)
    elif isinstance(event, events.GradChanged) and event.before and event.after:
        yield event.before


def _left_by(moment: Moment) -> list[Value]:
    if isinstance(moment.event, events.Firing):
        return [outcome_of(moment.segment, moment.segment.spans[moment.event.id])[1]]
    return results_of(moment.event)


def _turns(moment: Moment, expected: Any) -> bool:
    return _holds(list(_taken_by(moment)), expected) and not _holds(_left_by(moment), expected)


def _is_twist(moment: Moment) -> bool:
    match moment.event:
        case events.Cut() | events.Written():
            return not moment.event.span
        case events.Hook():
            return bool(moment.event.moved_from)
        case events.Skipped() | events.Raised():
            return True
        case events.Firing() if not is_about_a_hook(moment):
            return False
        case events.Firing() | events.Visit() | events.GradChanged():
            rule = RULES.get(reason_at(moment).rule)
            return any(_taken_by(moment)) or bool(rule and rule.surprise)
    return False


def _sender_of(moment: Moment) -> Moment:
    """For a write to a leaf's `.grad`, the node that worked the gradient out says more."""
    history, visit = moment.running_pass, moment.visit
    if history and visit and isinstance(moment.event, events.GradChanged):
        deliveries = history.deliveries.get(visit.opening.node, [])
        if len(deliveries) > 1:  # then it is their sum that counts
            return Moment(moment.segment, visit.first)
        for delivery in deliveries:
            if sender := history.visits.get(delivery.sender):
                ran = sender.child(events.Ran)
                return Moment(moment.segment, (ran and ran.step) or sender.first)
    return moment
