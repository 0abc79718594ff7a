"""Adding, subtracting, multiplying and dividing."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, Number
from teachgrad.core.arrays.division import rounded_quotient
from teachgrad.core.arrays.reading import as_number
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import NUMBERS
from teachgrad.core.operators.kinds import Operand, Pointwise

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = [
    "add",
    "div",
    "divide",
    "mul",
    "multiply",
    "neg",
    "neg_",
    "negative",
    "positive",
    "rsub",
    "sub",
    "subtract",
    "true_divide",
]


_ONE = 1  # the default `alpha`, which needs no check and no multiplication


def _times(alpha: Number, array: Array) -> Array:
    if not isinstance(alpha, float) and alpha == 1:
        return array
    if not hasattr(array, "dtype") or array.dtype.kind not in "biu":
        return alpha * array
    if isinstance(alpha, float):
        raise user_error(
            RuntimeError,
            "For integral input tensors, argument alpha must not be a floating point number.",
            fix="convert the tensors first, with `.float()`.",
        )
    return (alpha * array.astype("int64")).astype(array.dtype)


class AddBackward0(Pointwise):
    @staticmethod
    def forward(input: Array, other: Array, alpha: Number) -> Array:
        return input + (other if alpha is _ONE else _times(alpha, other))

    def d_input(self, grad: Tensor) -> Tensor:
        return grad

    def d_other(self, grad: Tensor, alpha: Number) -> Tensor:
        return grad if alpha == 1 else mul_scalar(grad, alpha)


def add(input: Tensor, other: Operand, *, alpha: Operand = _ONE) -> Tensor:
    return AddBackward0.apply(input, other, alpha if alpha is _ONE else as_number(alpha, "alpha"))


def add_(input: Tensor, other: Operand, *, alpha: Operand = 1) -> Tensor:
    return AddBackward0.apply_(input, other, as_number(alpha, "alpha"))


class Negating(Pointwise):
    """A minus sign on a mask is nearly always a mistake, so it is refused."""

    @classmethod
    def _as_operand(cls, value: Any) -> Array | Number:
        if isinstance(value, bool) or getattr(value, "dtype", None) == "bool":
            raise user_error(
                RuntimeError,
                "Subtraction or negation, the `-` operator, with a bool tensor is not supported.",
                fix="invert a mask with `~mask`, or make it numbers with `mask.float()`.",
            )
        return super()._as_operand(value)


class SubBackward0(Negating):
    @staticmethod
    def forward(input: Array, other: Array, alpha: Number) -> Array:
        return input - (other if alpha is _ONE else _times(alpha, other))

    def d_input(self, grad: Tensor) -> Tensor:
        return grad

    def d_other(self, grad: Tensor, alpha: Number) -> Tensor:
        return scaled(-grad, alpha)


def sub(input: Tensor, other: Operand, *, alpha: Operand = _ONE) -> Tensor:
    return SubBackward0.apply(input, other, alpha if alpha is _ONE else as_number(alpha, "alpha"))


def sub_(input: Tensor, other: Operand, *, alpha: Operand = 1) -> Tensor:
    return SubBackward0.apply_(input, other, as_number(alpha, "alpha"))


class RsubBackward1(Negating):
    operands = ("input", "other")

    @staticmethod
    def forward(input: Array, other: Number, alpha: Number) -> Array:
        return other - _times(alpha, input)

    def d_input(self, grad: Tensor, alpha: Number) -> Tensor:
        return scaled(-grad, alpha)


class RsubBackward0(RsubBackward1):
    def d_other(self, grad: Tensor) -> Tensor:
        return grad


def rsub(input: Tensor, other: Operand, *, alpha: Operand = 1) -> Tensor:
    """`other - input`, which is what `1 - x` calls."""
    op = RsubBackward0 if isinstance(other, _tensor.Tensor) else RsubBackward1
    return op.apply(input, other, as_number(alpha, "alpha"))


class NegBackward0(Negating):
    @staticmethod
    def forward(input: Array) -> Array:
        return -input

    def d_input(self, grad: Tensor) -> Tensor:
        return -grad


def neg(input: Tensor) -> Tensor:
    return NegBackward0.apply(input)


def neg_(input: Tensor) -> Tensor:
    return NegBackward0.apply_(input)


def positive(input: Tensor) -> Tensor:
    """`+input`"""
    return input


class MulBackward0(Pointwise):
    unrounded = ("other",)

    @staticmethod
    def forward(input: Array, other: Array) -> Array:
        return input * other

    def d_input(self, grad: Tensor, other: Tensor) -> Tensor:
        return grad * other

    def d_other(self, grad: Tensor, input: Tensor) -> Tensor:
        return grad * input


def mul(input: Tensor, other: Operand) -> Tensor:
    return MulBackward0.apply(input, other)


def mul_(input: Tensor, other: Operand) -> Tensor:
    return MulBackward0.apply_(input, other)


class DivBackward0(Pointwise):
    unrounded = ("other",)
    floating = True

    @staticmethod
    def forward(input: Array, other: Array) -> Array:
        return input / other

    def d_input(self, grad: Tensor, other: Tensor) -> Tensor:
        return grad / other

    def d_other(self, grad: Tensor, input: Tensor, other: Tensor) -> Tensor:
        slope = div(div(input, other), other)
        return -grad * slope


class DivBackward2(Pointwise):
    """Rounded to a whole number, which leaves no slope."""

    accepts = NUMBERS
    saves = ("rounding_mode",)
    unrounded = ("other",)

    @staticmethod
    def forward(input: Array, other: Array, rounding_mode: str) -> Array:
        if rounding_mode not in ("trunc", "floor"):
            raise user_error(
                RuntimeError,
                "div expected rounding_mode to be one of None, 'trunc', or 'floor' but found "
                f"{rounding_mode!r}.",
            )
        return rounded_quotient(input, other, rounding_mode)

    def d_input(self, grad: Tensor, other: Tensor) -> Tensor:
        return grad.new_zeros(grad.shape)

    def d_other(self, grad: Tensor, input: Tensor, other: Tensor) -> Tensor:
        return grad.new_zeros(grad.shape)


def div(input: Tensor, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    if rounding_mode is None:
        return DivBackward0.apply(input, other)
    return DivBackward2.apply(input, other, rounding_mode)


def div_(input: Tensor, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    if rounding_mode is None:
        return DivBackward0.apply_(input, other)
    return DivBackward2.apply_(input, other, rounding_mode)


subtract, negative, multiply, divide, true_divide = sub, neg, mul, div, div


# In the user's code a number takes an edge, as an untracked tensor would (`next-functions`).
# Inside PyTorch's own formulas it does not, and the node's name ends in 1.


class MulBackward1(Pointwise):
    operands = ("input", "other")
    unrounded = ("other",)

    @staticmethod
    def forward(input: Array, other: Number) -> Array:
        return input * other

    def d_input(self, grad: Tensor, other: Number) -> Tensor:
        return mul_scalar(grad, other)


def mul_scalar(input: Tensor, other: Number) -> Tensor:
    return MulBackward1.apply(input, other)


def scaled(input: Tensor, factor: Number) -> Tensor:
    return input if factor == 1 else mul_scalar(input, factor)


class DivBackward1(Pointwise):
    operands = ("input", "other")
    unrounded = ("other",)

    @staticmethod
    def forward(input: Array, other: Number) -> Array:
        return input / other

    def d_input(self, grad: Tensor, other: Number) -> Tensor:
        return div_scalar(grad, other)


def div_scalar(input: Tensor, other: Number) -> Tensor:
    return DivBackward1.apply(input, other)


class AddBackward1(Pointwise):
    @staticmethod
    def forward(input: Array, other: Number) -> Array:
        return input + other

    def d_input(self, grad: Tensor) -> Tensor:
        return grad


def add_scalar(input: Tensor, other: Number) -> Tensor:
    return AddBackward1.apply(input, other)


class SubBackward1(AddBackward1):
    @staticmethod
    def forward(input: Array, other: Number) -> Array:
        return input - other


def sub_scalar(input: Tensor, other: Number) -> Tensor:
    return SubBackward1.apply(input, other)
