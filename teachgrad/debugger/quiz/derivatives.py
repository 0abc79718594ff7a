"""Questions about a node's local derivative. The wrong choices are the usual slips."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress

from teachgrad.debugger.chain_rule import WorkedEdge, Working, work
from teachgrad.debugger.chain_rule.binding import apply
from teachgrad.debugger.chain_rule.edges import is_close, is_pointwise
from teachgrad.debugger.chain_rule.elements import NotWorkable, element, evaluate, index_of
from teachgrad.debugger.chain_rule.notation import in_names, shape_text
from teachgrad.debugger.chain_rule.operands import Scope
from teachgrad.debugger.chain_rule.shapes import shape_of
from teachgrad.debugger.chain_rule.table import entry_for
from teachgrad.debugger.chain_rule.terms import (
    ONE,
    ZERO,
    Call,
    Defined,
    Shape,
    Term,
    call,
    parts_of,
)
from teachgrad.debugger.quiz.question import Choice, Question, question
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.trace import events

MAX_FORMULA = 40
MAX_COMPARED = 16  # elements, by which a wrong choice must be seen to be wrong


def what_derivative(moment: Moment) -> Question | None:
    if not isinstance(moment.event, events.Visit | events.Ran):
        return None
    working = work(moment)
    if working is None or working.step != moment.step or working.node.order:
        return None
    entry = entry_for(working.node.event.name)
    if entry is None or entry.reduces or len(working.node.event.outputs) != 1:
        return None
    scope = Scope(moment.segment, working.node, entry)
    for edge in working.edges:
        if edge.term is None or working.node.inputs.count(_target(working, edge)) > 1:
            continue
        asked = _product(working, edge) or _slope(working, edge, scope)
        if asked:
            return asked._replace(rule="chain-rule", topic=working.node.event.name)
    return None


def _target(working: Working, edge: WorkedEdge) -> int:
    return working.node.event.edges[edge.index][0]


def _slope(working: Working, edge: WorkedEdge, scope: Scope) -> Question | None:
    """For an operation on one element at a time."""
    slope, result = scope.formula(edge.index, grad=ONE), working.node.tensor()
    if slope is None or result is None or slope == ONE or not is_pointwise(slope):
        return None
    right = in_names(slope).text
    if len(right) > MAX_FORMULA or any(isinstance(part, Defined) for part in parts_of(slope)):
        return None
    wrong = [
        Choice(f"`{in_names(slip).text}`", why_not)
        for slip, why_not in _slips(scope, edge, slope)
        if _differ(slip, slope, result.shape)
    ]
    prompt = f"For `{working.heading}`, what is the local derivative with respect to `{edge.to}`?"
    return question(working.step, prompt, f"`{right}`", wrong)


def _slips(scope: Scope, edge: WorkedEdge, slope: Term) -> Iterator[tuple[Term, str]]:
    roles = list(scope.entry.formulas)
    for other in range(len(scope.node.event.edges)):
        if other != edge.index and (theirs := scope.formula(other, grad=ONE)):
            yield theirs, "That is the derivative with respect to the other input."
    yield scope.look_up("result"), "That is the result itself, and not its slope."
    yield scope.look_up(roles[edge.index]), "That is the input itself, and not the slope there."
    yield ONE, "That would pass the gradient on unchanged, as a sum does."
    is_negated = isinstance(slope, Call) and slope.function == "neg"
    if not is_negated:
        yield apply("neg", slope), "The sign is wrong."
    yield ZERO, "Then the result would not depend on it."


def _differ(one: Term, other: Term, shape: Shape) -> bool:
    """Only if this run's numbers show it, since two formulas may be the same function."""
    with suppress(NotWorkable, ValueError):
        for position in range(min(math.prod(shape), MAX_COMPARED)):
            index = index_of(position, shape)
            if not is_close(evaluate(element(one, index)), evaluate(element(other, index))):
                return True
    return False


def _product(working: Working, edge: WorkedEdge) -> Question | None:
    """For a product of matrices: which side the gradient goes on, and what is transposed."""
    match edge.term:
        case Call("@", [Call("T", [other]) as turned, grad]):
            slips = [call("@", other, grad), call("@", grad, turned), call("@", grad, other)]
        case Call("@", [grad, Call("T", [other]) as turned]):
            slips = [call("@", grad, other), call("@", turned, grad), call("@", other, grad)]
        case _:
            return None
    wanted = shape_of(edge.term)
    if wanted is None or len(edge.formula) > MAX_FORMULA:
        return None
    wrong = []
    for slip in slips:
        shape = shape_of(slip)
        if shape is None:
            wrong.append(Choice(f"`{in_names(slip).text}`", "Those shapes cannot be multiplied."))
        elif shape != wanted:
            why_not = f"That has the shape {shape_text(shape)}, and not {shape_text(wanted)}."
            wrong.append(Choice(f"`{in_names(slip).text}`", why_not))
        elif _differ(slip, edge.term, wanted):
            wrong.append(Choice(f"`{in_names(slip).text}`", "It pairs the wrong elements."))
    prompt = f"`{working.heading}` gets `grad`. By its local derivative, what goes to `{edge.to}`?"
    return question(working.step, prompt, f"`{edge.formula}`", wrong)
