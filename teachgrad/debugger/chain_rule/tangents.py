"""Forward mode: a result's tangent is the sum, over the inputs, of local derivative times tangent.

The local derivatives are those of backward. Where a formula only multiplies `grad` element by
element, the input's tangent takes the place of `grad`. formulas/tangents.toml has the others.
"""

from __future__ import annotations

import ast
import functools
import weakref
from dataclasses import dataclass, field
from itertools import groupby

import msgspec

from teachgrad.debugger.chain_rule import spelling
from teachgrad.debugger.chain_rule.arithmetic import POINTWISE
from teachgrad.debugger.chain_rule.binding import apply, bind
from teachgrad.debugger.chain_rule.edges import formula_text, value_text
from teachgrad.debugger.chain_rule.notation import Text, in_names
from teachgrad.debugger.chain_rule.operands import Scope
from teachgrad.debugger.chain_rule.recorded import literal
from teachgrad.debugger.chain_rule.shapes import broadcast, shape_of, stretched_dims
from teachgrad.debugger.chain_rule.table import Entry, entry_for, parsed, tangent_formula_for
from teachgrad.debugger.chain_rule.terms import (
    ATOM,
    WORDS,
    ZERO,
    Call,
    Constant,
    Defined,
    Operand,
    Shape,
    Term,
    call,
    operands_of,
)
from teachgrad.debugger.chain_rule.working import WorkedEdge, add_numbers
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import NodeHistory
from teachgrad.debugger.replay.numbers import is_complex, tensors_in
from teachgrad.debugger.replay.segment import Segment
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import Group, TensorValue, Value

JACOBIAN = "the operation's Jacobian, times the tangents of its inputs"
LINEAR = "The operation is linear, so it does to the tangents what it did to the values."


_places: weakref.WeakKeyDictionary[Segment, dict[int, events.Place | None]]
_places = weakref.WeakKeyDictionary()


@dataclass
class WorkedTangent:
    heading: str  # "y = sin(x)"
    rule: WorkedEdge  # its `to` is "d(y)", and its `sent` is that tangent
    notes: list[str] = field(default_factory=list)


def work_tangent(moment: Moment) -> WorkedTangent | None:
    """None unless the step takes tangents through an operation."""
    event = moment.event
    if not isinstance(event, events.Tangent):
        return None
    tangents = [each for each in event.tangents if each is not None]
    found = tangents[0] if len(tangents) == 1 else Group("tuple", list(tangents))
    rule = WorkedEdge(0, "d(result)", JACOBIAN, value_text(found), sent=found, delivered=found)
    entry = entry_for(event.name)
    if entry is None or not event.outputs or any(map(is_complex, event.inputs + event.outputs)):
        return WorkedTangent("", rule)
    scope = _TangentScope(moment, event, entry)
    forward, result = scope.forward().text, in_names(scope.look_up("result")).text
    worked = WorkedTangent(forward if forward == result else f"{result} = {forward}", rule)
    rule.to, formula = f"d({result})", tangent_formula_for(event.name)
    if formula == "linear":
        rule.formula = in_names(bind(parsed(entry.forward), scope.tangent_or_setting)).text
        worked.notes.append(LINEAR)
    elif isinstance(found, TensorValue):
        term = bind(parsed(formula), scope.look_up) if formula else _sum_over_inputs(scope)
        if term is not None:
            rule.term = _filling(term, found.shape)
            rule.formula = formula_text(rule.term)
            add_numbers(rule)
    return worked


def _sum_over_inputs(scope: _TangentScope) -> Term | None:
    summands = []
    for edge, role in enumerate(scope.entry.formulas):
        tangent = scope.look_up(f"d_{role}")
        if isinstance(tangent, Operand):
            backward = scope.formula(edge)
            if backward is None or (summand := _run_forwards(backward, tangent, scope)) is None:
                return None
            summands.append(summand)
    return functools.reduce(functools.partial(apply, "+"), summands) if summands else None


def _run_forwards(backward: Term, tangent: Operand, scope: _TangentScope) -> Term | None:
    """Where backward copies `grad` to many elements, as at a reduction, forward mode sums."""
    grads = [each for each in operands_of(backward) if each.is_gradient]
    if not grads:
        return backward if backward == ZERO else None
    term, result = _with_tangent(backward, tangent), scope.node.tensor()
    small, given = shape_of(grads[0]), shape_of(tangent)
    if term is None or small is None or given is None or result is None:
        return None
    whole = broadcast(small, given, shape_of(term) or ())
    if whole is None:
        return None
    if whole != small:
        return call("summed", term, Constant(stretched_dims(small, whole)), Constant(result.shape))
    return term if small == result.shape else call("reshape", term, Constant(result.shape))


def _with_tangent(term: Term, tangent: Operand) -> Term | None:
    """The formula with `tangent` for `grad`. None unless that is used element by element."""
    if not any(each.is_gradient for each in operands_of(term)):
        return term
    if isinstance(term, Defined):
        return _with_tangent(term.term, tangent)
    if not isinstance(term, Call):
        return tangent
    args = [arg for each in term.args if (arg := _with_tangent(each, tangent)) is not None]
    is_whole = term.function in POINTWISE and len(args) == len(term.args)
    return Call(term.function, tuple(args)) if is_whole else None


def _filling(term: Term, shape: Shape) -> Term:
    """The tangent of an input that was broadcast is broadcast with it."""
    own = shape_of(term)
    if isinstance(term, Constant) or own is None or own == shape or broadcast(own, shape) != shape:
        return term
    return call("copied", term, Constant(stretched_dims(own, shape)), Constant(shape))


class _TangentScope(Scope):
    """There is no graph in forward mode, so the operands come from the event itself."""

    def __init__(self, moment: Moment, event: events.Tangent, entry: Entry) -> None:
        outputs = [_as_output(each, at) for at, each in enumerate(event.outputs)]
        as_node = events.Node(0, event.name, 0, [], outputs, event.saved, at=event.at)
        as_node.settings = event.settings
        super().__init__(moment.segment, NodeHistory(as_node, moment.step, moment.span), entry)
        self._inputs = dict(zip(entry.formulas, event.inputs, strict=False))
        self._given = dict(zip(entry.formulas, event.given, strict=False))
        tensors = {
            role: _name_of(self.segment, value)
            for role, value in self._inputs.items()
            if isinstance(value, TensorValue)
        }
        self._spelt = {}
        if not _shares_its_expression(moment, event):
            self._spelt = spelling.operands_in_source(self.segment, self.node, entry, tensors)

    def tangent_or_setting(self, name: str) -> Term:
        if name == "tensors":
            return Operand("their tangents")
        return self.look_up(f"d_{name}" if name in self._inputs else name)

    def input_shape(self, edge: int) -> Shape | None:
        values = list(self._inputs.values())[edge : edge + 1]
        return values[0].shape if values and isinstance(values[0], TensorValue) else None

    def _find(self, name: str) -> Term:
        if name == "tensors":
            return Operand("its inputs")
        if name.startswith("d_"):
            role = name.removeprefix("d_")
            tangent = self._given.get(role)
            if not isinstance(tangent, TensorValue):
                return ZERO
            return Operand(f"d({in_names(self.look_up(role)).text})", tangent)
        value = self._inputs.get(name)
        if isinstance(value, TensorValue):
            known = _name_of(self.segment, value)
            text = Text(known) if known else self._name_of_untracked(name, value)
            if not known and text.text == name:
                text = _expression_of(self.segment, value) or text
            return Operand(text.text, value, text.binding)
        if name.startswith("given ") and name.removeprefix("given ") in self._inputs:
            return Constant(self._inputs[name.removeprefix("given ")] is not None)
        number = literal(value)
        return super()._find(name) if number is None else Constant(number)

    def _name_of_result(self, output: int) -> Text:
        made = self.node.tensor(output)
        if made and (known := _name_of(self.segment, made)):
            inputs = tensors_in(self._inputs.values())
            is_reused = any(_name_of(self.segment, each) == known for each in inputs)
            return Text(f"new {known}", WORDS) if is_reused else Text(known)
        return self.forward() if output == 0 else Text("result")


def _place_of(segment: Segment, tensor: TensorValue) -> events.Place | None:
    """Where the expression with this value stands. Its last operation gives the value."""
    if segment not in _places:
        found = _places[segment] = {}
        steps = (each for each in segment.steps if isinstance(each, events.Tangent))
        for at, run in groupby(steps, key=lambda each: each.at):
            *_, last = run
            if len(results := segment.names.returned(last)) == 1:
                found.update((each.id, at) for each in tensors_in(results))
    return _places[segment].get(tensor.id)


def _name_of(segment: Segment, tensor: TensorValue) -> str:
    """Its variable, or ""."""
    reading = segment.syntax.read(_place_of(segment, tensor))
    target = reading.targets[0] if reading.targets and not reading.unpacks else ""
    return segment.names.known(tensor.id) or target


def _expression_of(segment: Segment, tensor: TensorValue) -> Text | None:
    place = _place_of(segment, tensor)
    text = segment.syntax.read(place).text
    is_closed = isinstance(segment.syntax.node_at(place), ast.Call | ast.Subscript)
    return Text(text, ATOM if is_closed and not text.endswith("…") else WORDS) if text else None


def _shares_its_expression(moment: Moment, event: events.Tangent) -> bool:
    """Whether an earlier operation in it may have rearranged the operands that it names."""
    position = moment.step - moment.segment.first
    before = moment.segment.steps[max(0, position - 2) : position]
    alongside = (each for each in before if type(each) is events.Tangent and each.at == event.at)
    return any(each.name != event.name for each in alongside)


def _as_output(value: Value, position: int) -> Value:
    """A result, described as a node's event would describe it."""
    if isinstance(value, TensorValue):
        return msgspec.structs.replace(value, node=-1, output=position)
    return value
