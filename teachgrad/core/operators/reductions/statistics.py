"""Variance, standard deviation and quantiles."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, Number, Shape, xp
from teachgrad.core.arrays.reading import as_number
from teachgrad.core.arrays.reducing import count_along, drop_dims, total, widened
from teachgrad.core.arrays.shapes import Dims, wrap_dim
from teachgrad.core.engine.autocast import autocasting
from teachgrad.core.engine.node import Grads
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error, warn
from teachgrad.core.operators.arguments import along_dims
from teachgrad.core.operators.pointwise.arithmetic import div_scalar, mul_scalar
from teachgrad.core.operators.reductions.summing import reduced_dims, restore_dims

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["quantile", "std", "std_mean", "var", "var_mean"]


def _spread_and_mean(
    input: Array, dim: Shape, correction: Number, keepdim: bool, root: bool
) -> list[Array]:
    wide, count = widened(input), count_along(input.shape, dim)
    mean = total(wide, dim) / count
    deviations = wide - mean
    deviations -= total(deviations, dim) / count  # the mean's rounding error is no spread
    spread = total(deviations, dim, times=deviations) / max(count - correction, 0)
    spread = xp(input).sqrt(spread) if root else spread
    return [drop_dims(each.astype(input.dtype), dim, keepdim) for each in (spread, mean)]


def _through_variance(
    grad: Tensor, input: Tensor, dim: Shape, correction: Number, keepdim: bool
) -> Tensor:
    # The mean depends on the input too, but that term vanishes: the deviations add up to zero.
    if len(dim) == input.ndim:
        deviations = input - input.mean()
    else:
        grad = restore_dims(grad, dim, keepdim)
        deviations = input - input.mean(dim, True)
    freedom = count_along(input.shape, dim) - correction
    return mul_scalar(grad, 2 / freedom if freedom else math.inf) * deviations


def _through_root(grad: Tensor, root: Tensor) -> Tensor:
    """The slope of a square root is infinite at zero. PyTorch sends nothing back from there."""
    return (grad / mul_scalar(root, 2)).masked_fill_(root == 0, 0)


def _through_both(
    grads: Grads, input: Tensor, dim: Shape, correction: Number, keepdim: bool
) -> Tensor:
    of_variance, of_mean = grads
    parts = []
    if of_variance is not None:
        parts.append(_through_variance(of_variance, input, dim, correction, keepdim))
    if of_mean is not None:
        spread = restore_dims(of_mean, dim, keepdim).expand(input.shape)
        parts.append(div_scalar(spread, count_along(input.shape, dim)))
    return sum(parts[1:], parts[0])


class VarBackward0(Op):
    @staticmethod
    def forward(input: Array, dim: Shape, correction: Number, keepdim: bool) -> Array:
        return _spread_and_mean(input, dim, correction, keepdim, root=False)[0]

    def d_input(
        self, grad: Tensor, input: Tensor, dim: Shape, correction: Number, keepdim: bool
    ) -> Tensor:
        return _through_variance(grad, input, dim, correction, keepdim)


class StdBackward0(Op):
    @staticmethod
    def forward(input: Array, dim: Shape, correction: Number, keepdim: bool) -> Array:
        return _spread_and_mean(input, dim, correction, keepdim, root=True)[0]

    def d_input(
        self,
        grad: Tensor,
        input: Tensor,
        result: Tensor,
        dim: Shape,
        correction: Number,
        keepdim: bool,
    ) -> Tensor:
        return _through_variance(_through_root(grad, result), input, dim, correction, keepdim)


class VarMeanBackward0(Op):
    tracked_results = None

    @staticmethod
    def forward(input: Array, dim: Shape, correction: Number, keepdim: bool) -> list[Array]:
        return _spread_and_mean(input, dim, correction, keepdim, root=False)

    def d_input(
        self, grads: Grads, input: Tensor, dim: Shape, correction: Number, keepdim: bool
    ) -> Tensor:
        return _through_both(grads, input, dim, correction, keepdim)


class StdMeanBackward0(Op):
    results = ("result0", "result1")
    tracked_results = None

    @staticmethod
    def forward(input: Array, dim: Shape, correction: Number, keepdim: bool) -> list[Array]:
        return _spread_and_mean(input, dim, correction, keepdim, root=True)

    def d_input(
        self,
        grads: Grads,
        input: Tensor,
        result0: Tensor,
        dim: Shape,
        correction: Number,
        keepdim: bool,
    ) -> Tensor:
        of_variance = None if grads[0] is None else _through_root(grads[0], result0)
        return _through_both((of_variance, grads[1]), input, dim, correction, keepdim)


def _arguments(
    input: Tensor, dim: Dims, unbiased: bool | None, keepdim: bool, correction: Number | None
) -> tuple[Any, ...]:
    """`unbiased` is the older way to say `correction`, and may stand where `dim` does."""
    if isinstance(dim, bool):
        dim, unbiased = None, dim
    if unbiased is not None and (correction is not None or not isinstance(unbiased, bool)):
        raise user_error(
            TypeError,
            "invalid combination of arguments: give either `unbiased`, a bool, or `correction`.",
            fix="to reduce over several dimensions, give them as one tuple: `dim=(0, 1)`.",
        )
    if not input.dtype.is_differentiable:
        raise user_error(
            RuntimeError,
            f"std and var only support floating point dtypes, not {input.dtype}.",
            fix="convert the tensor first, with `.float()`.",
        )
    dims = reduced_dims(input, dim, keepdim)
    lost = int(unbiased is not False) if correction is None else as_number(correction, "correction")
    if (count := count_along(input.shape, dims)) <= lost:
        warn(f"degrees of freedom is <= 0: the spread of {count} values with correction={lost}.")
    return input, dims, lost, keepdim


@along_dims
def var(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: Number | None = None,
) -> Tensor:
    """The sum of squared deviations over `count - correction`. The correction defaults to 1."""
    if input._array.dtype.kind == "c":
        of_real = var(input.real, dim, unbiased, keepdim, correction=correction)
        return of_real + var(input.imag, dim, unbiased, keepdim, correction=correction)
    return VarBackward0.apply(*_arguments(input, dim, unbiased, keepdim, correction))


@along_dims
def std(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: Number | None = None,
) -> Tensor:
    if input._array.dtype.kind == "c":
        return var(input, dim, unbiased, keepdim, correction=correction).sqrt()
    return StdBackward0.apply(*_arguments(input, dim, unbiased, keepdim, correction))


@along_dims
def var_mean(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: Number | None = None,
) -> tuple[Tensor, ...]:
    return VarMeanBackward0.apply_all(*_arguments(input, dim, unbiased, keepdim, correction))


@along_dims
def std_mean(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: Number | None = None,
) -> tuple[Tensor, ...]:
    return StdMeanBackward0.apply_all(*_arguments(input, dim, unbiased, keepdim, correction))


_ROUNDINGS = {"lower": "floor", "higher": "ceil", "nearest": "round"}


def _fractions(input: Tensor, q: float | Tensor, interpolation: str) -> Tensor:
    q = q if isinstance(q, _tensor.Tensor) else input.new_tensor(as_number(q, "q"))
    if not (input.numel() and input.is_floating_point()):
        problem = "input tensor must be non-empty, and either float or double dtype"
    elif q.ndim > 1 or q.dtype is not input.dtype:
        problem = "q must be a scalar or 1D tensor, of the same dtype as the input tensor"
    elif not ((q >= 0) & (q <= 1)).all():
        problem = "q must be in the range [0, 1]"
    elif interpolation not in ("linear", "midpoint", *_ROUNDINGS):
        problem = f"interpolation must be one of linear, midpoint, {', '.join(_ROUNDINGS)}"
    else:
        return q
    raise user_error(RuntimeError, f"quantile() {problem}.")


@along_dims
@autocasting
def quantile(
    input: Tensor,
    q: float | Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    interpolation: str = "linear",
) -> Tensor:
    """The value below which a fraction `q` of the elements lie. Several `q` go along dim 0."""
    q, dims = _fractions(input, q, interpolation), reduced_dims(input, dim, keepdim)
    rows = input.flatten() if dim is None else input.movedim(wrap_dim(dim, input.ndim), -1)
    rows = (rows if rows.ndim else rows.unsqueeze(0)).sort().values
    last = rows.shape[-1] - 1
    ranks = (q.reshape(-1) * last).masked_fill(rows[..., -1:].isnan(), last)  # NaN sorts last
    result = rows.gather(-1, getattr(ranks, _ROUNDINGS.get(interpolation, "floor"))().long())
    if interpolation not in _ROUNDINGS:
        weight = ranks.frac() if interpolation == "linear" else 0.5
        result = result.lerp(rows.gather(-1, ranks.ceil().long()), weight)
    shape = [1 if d in dims else n for d, n in enumerate(input.shape) if keepdim or d not in dims]
    return result.movedim(-1, 0).reshape(*q.shape, *shape) if q.ndim else result.reshape(shape)
