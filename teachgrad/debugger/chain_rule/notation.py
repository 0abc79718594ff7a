"""A term as text: in the user's names, in the run's numbers, or in shapes."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from teachgrad.debugger.chain_rule import terms
from teachgrad.debugger.chain_rule.shapes import shape_of
from teachgrad.debugger.chain_rule.table import wordings
from teachgrad.debugger.chain_rule.terms import Call, Constant, Defined, Operand, Shape, Term
from teachgrad.debugger.replay.numbers import elements_of, number
from teachgrad.debugger.text import listed
from teachgrad.debugger.trace.values import Number, TensorValue

DIGITS = 4
MAX_INLINE = 8  # elements that are spelt out within a line
MAX_LISTED = 4  # of the tensors in a list
MAX_TERMS = 8  # of a sum that is written out in full

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_FIELD = re.compile(r"\{(\d+)(?::(\w+))?\}")
_OPERATORS = {
    "or": (" or ", terms.LOGIC),
    "and": (" and ", terms.LOGIC),
    "==": (" == ", terms.COMPARISON),
    "!=": (" ≠ ", terms.COMPARISON),
    "<": (" < ", terms.COMPARISON),
    "<=": (" ≤ ", terms.COMPARISON),
    ">": (" > ", terms.COMPARISON),
    ">=": (" ≥ ", terms.COMPARISON),
    "+": (" + ", terms.SUM),
    "-": (" − ", terms.SUM),
    "*": (" · ", terms.PRODUCT),
    "/": (" / ", terms.PRODUCT),
    "@": (" @ ", terms.PRODUCT),
}


class Text(NamedTuple):
    text: str
    binding: int = terms.ATOM

    def within(self, binding: int) -> str:
        """In brackets, unless it binds at least this tightly."""
        return self.text if self.binding >= binding else f"({self.text})"


def in_names(term: Term) -> Text:
    def name(part: Term) -> Text | None:
        if isinstance(part, Operand):
            return Text(part.name, part.binding)
        return Text(part.name) if isinstance(part, Defined) else None

    return _Writer(name).write(term)


def in_numbers(term: Term, digits: int = DIGITS) -> Text:
    """A tensor that is large, or whose elements were not recorded, is given by its shape."""

    def numbers(part: Term) -> Text | None:
        if isinstance(part, Operand) and part.value and is_small(part.value):
            return tensor_text(part.value, digits)
        return _as_shape(part) if isinstance(part, Operand) else None

    return _Writer(numbers, digits).write(term)


def in_shapes(term: Term) -> Text:
    def shape(part: Term) -> Text | None:
        if isinstance(part, Operand) and part.value and len(elements_of(part.value) or ()) == 1:
            return tensor_text(part.value)
        is_transposed = isinstance(part, Call) and part.function == "T" and shape_of(part)
        return _as_shape(part) if is_transposed or isinstance(part, Operand | Defined) else None

    return _Writer(shape).write(term)


def shown_operands(term: Term) -> list[Operand]:
    """Those that appear in the text, in its order. A wording may leave some arguments out."""
    found: list[Operand] = []

    def note(part: Term) -> None:
        if isinstance(part, Operand) and part not in found:
            found.append(part)

    _Writer(note).write(term)
    return found


def _as_shape(term: Term) -> Text:
    """One with no dims keeps its name, since "[]" says nothing."""
    shape = shape_of(term)
    return Text(shape_text(shape)) if shape else in_names(term)


def shape_text(shape: Shape) -> str:
    return f"[{'×'.join(map(str, shape))}]" if shape else "a scalar"


def is_small(tensor: TensorValue) -> bool:
    return 0 < len(elements_of(tensor) or ()) <= MAX_INLINE


def number_text(value: Number, digits: int = DIGITS) -> str:
    if isinstance(value, float):
        if value.is_integer() and abs(value) < 1e6:
            return str(int(value))
        return f"{value:.{digits}g}"
    return number(value)


def tensor_text(tensor: TensorValue, digits: int = DIGITS) -> Text:
    """A small tensor, with `;` between its rows."""
    texts = [number_text(each, digits) for each in elements_of(tensor) or ()]
    if len(texts) == 1:
        return _number(texts[0])
    width = tensor.shape[-1]
    rows = [" ".join(texts[at : at + width]) for at in range(0, len(texts), width)]
    return Text(f"[{'; '.join(rows)}]")


def _number(text: str) -> Text:
    if text.startswith("-"):
        return Text(text, terms.NEGATION)
    return Text(text, terms.POWER if "e" in text[1:] and text[0].isdigit() else terms.ATOM)


def _setting_text(value: Any) -> str:
    if isinstance(value, slice):
        ends = ["" if each is None else str(each) for each in (value.start, value.stop)]
        return ":".join(ends) + (f":{value.step}" if value.step else "")
    return "…" if value is ... else str(value)


class _Writer:
    """`replace` gives the text of an operand, or of any part that is not to be written out."""

    def __init__(self, replace: Callable[[Term], Text | None], digits: int = DIGITS) -> None:
        self._replace = replace
        self._digits = digits

    def write(self, term: Term) -> Text:
        if replaced := self._replace(term):
            return replaced
        match term:
            case Constant(float() | int() as value):
                return _number(number_text(value, self._digits))
            case Constant(value):
                return Text(repr(value))
            case Operand():
                return Text(term.name, term.binding)
            case Defined():
                return self.write(term.term)
        return self._call(term)

    def _call(self, term: Call) -> Text:
        match term.function, term.args:
            case function, _ if function in _OPERATORS:
                return self._operation(term)
            case "neg", [inner]:
                return Text("−" + self.write(inner).within(terms.POWER), terms.NEGATION)
            case "not", [inner]:
                return Text("not " + self.write(inner).within(terms.ATOM), terms.COMPARISON)
            case "**", [base, exponent]:
                return self._power(self.write(base), self.write(exponent))
            case "T", [inner]:
                return self._transposed(self.write(inner))
            case "if", [then, test, otherwise]:
                first, second = (self.write(each).within(terms.LOGIC) for each in (then, test))
                last = self.write(otherwise).within(terms.CHOICE)
                return Text(f"{first} if {second} else {last}", terms.CHOICE)
            case "viewed", [inner, _]:
                return self.write(inner)
            case "list", items:
                texts = [self._argument(item) for item in items[:MAX_LISTED]]
                return Text(", ".join(texts + ["…"] * (len(items) > MAX_LISTED)))
            case "words", parts:
                return Text("".join(map(self._word, parts)), terms.WORDS)
            case function, _ if function in wordings():
                return self._worded(wordings()[function], term.args)
        return Text(f"{term.function}({', '.join(map(self._argument, term.args))})")

    def _operation(self, term: Call) -> Text:
        sign, binding = _OPERATORS[term.function]
        is_long = len(term.args) > MAX_TERMS
        first, *rest = map(self.write, term.args[:3] if is_long else term.args)
        is_mixed = binding in (terms.LOGIC, terms.COMPARISON)
        texts = [first.within(binding + is_mixed)]
        for each in rest:
            starts_with_minus = each.text.startswith(("-", "−")) and binding >= terms.SUM
            texts.append(f"({each.text})" if starts_with_minus else each.within(binding + 1))
        if is_long:
            texts.append(f"… ({len(term.args)} terms)")
        return Text(sign.join(texts), binding)

    def _transposed(self, matrix: Text) -> Text:
        if matrix.binding == terms.POWER and matrix.text.endswith("ᵀ") and "^" not in matrix.text:
            return Text(matrix.text.removesuffix("ᵀ"))  # as for the weight of a Linear layer
        return Text(matrix.within(terms.ATOM) + "ᵀ", terms.POWER)

    def _argument(self, term: Term) -> str:
        text = self.write(term)
        return text.within(terms.CHOICE) if ", " in text.text else text.text

    def _power(self, base: Text, exponent: Text) -> Text:
        if re.fullmatch(r"-?\d+", exponent.text):
            raised = exponent.text.translate(_SUPERSCRIPTS)
        else:
            raised = "^" + exponent.within(terms.ATOM)
        return Text(base.within(terms.ATOM) + raised, terms.POWER)

    def _word(self, part: Term) -> str:
        if isinstance(part, Constant) and isinstance(part.value, str):
            return part.value
        return self.write(part).text

    def _worded(self, wording: str, args: tuple[Term, ...]) -> Text:
        def field(found: re.Match[str]) -> str:
            return self._field(args[int(found[1])], found[2])

        is_prose = " " in re.sub(r"\(.*\)", "", wording)
        return Text(_FIELD.sub(field, wording), terms.WORDS if is_prose else terms.ATOM)

    def _field(self, term: Term, form: str | None) -> str:
        value = term.value if isinstance(term, Constant) else None
        match form, value:
            case "dims", int() | (int(),):
                return f"dim {value[0] if isinstance(value, tuple) else value}"
            case "dims", tuple():
                return f"dims {listed(map(str, value), 8)}" if value else "all dims"
            case "dims", _:
                return "all dims" if isinstance(term, Constant) else "its dims"
            case "shape", tuple():
                return shape_text(value)
            case "subscript", tuple():
                return f"[{', '.join(map(_setting_text, value))}]"
            case "subscript", _:
                return f"[{self.write(term).text}]"
        return self.write(term).within(terms.ATOM if form == "atom" else terms.WORDS)
