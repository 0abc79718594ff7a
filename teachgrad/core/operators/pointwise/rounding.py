"""Rounding. A staircase is flat wherever it has a slope, so no gradient gets through."""

from __future__ import annotations

from typing import TYPE_CHECKING

from teachgrad.core.arrays import Array, xp
from teachgrad.core.arrays.dtypes import REAL_FLOATS
from teachgrad.core.arrays.reducing import widened
from teachgrad.core.arrays.shapes import as_int
from teachgrad.core.operators.arguments import FLOATS, NUMBERS
from teachgrad.core.operators.creation.factories import zeros_like
from teachgrad.core.operators.kinds import Pointwise

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = [
    "ceil",
    "ceil_",
    "fix",
    "floor",
    "floor_",
    "frac",
    "frac_",
    "round",
    "round_",
    "trunc",
    "trunc_",
]


class Staircase(Pointwise):
    accepts = NUMBERS

    def d_input(self, grad: Tensor) -> Tensor:
        return zeros_like(grad)


def _whole(input: Array, how: str) -> Array:
    return getattr(xp(input), how)(input) if input.dtype.kind in REAL_FLOATS else input.copy("K")


class FloorBackward0(Staircase):
    @staticmethod
    def forward(input: Array) -> Array:
        return _whole(input, "floor")


def floor(input: Tensor) -> Tensor:
    return FloorBackward0.apply(input)


def floor_(input: Tensor) -> Tensor:
    return FloorBackward0.apply_(input)


class CeilBackward0(Staircase):
    @staticmethod
    def forward(input: Array) -> Array:
        return _whole(input, "ceil")


def ceil(input: Tensor) -> Tensor:
    return CeilBackward0.apply(input)


def ceil_(input: Tensor) -> Tensor:
    return CeilBackward0.apply_(input)


class TruncBackward0(Staircase):
    @staticmethod
    def forward(input: Array) -> Array:
        return _whole(input, "trunc")


def trunc(input: Tensor) -> Tensor:
    return TruncBackward0.apply(input)


def trunc_(input: Tensor) -> Tensor:
    return TruncBackward0.apply_(input)


fix = trunc


class RoundBackward0(Staircase):
    @staticmethod
    def forward(input: Array) -> Array:
        return _whole(input, "rint")


class RoundBackward1(Staircase):
    accepts = FLOATS

    @staticmethod
    def forward(input: Array, decimals: int) -> Array:
        wide, scale = widened(input), 10.0 ** abs(decimals)
        if decimals < 0:
            return (xp(input).rint(wide / scale) * scale).astype(input.dtype)
        return (xp(input).rint(wide * scale) / scale).astype(input.dtype)


def round(input: Tensor, *, decimals: int | None = None) -> Tensor:
    """Halves go to the even neighbour."""
    if decimals is None or not (decimals or input.is_floating_point()):
        return RoundBackward0.apply(input)
    return RoundBackward1.apply(input, as_int(decimals, "decimals"))


def round_(input: Tensor, *, decimals: int | None = None) -> Tensor:
    if decimals is None or not (decimals or input.is_floating_point()):
        return RoundBackward0.apply_(input)
    return RoundBackward1.apply_(input, as_int(decimals, "decimals"))


class FracBackward0(Pointwise):
    accepts = FLOATS

    @staticmethod
    def forward(input: Array) -> Array:
        return input - xp(input).trunc(input)

    def d_input(self, grad: Tensor) -> Tensor:
        return grad


def frac(input: Tensor) -> Tensor:
    return FracBackward0.apply(input)


def frac_(input: Tensor) -> Tensor:
    return FracBackward0.apply_(input)
