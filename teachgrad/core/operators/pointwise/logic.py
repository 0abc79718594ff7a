"""Logic on whole elements, and on their bits. On booleans the two are the same."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from teachgrad.core.arrays import Array
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import BITS, check_kind, check_tensors
from teachgrad.core.operators.kinds import Operand, Pointwise

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = [
    "bitwise_and",
    "bitwise_left_shift",
    "bitwise_not",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
]


class Bitwise(Pointwise):
    operands = ("input", "other")

    @staticmethod
    def forward(input: Array, other: Array, combine: Callable[[Any, Any], Array]) -> Array:
        check_kind(f"bitwise {combine.__name__.rstrip('_')}", input.dtype, BITS)
        return combine(input, other)


def bitwise_and(input: Tensor, other: Operand) -> Tensor:
    return Bitwise.apply(input, other, operator.and_)


def bitwise_and_(input: Tensor, other: Operand) -> Tensor:
    return Bitwise.apply_(input, other, operator.and_)


def bitwise_or(input: Tensor, other: Operand) -> Tensor:
    return Bitwise.apply(input, other, operator.or_)


def bitwise_or_(input: Tensor, other: Operand) -> Tensor:
    return Bitwise.apply_(input, other, operator.or_)


def bitwise_xor(input: Tensor, other: Operand) -> Tensor:
    return Bitwise.apply(input, other, operator.xor)


def bitwise_xor_(input: Tensor, other: Operand) -> Tensor:
    return Bitwise.apply_(input, other, operator.xor)


def bitwise_left_shift(input: Tensor, other: Operand) -> Tensor:
    return Bitwise.apply(input, other, operator.lshift)


def bitwise_left_shift_(input: Tensor, other: Operand) -> Tensor:
    return Bitwise.apply_(input, other, operator.lshift)


def bitwise_right_shift(input: Tensor, other: Operand) -> Tensor:
    return Bitwise.apply(input, other, operator.rshift)


def bitwise_right_shift_(input: Tensor, other: Operand) -> Tensor:
    return Bitwise.apply_(input, other, operator.rshift)


class BitwiseNot(Pointwise):
    @staticmethod
    def forward(input: Array) -> Array:
        check_kind("bitwise not", input.dtype, BITS)
        return ~input


def bitwise_not(input: Tensor) -> Tensor:
    return BitwiseNot.apply(input)


def bitwise_not_(input: Tensor) -> Tensor:
    return BitwiseNot.apply_(input)


def invert(input: Tensor) -> Tensor:
    """`~input`"""
    if input.dtype.is_floating_point:
        raise user_error(
            TypeError,
            f"~ is only implemented on integer and Boolean-type tensors, not on {input.dtype}.",
            fix="write `1 - mask`, or make the mask boolean with `.bool()`.",
        )
    return bitwise_not(input)


def logical_and(input: Tensor, other: Tensor) -> Tensor:
    check_tensors("logical_and", input=input, other=other)
    return (input != 0) & (other != 0)


def logical_or(input: Tensor, other: Tensor) -> Tensor:
    check_tensors("logical_or", input=input, other=other)
    return (input != 0) | (other != 0)


def logical_xor(input: Tensor, other: Tensor) -> Tensor:
    check_tensors("logical_xor", input=input, other=other)
    return (input != 0) ^ (other != 0)


def logical_not(input: Tensor) -> Tensor:
    check_tensors("logical_not", input=input)
    return input.eq(0)


def logical_and_(input: Tensor, other: Tensor) -> Tensor:
    return input.copy_(logical_and(input, other))


def logical_or_(input: Tensor, other: Tensor) -> Tensor:
    return input.copy_(logical_or(input, other))


def logical_xor_(input: Tensor, other: Tensor) -> Tensor:
    return input.copy_(logical_xor(input, other))


def logical_not_(input: Tensor) -> Tensor:
    return input.eq_(0)
