"""One element of a term, spelt out in the recorded numbers, and its value.

Element [0, 1] of `Xᵀ @ grad` is a sum of products of numbers. That sum is both what is shown and
what is evaluated, so the two cannot differ.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

from teachgrad.debugger.chain_rule.arithmetic import POINTWISE, compute
from teachgrad.debugger.chain_rule.shapes import dims_of, shape_of
from teachgrad.debugger.chain_rule.terms import Call, Constant, Defined, Operand, Shape, Term, call
from teachgrad.debugger.replay.numbers import as_float, elements_of

MAX_ELEMENTS = 1000  # of a tensor whose elements are worked with


class NotWorkable(Exception):
    """The numbers are missing, or the term has a function that is only put in words."""


def element(term: Term, index: Shape) -> Term:
    """A term of constants. `index` may be that of a larger tensor to which this is broadcast."""
    shape = _shape(term)
    own = index[len(index) - len(shape) :]
    index = tuple(at if size > 1 else 0 for at, size in zip(own, shape, strict=True))
    match term:
        case Constant(int() | float()):
            return term
        case Operand(value=tensor) if tensor and (numbers := elements_of(tensor)):
            return Constant(as_float(numbers[position_of(index, shape)]))
        case Defined():
            return Constant(evaluate(element(term.term, index)))
        case Call(function, args) if function in POINTWISE:
            return Call(function, tuple(element(arg, index) for arg in args))
        case Call("T", [matrix]):
            return element(matrix, (*index[:-2], *reversed(index[-2:])))
        case Call("copied", [small, *_]):
            return element(small, index)
        case Call("reshape", [source, _]):
            return element(source, index_of(position_of(index, shape), _shape(source)))
        case Call("outer", [left, right]):
            return call("*", element(left, index[:1]), element(right, index[1:]))
        case Call("@", [left, right]):
            return _row_times_column(left, right, index)
        case Call("sum" | "mean" | "summed", [source, Constant(dims), *_]):
            return _total(term.function, source, dims, position_of(index, shape))
        case Call("onehot", [labels, Constant(ignored), _]):
            label = evaluate(element(labels, index))
            return Constant(int(label == index[min(1, len(index) - 1)] and label != ignored))
    raise NotWorkable


def evaluate(term: Term, digits: int | None = None) -> float:
    """The value of a term of constants, or with `digits`, of those constants as they are shown."""
    if isinstance(term, Call):
        return compute(term.function, [evaluate(arg, digits) for arg in term.args])
    assert isinstance(term, Constant)
    value = as_float(term.value)
    return float(f"{value:.{digits}g}") if digits and not value.is_integer() else value


def _shape(term: Term) -> Shape:
    shape = shape_of(term)
    if shape is None or min(shape, default=1) < 1 or math.prod(shape) > MAX_ELEMENTS:
        raise NotWorkable
    return shape


def _added(terms: list[Term]) -> Term:
    return terms[0] if len(terms) == 1 else call("+", *terms)


def _row_times_column(left: Term, right: Term, index: Shape) -> Term:
    is_vector = len(_shape(right)) == 1
    row = index if is_vector else index[:-1]
    products: list[Term] = []
    for k in range(_shape(left)[-1]):
        in_column = (k,) if is_vector else (*index[:-2], k, index[-1])
        products.append(call("*", element(left, (*row, k)), element(right, in_column)))
    return _added(products)


def _total(function: str, source: Term, setting: object, position: int) -> Term:
    shape = _shape(source)
    dims = dims_of(setting, len(shape))
    kept = index_of(position, tuple(1 if d in dims else size for d, size in enumerate(shape)))
    ranges = [range(size) if d in dims else [kept[d]] for d, size in enumerate(shape)]
    terms = [element(source, index) for index in itertools.product(*ranges)]
    return call("/", _added(terms), Constant(len(terms))) if function == "mean" else _added(terms)


def indices(shape: Shape) -> Iterator[Shape]:
    return itertools.product(*map(range, shape))


def position_of(index: Shape, shape: Shape) -> int:
    """Among the elements, row by row."""
    position = 0
    for at, size in zip(index, shape, strict=True):
        position = position * size + at
    return position


def index_of(position: int, shape: Shape) -> Shape:
    index = []
    for size in reversed(shape):
        position, at = divmod(position, size)
        index.append(at)
    return tuple(reversed(index))
