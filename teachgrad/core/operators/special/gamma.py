"""The logarithm of the gamma function, its derivatives, and the incomplete gamma functions."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NoReturn

from teachgrad.core.arrays import Array
from teachgrad.core.arrays.shapes import as_int
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import FLOATS, check_tensors
from teachgrad.core.operators.kinds import Pointwise
from teachgrad.core.operators.special import series

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["digamma", "igamma", "igammac", "lgamma", "mvlgamma", "polygamma"]


class LgammaBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return series.log_gamma(input.astype("float64")).astype(input.dtype)

    def d_input(self, grad: Tensor, input: Tensor) -> Tensor:
        return grad * digamma(input)


def lgamma(input: Tensor) -> Tensor:
    return LgammaBackward0.apply(input)


def lgamma_(input: Tensor) -> Tensor:
    return LgammaBackward0.apply_(input)


class DigammaBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        return PolygammaBackward0.forward(input, 0)

    def d_input(self, grad: Tensor, input: Tensor) -> Tensor:
        return grad * polygamma(1, input)


def digamma(input: Tensor) -> Tensor:
    return DigammaBackward0.apply(input)


def digamma_(input: Tensor) -> Tensor:
    return DigammaBackward0.apply_(input)


class PolygammaBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array, n: int) -> Array:
        if n < 0:
            raise user_error(RuntimeError, "polygamma(n, x) does not support negative n.")
        return series.polygamma(n, input.astype("float64")).astype(input.dtype)

    def d_input(self, grad: Tensor, input: Tensor, n: int) -> Tensor:
        return grad * polygamma(n + 1, input)


class PolygammaBackward1(PolygammaBackward0):
    """The node of the in-place form."""


def polygamma(n: int, input: Tensor) -> Tensor:
    return PolygammaBackward0.apply(input, as_int(n, "n"))


def polygamma_method(input: Tensor, n: int) -> Tensor:
    return polygamma(n, input)


def polygamma_(input: Tensor, n: int) -> Tensor:
    return PolygammaBackward1.apply_(input, as_int(n, "n"))


def mvlgamma(input: Tensor, p: int) -> Tensor:
    """The logarithm of the gamma function in `p` dimensions."""
    if as_int(p, "p") < 1:
        raise user_error(RuntimeError, "mvlgamma: p has to be greater than or equal to 1.")
    first, *rest = (lgamma(input - step / 2) for step in range(p))
    return sum(rest, first) + p * (p - 1) / 4 * math.log(math.pi)


class IgammaBackward0(Pointwise):
    accepts = FLOATS

    @staticmethod
    def forward(input: Array, other: Array, upper: bool) -> Array:
        chance = series.incomplete_gamma(input.astype("float64"), other.astype("float64"), upper)
        return chance.astype(input.dtype)

    def d_input(self) -> NoReturn:
        raise user_error(
            NotImplementedError, "the derivative for 'igamma: input' is not implemented."
        )

    def d_other(self, grad: Tensor, input: Tensor, other: Tensor, upper: bool) -> Tensor:
        density = ((input - 1) * other.log() - other - lgamma(input)).exp()
        return -grad * density if upper else grad * density


class IgammacBackward0(IgammaBackward0):
    pass


def igamma(input: Tensor, other: Tensor) -> Tensor:
    """The chance that a draw from Gamma(`input`) is below `other`."""
    check_tensors("igamma", input=input, other=other)
    return IgammaBackward0.apply(input, other, False)


def igammac(input: Tensor, other: Tensor) -> Tensor:
    """`1 - igamma(input, other)`, accurate where that is tiny."""
    check_tensors("igammac", input=input, other=other)
    return IgammacBackward0.apply(input, other, True)
