"""Comparing and classifying elements. Boolean answers leave no node."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, Shape, xp
from teachgrad.core.arrays.promotion import floating_type, result_type
from teachgrad.core.arrays.reading import as_array_of
from teachgrad.core.engine import complex_numbers
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import NUMBERS, check_kind, check_tensors
from teachgrad.core.operators.kinds import Operand, Pointwise

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = [
    "allclose",
    "eq",
    "equal",
    "ge",
    "greater",
    "greater_equal",
    "gt",
    "isclose",
    "isfinite",
    "isin",
    "isinf",
    "isnan",
    "isneginf",
    "isposinf",
    "le",
    "less",
    "less_equal",
    "lt",
    "ne",
    "not_equal",
    "signbit",
]


class Compare(Pointwise):
    operands = ("input", "other")

    @staticmethod
    def forward(input: Array, other: Array, relation: Callable[[Array, Array], Array]) -> Array:
        return relation(input, other)

    @classmethod
    def _promote(cls, arrays: list[Any]) -> None:
        super()._promote(arrays)
        if arrays[0].dtype.kind == "c" and arrays[2] not in (operator.eq, operator.ne):
            raise complex_numbers.refusal(arrays[2].__name__)  # they have no order


def eq(input: Tensor, other: Operand) -> Tensor:
    return Compare.apply(input, other, operator.eq)


def ne(input: Tensor, other: Operand) -> Tensor:
    return Compare.apply(input, other, operator.ne)


def lt(input: Tensor, other: Operand) -> Tensor:
    return Compare.apply(input, other, operator.lt)


def le(input: Tensor, other: Operand) -> Tensor:
    return Compare.apply(input, other, operator.le)


def gt(input: Tensor, other: Operand) -> Tensor:
    return Compare.apply(input, other, operator.gt)


def ge(input: Tensor, other: Operand) -> Tensor:
    return Compare.apply(input, other, operator.ge)


class CompareInPlace(Compare):
    """A comparison whose result overwrites floats, which may be tracked. Its slope is zero."""

    def d_input(self, grad: Tensor, input_shape: Shape) -> Tensor:
        return grad.new_zeros(input_shape)


class CompareTensorsInPlace(CompareInPlace):
    def d_other(self, grad: Tensor, other_shape: Shape) -> Tensor:
        return grad.new_zeros(other_shape)


@functools.cache
def _node_class(relation: str, of_tensors: bool) -> type[CompareInPlace]:
    """PyTorch has two for each relation, such as `GeBackward0` and `GeBackward1`."""
    base = CompareTensorsInPlace if of_tensors else CompareInPlace
    return type(f"{relation.title()}Backward{of_tensors:d}", (base,), {})


def _compare_(input: Tensor, other: Operand, relation: Callable[[Array, Array], Array]) -> Tensor:
    op = _node_class(relation.__name__, isinstance(other, _tensor.Tensor))
    return op.apply_(input, other, relation)


def eq_(input: Tensor, other: Operand) -> Tensor:
    return _compare_(input, other, operator.eq)


def ne_(input: Tensor, other: Operand) -> Tensor:
    return _compare_(input, other, operator.ne)


def lt_(input: Tensor, other: Operand) -> Tensor:
    return _compare_(input, other, operator.lt)


def le_(input: Tensor, other: Operand) -> Tensor:
    return _compare_(input, other, operator.le)


def gt_(input: Tensor, other: Operand) -> Tensor:
    return _compare_(input, other, operator.gt)


def ge_(input: Tensor, other: Operand) -> Tensor:
    return _compare_(input, other, operator.ge)


not_equal, less, less_equal, greater, greater_equal = ne, lt, le, gt, ge


class Classify(Pointwise):
    operands = ("input",)

    @staticmethod
    def forward(input: Array, question: str) -> Array:
        return getattr(xp(input), question)(input)


def isnan(input: Tensor) -> Tensor:
    return Classify.apply(input, "isnan")


def isinf(input: Tensor) -> Tensor:
    return Classify.apply(input, "isinf")


def isposinf(input: Tensor) -> Tensor:
    return Classify.apply(input, "isposinf")


def isneginf(input: Tensor) -> Tensor:
    return Classify.apply(input, "isneginf")


def isfinite(input: Tensor) -> Tensor:
    return Classify.apply(input, "isfinite")


def signbit(input: Tensor) -> Tensor:
    return Classify.apply(input, "signbit")


class IsClose(Pointwise):
    operands = ("input", "other")

    @staticmethod
    def forward(input: Array, other: Array, rtol: float, atol: float, equal_nan: bool) -> Array:
        module, real = xp(input), floating_type(input.dtype)
        distance = abs(input.astype(real) - other.astype(real))
        near = module.isfinite(distance) & (distance <= atol + rtol * abs(other.astype(real)))
        both_nan = module.isnan(input) & module.isnan(other)
        return (input == other) | near | (both_nan & equal_nan)


def isclose(
    input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Tensor:
    """Where `|input - other| <= atol + rtol * |other|`."""
    check_tensors("isclose", input=input, other=other)
    if input.dtype is not other.dtype:
        raise user_error(
            RuntimeError,
            f"{input.dtype.legacy_name} did not match {other.dtype.legacy_name}: closeness is "
            "judged between tensors of one type.",
            fix="convert one of them, as in `other.to(input.dtype)`.",
        )
    if min(rtol, atol) < 0:
        raise user_error(
            RuntimeError, f"rtol ({rtol}) and atol ({atol}) must be greater than or equal to zero."
        )
    return IsClose.apply(input, other, rtol, atol, bool(equal_nan))


def allclose(
    input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    return bool(isclose(input, other, rtol, atol, equal_nan).all())


def equal(input: Tensor, other: Tensor) -> bool:
    """Whether the shapes and all the elements are the same."""
    check_tensors("equal", input=input, other=other)
    return input.shape == other.shape and bool(eq(input, other).all())


class IsIn(Op):
    @staticmethod
    def forward(elements: Array, candidates: Array, invert: bool) -> Array:
        module = xp(elements if hasattr(elements, "ndim") else candidates)
        common = result_type(elements, candidates)
        check_kind("isin", common, NUMBERS)
        arrays = [as_array_of(module, each, common) for each in (elements, candidates)]
        return module.isin(*arrays, invert=invert)


def isin(
    elements: Operand,
    test_elements: Operand,
    *,
    assume_unique: bool = False,  # a permission to take a short cut, with the same result
    invert: bool = False,
) -> Tensor:
    for name, value in ("elements", elements), ("test_elements", test_elements):
        if not isinstance(value, int | float):
            check_tensors("isin", **{name: value})
    if not isinstance(elements, _tensor.Tensor):
        check_tensors("isin", test_elements=test_elements)
    return IsIn.apply(elements, test_elements, invert)
