"""Products and running totals."""

from __future__ import annotations

from typing import TYPE_CHECKING

from teachgrad import return_types
from teachgrad.core.arrays import Array, dtypes, xp
from teachgrad.core.arrays.dtypes import REAL_FLOATS, ArrayType
from teachgrad.core.arrays.ordering import doubling_steps, running_best
from teachgrad.core.arrays.reducing import drop_dims, widened
from teachgrad.core.arrays.shapes import as_int, wrap_dim
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import FLOATS, along_dims, check_kind
from teachgrad.core.operators.copies.joining import cat
from teachgrad.core.operators.reductions.summing import accumulation_type, reduced_dim

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["cummax", "cummin", "cumprod", "cumsum", "diff", "logcumsumexp", "prod"]


def _running(how: str, input: Array, dim: int, array_type: ArrayType) -> Array:
    rows = xp(input).atleast_1d(input).astype(array_type, copy=False)
    # As in PyTorch, the total is kept in double precision, so that errors do not pile up.
    totals = getattr(rows, how)(dim, "float64" if array_type.kind in REAL_FLOATS else None)
    return totals.astype(array_type, order="C", copy=False).reshape(input.shape)


def _is_single(tensor: Tensor, dim: int) -> bool:
    return tensor.numel() <= 1 or tensor.shape[dim] == 1


class CumsumBackward0(Op):
    @staticmethod
    def forward(input: Array, dim: int, array_type: ArrayType) -> Array:
        return _running("cumsum", input, dim, array_type)

    def d_input(self, grad: Tensor, dim: int) -> Tensor:
        # An element is part of its own total and of every later one.
        return grad if _is_single(grad, dim) else cumsum(grad.flip(dim), dim).flip(dim)


@along_dims
def cumsum(input: Tensor, dim: int, *, dtype: dtypes.dtype | None = None) -> Tensor:
    return CumsumBackward0.apply(input, wrap_dim(dim, input.ndim), accumulation_type(input, dtype))


@along_dims
def cumsum_(input: Tensor, dim: int) -> Tensor:
    return CumsumBackward0.apply_(input, wrap_dim(dim, input.ndim), input._array.dtype)


def _shifted(input: Tensor, dim: int, steps: int, fill: float) -> Tensor:
    """Moved `steps` later along `dim`, or earlier if negative, with `fill` in the gap."""
    gap = input.new_full(input.narrow(dim, 0, abs(steps)).shape, fill)
    kept = input.narrow(dim, max(-steps, 0), input.shape[dim] - abs(steps))
    return cat([gap, kept] if steps > 0 else [kept, gap], dim)


def _precise(input: Tensor) -> Tensor:
    return input.cdouble() if input.is_complex() else input.double()


def _carried_back(grad: Tensor, factors: Tensor, dim: int) -> Tensor:
    """Solve `total[i] = grad[i] + factors[i + 1] * total[i + 1]` along `dim`.

    `factors` must be float64: in a long product their rounding errors would pile up.
    """
    total, carry = _precise(grad), _shifted(factors, dim, -1, 0)
    for step in doubling_steps(grad.shape[dim]):
        total = total + carry * _shifted(total, dim, -step, 0)
        carry = carry * _shifted(carry, dim, -step, 0)
    return total


class CumprodBackward0(Op):
    @staticmethod
    def forward(input: Array, dim: int, array_type: ArrayType) -> Array:
        return _running("cumprod", input, dim, array_type)

    def d_input(self, grad: Tensor, input: Tensor, result: Tensor, dim: int) -> Tensor:
        # Dividing the result by the element would be shorter, and wrong at a zero.
        if _is_single(grad, dim):
            return grad
        return _shifted(result, dim, 1, 1) * _carried_back(grad, _precise(input), dim)


@along_dims
def cumprod(input: Tensor, dim: int, *, dtype: dtypes.dtype | None = None) -> Tensor:
    return CumprodBackward0.apply(input, wrap_dim(dim, input.ndim), accumulation_type(input, dtype))


@along_dims
def cumprod_(input: Tensor, dim: int) -> Tensor:
    return CumprodBackward0.apply_(input, wrap_dim(dim, input.ndim), input._array.dtype)


def _product_of_the_others(input: Tensor, dim: int) -> Tensor:
    if _is_single(input, dim):
        return input.new_ones(input.shape)
    before = _shifted(cumprod(input, dim), dim, 1, 1)
    after = _shifted(cumprod(input.flip(dim), dim).flip(dim), dim, -1, 1)
    return before * after


class ProdBackward0(Op):
    saves = ("result",)

    @staticmethod
    def forward(input: Array, array_type: ArrayType) -> Array:
        return widened(input.astype(array_type, copy=False)).prod().astype(array_type)

    def d_input(self, grad: Tensor, input: Tensor) -> Tensor:
        return grad * _product_of_the_others(input.reshape(-1), 0).view(input.shape)


class ProdBackward1(Op):
    saves = ("result",)

    @staticmethod
    def forward(input: Array, dim: int, keepdim: bool, array_type: ArrayType) -> Array:
        dims = (dim,) if input.ndim else ()
        product = widened(input.astype(array_type, copy=False)).prod(dims, keepdims=True)
        return drop_dims(product.astype(array_type), dims, keepdim)

    def d_input(self, grad: Tensor, input: Tensor, dim: int, keepdim: bool) -> Tensor:
        grad = grad if keepdim or not input.ndim else grad.unsqueeze(dim)
        return grad * _product_of_the_others(input, dim)


@along_dims
def prod(
    input: Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    array_type = accumulation_type(input, dtype)
    if dim is None and not keepdim:
        return ProdBackward0.apply(input, array_type)
    return ProdBackward1.apply(input, reduced_dim(input, dim, keepdim), keepdim, array_type)


class LogcumsumexpBackward0(Op):
    @staticmethod
    def forward(input: Array, dim: int) -> Array:
        check_kind("logcumsumexp", input.dtype, FLOATS)
        result = xp(input).atleast_1d(input).astype("float64", order="C")
        rows = result.swapaxes(0, dim)
        for step in doubling_steps(len(rows)):
            rows[step:] = xp(input).logaddexp(rows[:-step], rows[step:])
        return result.astype(input.dtype, copy=False).reshape(input.shape)

    def d_input(self, grad: Tensor, input: Tensor, result: Tensor, dim: int) -> Tensor:
        if _is_single(grad, dim):
            return grad
        input, result = _precise(input), result.double()
        kept_share = (_shifted(result, dim, 1, -float("inf")) - result).exp()
        return (input - result).exp() * _carried_back(grad, kept_share, dim)


@along_dims
def logcumsumexp(input: Tensor, dim: int) -> Tensor:
    return LogcumsumexpBackward0.apply(input, wrap_dim(dim, input.ndim))


class CummaxBackward0(Op):
    results = ("result", "indices")

    @staticmethod
    def forward(input: Array, dim: int, largest: bool) -> tuple[Array, Array]:
        return running_best(input, dim, largest)

    def d_input(self, grad: Tensor, input: Tensor, dim: int, indices: Tensor) -> Tensor:
        return grad.new_zeros(input.shape).scatter_add_(dim, indices, grad)


class CumminBackward0(CummaxBackward0):
    pass


@along_dims
def cummax(input: Tensor, dim: int) -> return_types.Selected:
    return return_types.cummax(*CummaxBackward0.apply_all(input, wrap_dim(dim, input.ndim), True))


@along_dims
def cummin(input: Tensor, dim: int) -> return_types.Selected:
    return return_types.cummin(*CumminBackward0.apply_all(input, wrap_dim(dim, input.ndim), False))


@along_dims
def diff(
    input: Tensor,
    n: int = 1,
    dim: int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
) -> Tensor:
    """Each element minus the one before it, `n` times over. It undoes `cumsum`."""
    if not input.ndim or as_int(n, "n") < 0:
        raise user_error(
            RuntimeError, "diff expects input to be at least one-dimensional, and n non-negative."
        )
    if not n:
        return input.clone()
    pieces = [piece for piece in (prepend, input, append) if piece is not None]
    result = cat(pieces, dim) if len(pieces) > 1 else input
    for _ in range(min(n, result.size(dim))):
        length = result.size(dim) - 1
        earlier, later = result.narrow(dim, 0, length), result.narrow(dim, 1, length)
        result = later ^ earlier if result.dtype is dtypes.bool_ else later - earlier
    return result
