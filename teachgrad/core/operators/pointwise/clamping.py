"""Keeping elements within limits. One that is held at a limit gets no gradient."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, xp
from teachgrad.core.arrays.promotion import result_type
from teachgrad.core.arrays.reading import as_array_of, as_number, check_fits
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error
from teachgrad.core.operators.kinds import Operand, Pointwise
from teachgrad.core.operators.pointwise.selection import where

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["clamp", "clamp_", "clamp_max", "clamp_max_", "clamp_min", "clamp_min_", "clip", "clip_"]


def clamped(input: Array, min: Array | None, max: Array | None) -> Array:
    """If the limits cross, `max` wins."""
    module = xp(input)
    common = result_type(input, *[limit for limit in (min, max) if limit is not None])
    result = input.astype(common, copy=False)
    for limit, keep_within in (min, module.maximum), (max, module.minimum):
        if isinstance(limit, int | float):
            check_fits(limit, common)
        if limit is not None:
            result = keep_within(result, as_array_of(module, limit, common))
    return result


class ClampBackward1(Pointwise):
    """The limits are numbers."""

    operands = ("input",)
    forward = staticmethod(clamped)

    def d_input(self, grad: Tensor, input: Tensor, min: Any, max: Any) -> Tensor:
        if min is None or max is None:
            return where(input <= max if min is None else input >= min, grad, 0)
        return where((input >= min) & (input <= max), grad, 0)


class ClampBackward0(ClampBackward1):
    def d_min(self, grad: Tensor, input: Tensor, min: Tensor, max: Tensor | None) -> Tensor:
        return where(input < min if max is None else (input < min) & (min < max), grad, 0)

    def d_max(self, grad: Tensor, input: Tensor, min: Tensor | None, max: Tensor) -> Tensor:
        return where(input > max if min is None else (input > max) | (max < min), grad, 0)


def _choose(
    of_numbers: type[Op], of_tensors: type[Op], **limits: Any
) -> tuple[type[Op], list[Any]]:
    """The operation for these limits, and the limits as it takes them."""
    given = [limit for limit in limits.values() if limit is not None]
    if not given:
        raise user_error(RuntimeError, "clamp: At least one of 'min' or 'max' must not be None.")
    if all(isinstance(limit, _tensor.Tensor) for limit in given):
        return of_tensors, list(limits.values())
    return of_numbers, [None if v is None else as_number(v, name) for name, v in limits.items()]


def clamp(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    op, limits = _choose(ClampBackward1, ClampBackward0, min=min, max=max)
    return op.apply(input, *limits)


def clamp_(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    op, limits = _choose(ClampBackward1, ClampBackward0, min=min, max=max)
    return op.apply_(input, *limits)


clip, clip_ = clamp, clamp_


class ClampMinBackward0(Pointwise):
    operands = ("input",)

    @staticmethod
    def forward(input: Array, min: Array) -> Array:
        return clamped(input, min, None)

    def d_input(self, grad: Tensor, input: Tensor, min: Operand) -> Tensor:
        return where(input >= min, grad, 0)


class ClampMinBackward1(ClampMinBackward0):
    def d_min(self, grad: Tensor, input: Tensor, min: Tensor) -> Tensor:
        return where(input < min, grad, 0)


def clamp_min(input: Tensor, min: Operand) -> Tensor:
    op, limits = _choose(ClampMinBackward0, ClampMinBackward1, min=min)
    return op.apply(input, *limits)


def clamp_min_(input: Tensor, min: Operand) -> Tensor:
    op, limits = _choose(ClampMinBackward0, ClampMinBackward1, min=min)
    return op.apply_(input, *limits)


class ClampMaxBackward0(Pointwise):
    operands = ("input",)

    @staticmethod
    def forward(input: Array, max: Array) -> Array:
        return clamped(input, None, max)

    def d_input(self, grad: Tensor, input: Tensor, max: Operand) -> Tensor:
        return where(input <= max, grad, 0)


class ClampMaxBackward1(ClampMaxBackward0):
    def d_max(self, grad: Tensor, input: Tensor, max: Tensor) -> Tensor:
        return where(input > max, grad, 0)


def clamp_max(input: Tensor, max: Operand) -> Tensor:
    op, limits = _choose(ClampMaxBackward0, ClampMaxBackward1, max=max)
    return op.apply(input, *limits)


def clamp_max_(input: Tensor, max: Operand) -> Tensor:
    op, limits = _choose(ClampMaxBackward0, ClampMaxBackward1, max=max)
    return op.apply_(input, *limits)
