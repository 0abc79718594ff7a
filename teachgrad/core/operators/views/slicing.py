"""Views of part of a tensor. The gradient of each is that part, set among zeros."""

from __future__ import annotations

from typing import TYPE_CHECKING

from teachgrad.core.arrays import Array, Shape, xp
from teachgrad.core.arrays.layout import restride, strides_of
from teachgrad.core.arrays.shapes import as_int, wrap_dim
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import along_dims
from teachgrad.core.operators.kinds import View

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["diagonal", "narrow", "select"]


def along(dim: int, index: int | slice) -> tuple[object, ...]:
    """An index for one dimension. The `...` makes NumPy give a 0-d view, not a copied scalar."""
    return (*[slice(None)] * dim, index, ...)


class SelectBackward0(View):
    @staticmethod
    def forward(input: Array, dim: int, index: int) -> Array:
        return input[along(dim, index)]

    def d_input(self, grad: Tensor, input_shape: Shape, dim: int, index: int) -> Tensor:
        return SelectBackwardBackward0.apply(grad, input_shape, dim, index)


class SelectBackwardBackward0(Op):
    @staticmethod
    def forward(grad_output: Array, shape: Shape, dim: int, index: int) -> Array:
        whole = xp(grad_output).zeros(shape, grad_output.dtype)
        whole[along(dim, index)] = grad_output
        return whole

    def d_grad_output(self, grad: Tensor, dim: int, index: int) -> Tensor:
        return select(grad, dim, index)


@along_dims
def select(input: Tensor, dim: int, index: int) -> Tensor:
    if not input.ndim:
        raise user_error(IndexError, "select() cannot be applied to a 0-dim tensor.")
    dim, index = wrap_dim(dim, input.ndim), as_int(index, "index")
    size = input._array.shape[dim]
    if not -size <= index < size:
        raise user_error(
            IndexError, f"index {index} is out of bounds for dimension {dim} with size {size}."
        )
    return SelectBackward0.apply(input, dim, index)


class SliceBackward0(View):
    @staticmethod
    def forward(input: Array, dim: int, start: int, end: int, step: int) -> Array:
        return input[along(dim, slice(start, end, step))]

    def d_input(
        self, grad: Tensor, input_shape: Shape, dim: int, start: int, end: int, step: int
    ) -> Tensor:
        return SliceBackwardBackward0.apply(grad, input_shape, dim, start, end, step)


class SliceBackwardBackward0(Op):
    @staticmethod
    def forward(
        grad_output: Array, shape: Shape, dim: int, start: int, end: int, step: int
    ) -> Array:
        whole = xp(grad_output).zeros(shape, grad_output.dtype)
        whole[along(dim, slice(start, end, step))] = grad_output
        return whole

    def d_grad_output(self, grad: Tensor, dim: int, start: int, end: int, step: int) -> Tensor:
        return SliceBackward0.apply(grad, dim, start, end, step)


@along_dims
def narrow(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    if not input.ndim:
        raise user_error(RuntimeError, "narrow() cannot be applied to a 0-dim tensor.")
    dim, start, length = wrap_dim(dim, input.ndim), as_int(start, "start"), as_int(length, "length")
    size = input._array.shape[dim]
    if not -size <= start <= size:
        raise user_error(IndexError, f"start out of range: {start}, in a dimension of {size}.")
    start += size if start < 0 else 0
    if not 0 <= length <= size - start:
        raise user_error(
            RuntimeError, f"start ({start}) + length ({length}) exceeds dimension size ({size})."
        )
    return SliceBackward0.apply(input, dim, start, start + length, 1)


class DiagonalBackward0(View):
    @staticmethod
    def forward(input: Array, offset: int, dim1: int, dim2: int) -> Array:
        readable = input.diagonal(offset, dim1, dim2)  # NumPy's own view refuses writes
        corner = input[along(dim2 if offset > 0 else dim1, slice(abs(offset), None))]
        return restride(corner, readable.shape, strides_of(readable))

    def d_input(
        self, grad: Tensor, input_shape: Shape, offset: int, dim1: int, dim2: int
    ) -> Tensor:
        return DiagonalBackwardBackward0.apply(grad, input_shape, offset, dim1, dim2)


class DiagonalBackwardBackward0(Op):
    @staticmethod
    def forward(grad_output: Array, shape: Shape, offset: int, dim1: int, dim2: int) -> Array:
        whole = xp(grad_output).zeros(shape, grad_output.dtype)
        DiagonalBackward0.forward(whole, offset, dim1, dim2)[...] = grad_output
        return whole

    def d_grad_output(self, grad: Tensor, offset: int, dim1: int, dim2: int) -> Tensor:
        return diagonal(grad, offset, dim1, dim2)


def diagonal_arguments(ndim: int, offset: int, dim1: int, dim2: int) -> tuple[int, int, int]:
    dim1, dim2 = wrap_dim(dim1, ndim), wrap_dim(dim2, ndim)
    if dim1 == dim2:
        raise user_error(RuntimeError, f"diagonal dimensions cannot be identical: both are {dim1}.")
    return as_int(offset, "offset"), dim1, dim2


@along_dims
def diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    return DiagonalBackward0.apply(input, *diagonal_arguments(input.ndim, offset, dim1, dim2))


class UnfoldBackward0(View):
    @staticmethod
    def forward(input: Array, dimension: int, size: int, step: int) -> Array:
        if not input.ndim:
            return restride(input, (size,), (1,))
        shape, strides = list(input.shape), list(strides_of(input))
        shape.append(size)
        strides.append(strides[dimension])
        shape[dimension] = (shape[dimension] - size) // step + 1
        strides[dimension] *= step
        return restride(input, tuple(shape), strides)

    def d_input(
        self, grad: Tensor, input_shape: Shape, dimension: int, size: int, step: int
    ) -> Tensor:
        return UnfoldBackwardBackward0.apply(grad, input_shape, dimension, size, step)


class UnfoldBackwardBackward0(Op):
    @staticmethod
    def forward(grad_in: Array, shape: Shape, dim: int, size: int, step: int) -> Array:
        whole = xp(grad_in).zeros(shape, grad_in.dtype)
        windows = UnfoldBackward0.forward(whole, dim, size, step)
        for start in range(0, size, step):  # windows overlap, but parts of one step do not
            windows[..., start : start + step] += grad_in[..., start : start + step]
        return whole

    def d_grad_in(self, grad: Tensor, dim: int, size: int, step: int) -> Tensor:
        return unfold(grad, dim, size, step)


def unfold(input: Tensor, dimension: int, size: int, step: int) -> Tensor:
    """Sliding windows along `dimension`. Their elements run along a new last dimension."""
    dimension = wrap_dim(dimension, input.ndim)
    size, step = as_int(size, "size"), as_int(step, "step")
    longest = input.shape[dimension] if input.ndim else 1
    if not 0 <= size <= longest or step < 1:
        raise user_error(
            RuntimeError,
            f"maximum size for tensor at dimension {dimension} is {longest}, and step must be > 0, "
            f"but size is {size} and step is {step}.",
        )
    return UnfoldBackward0.apply(input, dimension, size, step)
