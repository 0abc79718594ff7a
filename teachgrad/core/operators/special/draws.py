"""Draws from the gamma, Dirichlet and binomial distributions, one element at a time on the host.

Each tries candidates until it accepts one, and uses up random numbers as PyTorch's CPU does.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn

import numpy as np

from teachgrad.core.arrays import Array, xp
from teachgrad.core.arrays.limits import float_limits
from teachgrad.core.arrays.random import Stream
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import FLOATS, check_kind, check_tensors
from teachgrad.core.operators.creation.generator import Generator, stream_of
from teachgrad.core.operators.pointwise.underivable import Underivable
from teachgrad.core.operators.special import series

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["binomial"]


def _each(draw: Callable[..., float], generator: Generator | None, *parameters: Array) -> Array:
    check_kind("sampling", parameters[0].dtype, FLOATS)
    module, stream = xp(parameters[0]), stream_of(generator)
    shape = np.broadcast_shapes(*(each.shape for each in parameters))
    columns = [module.broadcast_to(each, shape).ravel().tolist() for each in parameters]
    drawn = [draw(stream, *row) for row in zip(*columns, strict=True)]
    return module.asarray(drawn, "float64").reshape(shape)


def _uniform(stream: Stream) -> float:
    return float(stream.uniform(1)[0])


def _gamma(stream: Stream, alpha: float) -> float:
    """Marsaglia and Tsang's method (2000): a cubed normal number is nearly right."""
    if not 0 < alpha < math.inf:
        return alpha if alpha >= 0 else math.nan
    if alpha < 1:
        shrink: float = (1 - _uniform(stream)) ** (1 / alpha)
        return shrink * _gamma(stream, alpha + 1)
    d = alpha - float(np.float32(1 / 3))  # rounded as in PyTorch
    while True:
        x = float(stream.normal_in_pairs(1)[0])
        v = (1 + x / math.sqrt(9 * d)) ** 3
        if v > 0 and math.log(1 - _uniform(stream)) < x * x / 2 + d * (1 - v + math.log(v)):
            return d * v


class DrawSlope(Op):
    """How a draw moves with its parameter. As in PyTorch, this cannot be differentiated again."""

    differentiable = ("alpha", "drawn")

    @staticmethod
    def forward(alpha: Array, drawn: Array, is_share: bool) -> Array:
        a, x = alpha.astype("float64"), drawn.astype("float64")
        if is_share:  # one share of a Dirichlet draw has a beta distribution
            return series.beta_draw_slope(a, a.sum(-1, keepdims=True) - a, x).astype(alpha.dtype)
        return series.gamma_draw_slope(a, x).astype(alpha.dtype)

    def d_all(self) -> NoReturn:
        raise user_error(
            NotImplementedError, "the second derivative of this `rsample` is not implemented."
        )


class StandardGammaBackward0(Op):
    @staticmethod
    def forward(input: Array, generator: Generator | None) -> Array:
        drawn = _each(_gamma, generator, input)
        return xp(input).maximum(drawn, float(float_limits(input.dtype).tiny)).astype(input.dtype)

    def d_input(self, grad: Tensor, input: Tensor, result: Tensor) -> Tensor:
        return grad * DrawSlope.apply(input, result, False)


def standard_gamma(input: Tensor, generator: Generator | None = None) -> Tensor:
    return StandardGammaBackward0.apply(input, generator)


class _DirichletBackward(Op):
    @staticmethod
    def forward(input: Array, generator: Generator | None) -> Array:
        drawn = xp(input).maximum(_each(_gamma, generator, input), float(np.finfo(float).tiny))
        shares, limits = drawn / drawn.sum(-1, keepdims=True), float_limits(input.dtype)
        return shares.clip(float(limits.tiny), 1 - float(limits.epsneg)).astype(input.dtype)

    def d_input(self, grad: Tensor, input: Tensor, result: Tensor) -> Tensor:
        """As one share grows, the others shrink in proportion (Jankowiak and Obermeyer, 2018)."""
        return DrawSlope.apply(input, result, True) * (grad - (result * grad).sum(-1, True))


def dirichlet(input: Tensor, generator: Generator | None = None) -> Tensor:
    return _DirichletBackward.apply(input, generator)


def _binomial(stream: Stream, count: float, p: float) -> float:
    if not math.isfinite(count + p):
        return math.nan
    if count <= 0 or p <= 0:
        return 0
    if p > 0.5:
        return count - _binomial(stream, count, 1 - p)
    if count * p >= 10:
        return _binomial_by_rejection(stream, count, p)
    successes, tries = -1, 0  # jump from one success to the next, until the tries are used up
    while tries <= count:
        successes += 1
        tries += math.ceil(math.log(_uniform(stream)) / math.log1p(-p))
    return successes


def _binomial_by_rejection(stream: Stream, n: float, p: float) -> float:
    """Hörmann's transformed rejection (BTRS, 1993), with the constants of his paper."""

    def log_chance(k: int) -> float:
        return k * math.log(p / (1 - p)) - math.lgamma(k + 1) - math.lgamma(n - k + 1)

    spread = math.sqrt(n * p * (1 - p))
    b = 1.15 + 2.53 * spread
    a = -0.0873 + 0.0248 * b + 0.01 * p
    while True:
        u, v = _uniform(stream) - 0.5, _uniform(stream)
        margin = 0.5 - abs(u)
        k = math.floor((2 * a / margin + b) * u + n * p + 0.5)
        height = v * (2.83 + 5.1 / b) * spread / (a / margin**2 + b)
        if 0 <= k <= n and math.log(height) <= log_chance(k) - log_chance(math.floor((n + 1) * p)):
            return k


class Binomial(Underivable):
    name_in_errors = "binomial"
    operands = ("count", "prob")

    @staticmethod
    def forward(count: Array, prob: Array, generator: Generator | None) -> Array:
        return _each(_binomial, generator, count, prob).astype(count.dtype)


def binomial(count: Tensor, prob: Tensor, generator: Generator | None = None) -> Tensor:
    """The number of successes in `count` tries, each with the chance `prob`."""
    check_tensors("binomial", count=count, prob=prob)
    return Binomial.apply(count, prob, generator)
