"""Softmax and its logarithms.

All of them first subtract the largest element. That changes nothing in the mathematics, and
keeps `exp` from overflowing.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from teachgrad.core.arrays import Array, Shape, dtypes, xp
from teachgrad.core.arrays.promotion import floating_type
from teachgrad.core.arrays.reducing import drop_dims, largest, total, widened
from teachgrad.core.arrays.shapes import Dims, wrap_dim
from teachgrad.core.engine.op import Op
from teachgrad.core.operators.arguments import FLOATS, along_dims, check_kind
from teachgrad.core.operators.reductions.summing import reduced_dims, restore_dims

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["log_softmax", "logsumexp", "softmax"]


def _axis(array: Array, dim: int) -> Shape:
    return (dim,) if array.ndim else ()


def _shifted(input: Array, dim: int) -> Array:
    check_kind("softmax", input.dtype, FLOATS)
    input = xp(input).asarray(widened(input), order="C")
    return xp(input).asarray(input - largest(input, _axis(input, dim)))


class SoftmaxBackward0(Op):
    @staticmethod
    def forward(input: Array, dim: int) -> Array:
        weights = _shifted(input, dim)
        xp(input).exp(weights, out=weights)
        weights /= total(weights, _axis(input, dim))
        return weights.astype(input.dtype, copy=False)

    def d_input(self, grad: Tensor, result: Tensor, dim: int) -> Tensor:
        return SoftmaxBackwardDataBackward0.apply(grad, result, dim)


class SoftmaxBackwardDataBackward0(Op):
    @staticmethod
    def forward(grad_output: Array, output: Array, dim: int) -> Array:
        sent = grad_output - total(grad_output, _axis(output, dim), times=output)
        sent *= output
        return sent.astype(output.dtype, copy=False)

    def d_grad_output(self, grad: Tensor, output: Tensor, dim: int) -> Tensor:
        return SoftmaxBackwardDataBackward0.apply(grad, output, dim)  # the Jacobian is symmetric

    def d_output(self, grad: Tensor, grad_output: Tensor, output: Tensor, dim: int) -> Tensor:
        through_sum = grad_output * (output * grad).sum(dim, True)
        expected = (output * grad_output).sum(dim, True) * grad
        return grad_output * grad - expected - through_sum


@along_dims
def softmax(input: Tensor, dim: int, dtype: dtypes.dtype | None = None) -> Tensor:
    return SoftmaxBackward0.apply(input.to(dtype) if dtype else input, wrap_dim(dim, input.ndim))


class LogSoftmaxBackward0(Op):
    @staticmethod
    def forward(input: Array, dim: int) -> Array:
        module, shifted = xp(input), _shifted(input, dim)
        shifted -= module.log(total(module.exp(shifted), _axis(input, dim)))
        return shifted.astype(input.dtype, copy=False)

    def d_input(self, grad: Tensor, result: Tensor, dim: int) -> Tensor:
        return LogSoftmaxBackwardDataBackward0.apply(grad, result, dim)


class LogSoftmaxBackwardDataBackward0(Op):
    @staticmethod
    def forward(grad_output: Array, output: Array, dim: int) -> Array:
        sent = xp(output).exp(widened(output))
        sent *= -total(grad_output, _axis(output, dim))
        sent += grad_output
        return sent.astype(output.dtype, copy=False)

    def d_grad_output(self, grad: Tensor, output: Tensor, dim: int) -> Tensor:
        return grad - (grad * output.exp()).sum(dim, True)

    def d_output(self, grad: Tensor, grad_output: Tensor, output: Tensor, dim: int) -> Tensor:
        probabilities = output.exp()
        return -grad_output.sum(dim, True) * probabilities * grad


@along_dims
def log_softmax(input: Tensor, dim: int, dtype: dtypes.dtype | None = None) -> Tensor:
    return LogSoftmaxBackward0.apply(input.to(dtype) if dtype else input, wrap_dim(dim, input.ndim))


class LogsumexpBackward0(Op):
    @staticmethod
    def forward(input: Array, dim: Shape, keepdim: bool) -> Array:
        module, real = xp(input), floating_type(input.dtype)
        input = widened(input.astype(real, copy=False))
        shift = largest(input, dim)
        shift = module.where(module.isinf(shift), 0, shift)  # inf - inf would be NaN
        result = module.log(total(module.exp(input - shift), dim)) + shift
        return drop_dims(result.astype(real, copy=False), dim, keepdim)

    def d_input(
        self, grad: Tensor, input: Tensor, result: Tensor, dim: Shape, keepdim: bool
    ) -> Tensor:
        grad, result = restore_dims(grad, dim, keepdim), restore_dims(result, dim, keepdim)
        return grad * (input - result).exp()


@along_dims
def logsumexp(input: Tensor, dim: Dims, keepdim: bool = False) -> Tensor:
    return LogsumexpBackward0.apply(input, reduced_dims(input, dim, keepdim), keepdim)
