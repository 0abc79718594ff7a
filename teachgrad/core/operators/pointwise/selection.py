"""Taking each element from one tensor or another. The gradient goes where the value came from."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

import numpy as np

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, Number, dtypes, xp
from teachgrad.core.arrays.limits import finfo
from teachgrad.core.arrays.masking import fill_where
from teachgrad.core.arrays.reading import as_array_of, as_number, check_fits
from teachgrad.core.arrays.shapes import broadcast_shape
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error, warn
from teachgrad.core.operators.arguments import check_tensors
from teachgrad.core.operators.kinds import Operand, Pointwise
from teachgrad.core.operators.pointwise.arithmetic import div_scalar

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = [
    "fmax",
    "fmin",
    "masked_fill",
    "maximum",
    "minimum",
    "nan_to_num",
    "nan_to_num_",
    "where",
]


class WhereBackward0(Pointwise):
    @staticmethod
    def forward(condition: Array, input: Array, other: Array) -> Array:
        module = xp(condition)
        if module is not np and isinstance(input, np.ndarray):  # two numbers, promoted on the host
            input, other = (as_array_of(module, each, each.dtype) for each in (input, other))
        return module.where(condition, input, other)

    # The branch that was not taken still runs, on zeros. If its slope is infinite, that makes NaN.
    def d_input(self, grad: Tensor, condition: Tensor) -> Tensor:
        return where(condition, grad, 0)

    def d_other(self, grad: Tensor, condition: Tensor) -> Tensor:
        return where(condition, 0, grad)


@overload
def where(condition: Tensor) -> tuple[Tensor, ...]: ...
@overload
def where(condition: Tensor, input: Operand, other: Operand) -> Tensor: ...
def where(condition: Tensor, input: Any = None, other: Any = None) -> Any:
    """`input` where `condition` holds, and `other` elsewhere. Alone, the indices where it holds."""
    check_tensors("where", condition=condition)
    if input is None and other is None:
        return condition.nonzero(as_tuple=True)
    if condition.dtype is dtypes.uint8:
        warn("where received a uint8 condition tensor, which is deprecated. Use a boolean one.")
        condition = condition != 0
    if condition.dtype is not dtypes.bool_:
        raise user_error(
            RuntimeError,
            f"where expected condition to be a boolean tensor, but got {condition.dtype}.",
            fix="make it with a comparison, such as `x > 0`.",
        )
    return WhereBackward0.apply(condition, input, other)


def where_method(input: Tensor, condition: Tensor, other: Operand) -> Tensor:
    return where(condition, input, other)


class MaskedFillBackward0(Op):
    @staticmethod
    def forward(input: Array, mask: Array, value: Array) -> Array:
        broadcast_shape([input.shape, mask.shape])  # for its error
        return fill_where(mask, as_array_of(xp(input), value, input.dtype), input)

    def d_input(self, grad: Tensor, mask: Tensor) -> Tensor:
        return masked_fill(grad, mask, 0)


class MaskedFillBackward1(MaskedFillBackward0):
    """The value is a tensor."""

    def d_value(self, grad: Tensor, mask: Tensor) -> Tensor:
        return grad.masked_select(mask).sum()


def _filling(input: Tensor, mask: Tensor, value: Operand) -> type[Op]:
    check_tensors("masked_fill", input=input, mask=mask)
    if mask.dtype is not dtypes.bool_:
        raise user_error(
            RuntimeError,
            f"masked_fill only supports boolean masks, but got a mask of {mask.dtype}.",
            fix="make it with a comparison, such as `mask == 0`.",
        )
    if not isinstance(value, _tensor.Tensor):
        check_fits(as_number(value, "value"), input._array.dtype)
        return MaskedFillBackward0
    if value.ndim:
        raise user_error(
            RuntimeError,
            f"masked_fill only supports a 0-dimensional value tensor, not {list(value.shape)}.",
            fix="use `torch.where(mask, value, input)`, which broadcasts.",
        )
    return MaskedFillBackward1


def masked_fill(input: Tensor, mask: Tensor, value: Operand) -> Tensor:
    return _filling(input, mask, value).apply(input, mask, value)


def masked_fill_(input: Tensor, mask: Tensor, value: Operand) -> Tensor:
    return _filling(input, mask, value).apply_(input, mask, value)


def _winners_share(grad: Tensor, tied: Tensor, lost: Tensor) -> Tensor:
    return masked_fill_(where(tied, div_scalar(grad, 2), grad), lost, 0)


class MaximumBackward0(Pointwise):
    @staticmethod
    def forward(input: Array, other: Array) -> Array:
        return xp(input).maximum(input, other)

    def d_input(self, grad: Tensor, input: Tensor, other: Tensor) -> Tensor:
        return _winners_share(grad, tied=input == other, lost=input < other)

    def d_other(self, grad: Tensor, input: Tensor, other: Tensor) -> Tensor:
        return _winners_share(grad, tied=input == other, lost=other < input)


def maximum(input: Tensor, other: Tensor) -> Tensor:
    check_tensors("maximum", input=input, other=other)
    return MaximumBackward0.apply(input, other)


class MinimumBackward0(Pointwise):
    @staticmethod
    def forward(input: Array, other: Array) -> Array:
        return xp(input).minimum(input, other)

    def d_input(self, grad: Tensor, input: Tensor, other: Tensor) -> Tensor:
        return _winners_share(grad, tied=input == other, lost=input > other)

    def d_other(self, grad: Tensor, input: Tensor, other: Tensor) -> Tensor:
        return _winners_share(grad, tied=input == other, lost=other > input)


def minimum(input: Tensor, other: Tensor) -> Tensor:
    check_tensors("minimum", input=input, other=other)
    return MinimumBackward0.apply(input, other)


class FmaxBackward0(Pointwise):
    differentiable = ("input", "other")

    @staticmethod
    def forward(input: Array, other: Array) -> Array:
        return xp(input).fmax(input, other)

    def d_all(self, grad: Tensor, input: Tensor, other: Tensor) -> tuple[Tensor, Tensor]:
        won = self.beats(input, other) | other.isnan()
        return where(won, grad, 0), where(won, 0, grad)

    def beats(self, input: Tensor, other: Tensor) -> Tensor:
        return input >= other


def fmax(input: Tensor, other: Tensor) -> Tensor:
    """Like `maximum`, but any number beats NaN, and a tie goes to `input`."""
    check_tensors("fmax", input=input, other=other)
    return FmaxBackward0.apply(input, other)


class FminBackward0(FmaxBackward0):
    @staticmethod
    def forward(input: Array, other: Array) -> Array:
        return xp(input).fmin(input, other)

    def beats(self, input: Tensor, other: Tensor) -> Tensor:
        return input <= other


def fmin(input: Tensor, other: Tensor) -> Tensor:
    check_tensors("fmin", input=input, other=other)
    return FminBackward0.apply(input, other)


class NanToNumBackward0(Pointwise):
    @staticmethod
    def forward(
        input: Array, nan: Number | None, posinf: Number | None, neginf: Number | None
    ) -> Array:
        return xp(input).nan_to_num(input, nan=nan or 0.0, posinf=posinf, neginf=neginf)

    def d_input(self, grad: Tensor, input: Tensor) -> Tensor:
        return grad * input.isfinite()


def _replacements(input: Tensor, posinf: float | None, neginf: float | None) -> tuple[Any, Any]:
    """The kernel sees half precision as float32, so it is told the type's own limits."""
    if getattr(input, "dtype", None) not in dtypes.HALVES:
        return posinf, neginf
    largest = finfo(input.dtype).max
    return largest if posinf is None else posinf, -largest if neginf is None else neginf


def nan_to_num(
    input: Tensor, nan: float | None = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    """Replace NaN and the infinities. By default those become the type's largest numbers."""
    return NanToNumBackward0.apply(input, nan, *_replacements(input, posinf, neginf))


def nan_to_num_(
    input: Tensor, nan: float | None = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    return NanToNumBackward0.apply_(input, nan, *_replacements(input, posinf, neginf))
