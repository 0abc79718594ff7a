"""Functions that are a few other operations in a row, and so need no derivative of their own."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Number, dtypes
from teachgrad.core.arrays.shapes import wrap_dim
from teachgrad.core.engine.autocast import autocasting
from teachgrad.core.errors import user_error, warn
from teachgrad.core.operators.arguments import check_tensors
from teachgrad.core.operators.creation.distributions import require
from teachgrad.core.operators.creation.patterns import arange
from teachgrad.core.operators.kinds import Operand
from teachgrad.core.operators.pointwise.powers import pow

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = [
    "addbmm", "addr", "combinations", "corrcoef", "cov", "cumulative_trapezoid", "float_power",
    "logaddexp2", "renorm", "select_scatter", "sinc", "slice_scatter", "trapezoid", "trapz",
    "unravel_index", "vander",
]  # fmt: skip


def cov(
    input: Tensor,
    *,
    correction: int = 1,
    fweights: Tensor | None = None,
    aweights: Tensor | None = None,
) -> Tensor:
    """How each two rows vary together. A column is seen `fweights` times, and weighs `aweights`."""
    check_tensors("cov", input=input)
    require(input.ndim <= 2, "cov(): expected input to have two or fewer dimensions")
    rows = input if input.ndim == 2 else input.view(1, -1)
    weights = rows.new_ones(rows.shape[1], dtype=rows.dtype.to_real())
    for given, is_float in (fweights, False), (aweights, True):
        if given is not None:
            fits = given.numel() == len(weights) and given.is_floating_point() == is_float
            require(
                fits and given.ndim <= 1 and bool((given >= 0).all()),
                "cov(): expected a weight for each column, none negative: integers in fweights, "
                "and floats in aweights",
            )
            weights = weights * given
    total = weights.sum()
    centred = rows - (rows * weights).sum(1, keepdim=True) / total
    freedom = total - correction * (1 if aweights is None else (weights * aweights).sum() / total)
    if freedom <= 0:
        warn("cov(): degrees of freedom is <= 0: there are too few columns for this correction.")
    return (centred.mm((centred * weights).t().conj()) / freedom.clamp(min=0)).squeeze()


def corrcoef(input: Tensor) -> Tensor:
    covariance = cov(input)
    if covariance.ndim == 0:
        return covariance / covariance
    spread = covariance.diagonal().sqrt()
    return (covariance / spread.view(-1, 1) / spread.view(1, -1)).clamp(-1, 1)


def _trapezoids(y: Tensor, x: Tensor | None, dx: Number | None, dim: int) -> Tensor:
    """The area under each step of `y`."""
    if x is not None and dx is not None:
        raise user_error(TypeError, "trapezoid() takes the points `x` or their spacing `dx`.")
    dim = wrap_dim(dim, y.ndim) - y.ndim  # from the right, as broadcasting counts
    steps = y.shape[dim] - 1
    heights = (y.narrow(dim, 0, steps) + y.narrow(dim, 1, steps)) / 2 if steps >= 0 else y / 2
    if x is None:
        return heights if dx is None else heights * dx
    if x.ndim == 1:
        require(len(x) == y.shape[dim], "trapezoid: There must be one `x` value for each sample")
        x = x.view(-1, *[1] * (-dim - 1))
    return heights * x.diff(dim=dim)


def trapezoid(
    y: Tensor, x: Tensor | None = None, *, dx: Number | None = None, dim: int = -1
) -> Tensor:
    return _trapezoids(y, x, dx, dim).sum(wrap_dim(dim, y.ndim) - y.ndim)


trapz = trapezoid


def cumulative_trapezoid(
    y: Tensor, x: Tensor | None = None, *, dx: Number | None = None, dim: int = -1
) -> Tensor:
    return _trapezoids(y, x, dx, dim).cumsum(wrap_dim(dim, y.ndim) - y.ndim)


def addr(
    input: Tensor, vec1: Tensor, vec2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    """`beta * input + alpha * outer(vec1, vec2)`"""
    return input.addmm(vec1.unsqueeze(1), vec2.unsqueeze(0), beta=beta, alpha=alpha)


def addbmm(
    input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    """`beta * input + alpha * bmm(batch1, batch2).sum(0)`"""
    fits = batch1.ndim == batch2.ndim == 3 and len(batch1) == len(batch2)
    require(fits, "addbmm needs two 3D tensors with the same number of matrices")
    return input.addmm(
        batch1.transpose(0, 1).flatten(1), batch2.flatten(0, 1), beta=beta, alpha=alpha
    )


@autocasting
def renorm(input: Tensor, p: Number, dim: int, maxnorm: Number) -> Tensor:
    """Scale down each slice along `dim` whose norm is above `maxnorm`."""
    require(input.ndim > 1, "renorm: input needs at least 2 dimensions")
    require(p > 0 and maxnorm >= 0, "renorm: expected p > 0 and maxnorm >= 0")
    others = [each for each in range(input.ndim) if each != wrap_dim(dim, input.ndim)]
    norms = input.norm(p, others, keepdim=True)
    return input * (maxnorm / (norms + 1e-7)).masked_fill(norms <= maxnorm, 1)


def renorm_(input: Tensor, p: Number, dim: int, maxnorm: Number) -> Tensor:
    return input.copy_(renorm(input.clone(), p, dim, maxnorm))


def sinc(input: Tensor) -> Tensor:
    """`sin(πx) / (πx)`, which is 1 at zero."""
    angle, is_zero = input * math.pi, input == 0
    return (1 - angle * angle / 6).where(is_zero, angle.sin() / angle.masked_fill(is_zero, 1))


def logaddexp2(input: Tensor, other: Tensor) -> Tensor:
    return (input * math.log(2)).logaddexp(other * math.log(2)) / math.log(2)


def float_power(input: Operand, exponent: Operand) -> Tensor:
    """`pow` in double precision."""
    base, power = (x.double() if isinstance(x, _tensor.Tensor) else x for x in (input, exponent))
    return pow(base, power)


def slice_scatter(
    input: Tensor,
    src: Tensor,
    dim: int = 0,
    start: int | None = None,
    end: int | None = None,
    step: int = 1,
) -> Tensor:
    """A copy of `input` with `src` in place of a slice."""
    places = arange(input.size(dim), device=input.device)[start:end:step]
    require(len(places) == src.size(dim), "expected src to have a size equal to the slice of self")
    return input.index_copy(dim, places, src.to(input.dtype))


def select_scatter(input: Tensor, src: Tensor, dim: int, index: int) -> Tensor:
    input.select(dim, index)  # which checks the index
    return slice_scatter(input, src.unsqueeze(dim), dim, index, index + 1 or None)


def combinations(input: Tensor, r: int = 2, with_replacement: bool = False) -> Tensor:
    require(input.ndim == 1 and r >= 0, "combinations expects a 1D vector, and r >= 0")
    if r == 0:
        return input.new_empty(0)
    choose = itertools.combinations_with_replacement if with_replacement else itertools.combinations
    chosen = input.new_tensor(list(choose(range(len(input)), r)), dtype=dtypes.int64)
    return input[chosen.view(-1, r)]


def vander(x: Tensor, N: int | None = None, increasing: bool = False) -> Tensor:
    """A column for each power of `x`."""
    require(x.ndim == 1, "x must be a one-dimensional tensor")
    exponents = arange(len(x) if N is None else N, device=x.device)
    return x.unsqueeze(1) ** (exponents if increasing else exponents.flip(0))


def unravel_index(indices: Tensor, shape: int | Sequence[int]) -> tuple[Any, ...]:
    """The coordinates, in a tensor of `shape`, of positions in its flattened form."""
    if indices.is_floating_point() or indices.dtype is dtypes.bool_:
        raise user_error(TypeError, f"expected 'indices' to be integers, not {indices.dtype}.")
    sizes = [shape] if isinstance(shape, int) else list(shape)
    return tuple(indices // math.prod(sizes[dim + 1 :]) % size for dim, size in enumerate(sizes))
