"""One edge of a node: its formula, the same worked with the run's numbers, and a short label.

Numbers are joined by "=" only once they have been evaluated and found to give what was sent.
Otherwise "→" leads to what was sent, which is a recorded fact.
"""

from __future__ import annotations

import functools
import math
import weakref
from contextlib import suppress
from typing import NamedTuple

from teachgrad.debugger.chain_rule import notation, terms
from teachgrad.debugger.chain_rule.arithmetic import POINTWISE
from teachgrad.debugger.chain_rule.elements import NotWorkable, element, evaluate, index_of, indices
from teachgrad.debugger.chain_rule.notation import in_names, in_numbers, number_text, shape_text
from teachgrad.debugger.chain_rule.operands import Scope
from teachgrad.debugger.chain_rule.shapes import broadcast, shape_of, stretched_dims
from teachgrad.debugger.chain_rule.table import entry_for
from teachgrad.debugger.chain_rule.terms import ONE, Call, Constant, Defined, Operand, Term, call
from teachgrad.debugger.replay.histories import NodeHistory
from teachgrad.debugger.replay.numbers import as_float, brief, elements_of, is_complex
from teachgrad.debugger.replay.segment import Segment
from teachgrad.debugger.trace.values import TensorValue, Value

MAX_LINE = 110  # of a formula in numbers; a longer one is given in shapes
MAX_LABEL = 20
_DIGITS = (4, 6, 9, 17)  # tried in turn, since 1 − 0.99999² is lost in four
_TOLERANCE = {"float16": 1e-2, "bfloat16": 3e-2}

_labels: weakref.WeakKeyDictionary[Segment, dict[tuple[int, int], str]]
_labels = weakref.WeakKeyDictionary()


class Numbers(NamedTuple):
    worked: str
    example: str = ""  # one element of a larger tensor
    doubt: str = ""  # set if the recorded numbers do not give what was sent


def fitted_formula(scope: Scope, edge: int) -> Term | None:
    """With the sum that undoes broadcasting, or the copies that undo a reduction."""
    term, wanted = scope.formula(edge), scope.input_shape(edge)
    if term is None or wanted is None or isinstance(term, Constant):
        return term
    shape = shape_of(term)
    if shape is None and is_pointwise(term) and (result := scope.node.tensor()):
        shape = broadcast(result.shape, wanted) if not scope.entry.reduces else wanted
    if shape is None and scope.entry.reduces and all(map(_is_gradient, terms.operands_of(term))):
        return call("copied", term, Operand("dim"), Constant(wanted))
    whole = None if shape is None else broadcast(shape, wanted)
    if shape is None or whole is None:
        return term
    if shape != whole:
        term = call("copied", term, Constant(stretched_dims(shape, whole)), Constant(whole))
    if wanted != whole:
        term = call("summed", term, Constant(stretched_dims(wanted, whole)), Constant(wanted))
    return term


def _is_gradient(operand: Operand) -> bool:
    return operand.is_gradient or operand.value is None


def is_pointwise(term: Term) -> bool:
    """Whether the formula is `grad` times a local derivative, element by element."""
    return all(part.function in POINTWISE for part in terms.parts_of(term) if type(part) is Call)


def formula_text(term: Term) -> str:
    defined = {part.name: part.term for part in terms.parts_of(term) if isinstance(part, Defined)}
    clauses = [f"{name} = {in_names(each).text}" for name, each in reversed(defined.items())]
    return in_names(term).text + (f"; where {'; '.join(clauses)}" if clauses else "")


def value_text(value: Value) -> str:
    if isinstance(value, TensorValue) and notation.is_small(value):
        return notation.tensor_text(value).text
    return brief(value)


def in_the_runs_numbers(term: Term, sent: Value) -> Numbers:
    result = value_text(sent)
    if isinstance(term, Constant):
        return Numbers(result)
    if isinstance(sent, TensorValue):
        with suppress(NotWorkable):
            return _checked(term, sent)
    operands = notation.shown_operands(term)
    # Numbers that were not checked may be stale, unless they are gradients or positions.
    is_safe = all(each.is_gradient or _is_positions(each) for each in operands)
    text = in_numbers(term).text
    if not is_safe or len(text) > MAX_LINE:
        text = notation.in_shapes(term).text
    return Numbers(result if isinstance(term, Operand) else f"{text} → {result}")


def _is_positions(operand: Operand) -> bool:
    return operand.value is None or "float" not in operand.value.dtype


def _checked(term: Term, sent: TensorValue) -> Numbers:
    numbers = [as_float(each) for each in elements_of(sent) or ()]
    if not numbers or shape_of(term) != sent.shape:
        raise NotWorkable
    result, tolerance = value_text(sent), _TOLERANCE.get(sent.dtype, 1e-3)
    tensors = [sent, *(each.value for each in notation.shown_operands(term))]
    if all(each and notation.is_small(each) for each in tensors):
        spelt = [element(term, index) for index in indices(sent.shape)]
        digits = _digits_needed(spelt, numbers, tolerance)
        text = in_numbers(term, digits).text if digits else ""
        if text == result:
            return Numbers(result)
        if text and len(text) <= MAX_LINE:
            needs_example = len(numbers) > 1 and _has_sums(term)
            example = _example(term, sent, numbers, tolerance)[0] if needs_example else ""
            return Numbers(f"{text} = {result}", example)
    example, doubt = _example(term, sent, numbers, tolerance)
    if isinstance(term, Operand):
        return Numbers(result, doubt=doubt)
    shapes = in_names(term) if doubt else notation.in_shapes(term)
    return Numbers(f"{shapes.text} → {result}", example, doubt)


def _has_sums(term: Term) -> bool:
    functions = {part.function for part in terms.parts_of(term) if isinstance(part, Call)}
    return bool(functions & {"@", "sum", "mean", "summed"})


def _example(
    term: Term, sent: TensorValue, numbers: list[float], tolerance: float
) -> tuple[str, str]:
    """The largest element in numbers, or else the reason to doubt them."""
    sizes = [math.inf if math.isnan(each) else abs(each) for each in numbers]
    position = sizes.index(max(sizes))
    index, number = index_of(position, sent.shape), numbers[position]
    spelt = element(term, index)
    place = f"at [{', '.join(map(str, index))}]: " if len(numbers) > 1 else ""
    if digits := _digits_needed([spelt], [number], tolerance):
        text, result = in_numbers(spelt, digits).text, number_text(number)
        return ("" if text == result else f"{place}{text} = {result}"), ""
    outcome = f"{in_numbers(spelt).text} gives {number_text(evaluate(spelt))}"
    return "", (
        f"With the recorded numbers {place}{outcome}, but the node sent {number_text(number)}. "
        "Either the engine rounds or treats this point specially, or a saved tensor was changed "
        "unseen, as by `.data` or a pack hook."
    )


def _digits_needed(spelt: list[Term], numbers: list[float], tolerance: float) -> int:
    """With how many digits the text gives these numbers. 0 if it never does."""
    floor = 1e-6 * max((abs(each) for each in numbers if math.isfinite(each)), default=0)
    for digits in _DIGITS:
        values = (evaluate(each, digits) for each in spelt)
        if all(is_close(*pair, tolerance, floor) for pair in zip(values, numbers, strict=True)):
            return digits
    return 0


def is_close(one: float, other: float, tolerance: float = 1e-3, floor: float = 0) -> bool:
    if math.isnan(one) or math.isnan(other):
        return math.isnan(one) and math.isnan(other)
    return math.isclose(one, other, rel_tol=tolerance, abs_tol=floor)


def broadcast_note(term: Term, to: str) -> str:
    match term:
        case Call("summed", [source, _, Constant(small)]) if large := shape_of(source):
            if broadcast(small, large) == large and math.prod(large) > math.prod(small) > 0:
                uses = times(math.prod(large) // math.prod(small))
                return (
                    f"`{to}` was broadcast from {shape_text(small)} to {shape_text(large)}. Each "
                    f"element was used {uses}, so the gradients of those uses add up."
                )
    return ""


def times(count: int) -> str:
    return "twice" if count == 2 else f"{count:,} times"


def local_derivative(segment: Segment, node: int, edge: int) -> float | None:
    """The slope along an edge whose two ends are single numbers, if the trace has it."""
    scope = _scope(segment, node)
    result = scope.node.tensor() if scope else None
    if scope is None or result is None or len(scope.node.event.outputs) != 1:
        return None
    term, shape = scope.formula(edge, grad=ONE), scope.input_shape(edge)
    if term is None or shape is None or math.prod(shape) != 1 or math.prod(result.shape) != 1:
        return None
    try:
        return evaluate(element(term, (0,) * max(len(shape), len(shape_of(term) or ()))))
    except NotWorkable:
        return None


def edge_label(segment: Segment, node: int, edge: int) -> str:
    """What happens to a gradient along an edge, in a few characters, or "" if that takes more."""
    labels = _labels.setdefault(segment, {})
    if (node, edge) not in labels:
        label = _label(segment, node, edge)
        labels[node, edge] = label if len(label) <= MAX_LABEL else ""
    return labels[node, edge]


@functools.lru_cache(64)  # it is asked for each edge, and reads them all
def is_about_complex_numbers(segment: Segment, node: NodeHistory) -> bool:
    """Then the table's formulas lack their conjugates, and cannot be worked."""
    event = node.event
    inputs = [segment.nodes[at].tensor(nr) for at, nr in event.edges if at in segment.nodes]
    return any(map(is_complex, [*inputs, *event.outputs]))


def _scope(segment: Segment, node: int) -> Scope | None:
    history = segment.nodes.get(node)
    entry = entry_for(history.event.name) if history else None
    if history is None or is_about_complex_numbers(segment, history):
        return None
    if entry is None or "tensors" in entry.formulas:
        return None  # an edge of a list has no slope or label of its own
    return Scope(segment, history, entry)


def _label(segment: Segment, node: int, edge: int) -> str:
    if (slope := local_derivative(segment, node, edge)) is not None:
        return f"× {number_text(slope)}"
    scope = _scope(segment, node)
    term = fitted_formula(scope, edge) if scope else None
    if scope is None or term is None:
        return ""
    ending = ""
    while isinstance(term, Call) and term.function in ("summed", "copied"):
        ending, term = ending or (", sum" if term.function == "summed" else ", copy"), term.args[0]
    match term:
        case Operand(is_gradient=True):
            return ending.removeprefix(", ") or "× 1"
        case Call("@", [left, Operand(is_gradient=True)]):
            return f"{in_names(left).within(terms.PRODUCT)} @"
        case Call("@", [Operand(is_gradient=True), right]):
            return f"@ {in_names(right).within(terms.POWER)}"
        case Call("T" | "transpose" | "permute", [Operand(is_gradient=True), *_]):
            return "transpose"
        case Call("reshape"):
            return "reshape"
    factor = scope.formula(edge, grad=ONE)
    if factor is None or not is_pointwise(term) or len(scope.node.event.outputs) != 1:
        return ""
    if any(isinstance(part, Defined) for part in terms.parts_of(factor)):
        return ""
    ending = ending.removesuffix(", copy")
    if isinstance(factor, Call) and factor.function == "/" and factor.args[0] == ONE:
        return f"÷ {in_names(factor.args[1]).within(terms.POWER)}{ending}"
    return f"× {in_names(factor).within(terms.PRODUCT)}{ending}"
