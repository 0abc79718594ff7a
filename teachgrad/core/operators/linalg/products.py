"""Products of matrices and vectors of a fixed rank. matmul.py chooses among them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, Number, Shape, xp
from teachgrad.core.arrays.reducing import widened
from teachgrad.core.arrays.shapes import can_expand
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import NUMBERS, check_kind, check_tensors
from teachgrad.core.operators.pointwise.arithmetic import scaled

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["addmm", "addmv", "baddbmm", "bmm", "dot", "ger", "mm", "mv", "outer", "vdot"]


def _check_factors(name: str, a: Array, b: Array, ranks: tuple[int, int]) -> None:
    """With none of NumPy's leniency: no promotion, and no broadcasting."""
    if (a.ndim, b.ndim) != ranks:
        raise user_error(
            RuntimeError,
            f"{name}() expects a {ranks[0]}-D and a {ranks[1]}-D tensor, but got shapes "
            f"{list(a.shape)} and {list(b.shape)}.",
            fix="use `@`, which takes vectors, matrices and batches of them.",
        )
    if a.shape[-1] != b.shape[-2 if b.ndim > 1 else 0] or (a.ndim > 2 and len(a) != len(b)):
        left, right = ("x".join(map(str, each.shape)) for each in (a, b))
        raise user_error(
            RuntimeError,
            f"mat1 and mat2 shapes cannot be multiplied ({left} and {right}).",
            fix="the first needs as many columns as the second has rows"
            + (", in batches of one size." if a.ndim > 2 else "."),
        )
    if a.dtype != b.dtype:
        raise user_error(
            RuntimeError,
            f"mat1 and mat2 must have the same dtype, but got {a.dtype} and {b.dtype}.",
            fix="convert with `.float()`. Data that comes from NumPy is often float64.",
        )
    check_kind(name, a.dtype, NUMBERS)


def _product(name: str, a: Array, b: Array, ranks: tuple[int, int], wide: bool = False) -> Array:
    """`a @ b`. Half precision is multiplied in float32, and stays so if it is to be `wide`."""
    _check_factors(name, a, b, ranks)
    if a.dtype.char in "eE":
        product = _product(name, widened(a), widened(b), ranks)
        return product if wide else product.astype(a.dtype)
    return xp(a).ascontiguousarray(a @ b) if a.ndim > 2 else a @ b


def _add_to(product: Array, input: Array, factor: Array, beta: Number, alpha: Number) -> Array:
    """`beta * input + alpha * product`, written over `product`. `factor` is one of its two."""
    if input.dtype != factor.dtype:
        raise user_error(
            RuntimeError,
            f"The tensor to add and the matrices must have the same dtype, but got {input.dtype} "
            f"and {factor.dtype}.",
        )
    if input.shape != product.shape[1:] and not can_expand(input.shape, product.shape):
        raise user_error(
            RuntimeError,
            f"The expanded size of the tensor must match the existing size: {list(input.shape)} "
            f"cannot be added to a product of shape {list(product.shape)}.",
        )
    if alpha != 1:
        product *= product.dtype.type(alpha)
    if beta != 0:  # otherwise even a NaN in `input` is ignored
        product += input if beta == 1 else widened(input) * product.dtype.type(beta)
    return product.astype(input.dtype, copy=False)


# Each matrix gets a gradient that lies in memory as the matrix does. `Linear` multiplies by
# `weight.t()`. If that gradient is made transposed too, the one that reaches `weight` is
# contiguous, and need not be copied.


def _for_left(grad: Tensor, right: Tensor, left_strides: Shape) -> Tensor:
    if left_strides == (1, grad._array.shape[0]):
        return mm(right, grad.t()).t()
    return mm(grad, right.t())


def _for_right(grad: Tensor, left: Tensor, right_strides: Shape) -> Tensor:
    if right_strides == (1, left._array.shape[1]):
        return mm(grad.t(), left).t()
    return mm(left.t(), grad)


class MmBackward0(Op):
    saves = ("input_shape", "mat2_shape")

    @staticmethod
    def forward(input: Array, mat2: Array) -> Array:
        return _product("mm", input, mat2, (2, 2))

    def d_input(self, grad: Tensor, mat2: Tensor, input_strides: Shape) -> Tensor:
        return _for_left(grad, mat2, input_strides)

    def d_mat2(self, grad: Tensor, input: Tensor, mat2_strides: Shape) -> Tensor:
        return _for_right(grad, input, mat2_strides)


def mm(input: Tensor, mat2: Tensor) -> Tensor:
    if not (isinstance(input, _tensor.Tensor) and isinstance(mat2, _tensor.Tensor)):
        check_tensors("mm", input=input, mat2=mat2)
    return MmBackward0.apply(input, mat2)


class AddsProduct(Op):
    """`beta * input + alpha * product`"""

    def d_input(self, grad: Tensor, beta: Number) -> Tensor:
        return scaled(grad, beta)


class AddmmBackward0(AddsProduct):
    saves = ("mat1_shape", "mat2_shape")

    @staticmethod
    def forward(input: Array, mat1: Array, mat2: Array, beta: Number, alpha: Number) -> Array:
        product = _product("addmm", mat1, mat2, (2, 2), wide=True)
        return _add_to(product, input, mat1, beta, alpha)

    def d_mat1(self, grad: Tensor, mat2: Tensor, alpha: Number, mat1_strides: Shape) -> Tensor:
        return scaled(_for_left(grad, mat2, mat1_strides), alpha)

    def d_mat2(self, grad: Tensor, mat1: Tensor, alpha: Number, mat2_strides: Shape) -> Tensor:
        return scaled(_for_right(grad, mat1, mat2_strides), alpha)


def addmm(
    input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    check_tensors("addmm", input=input, mat1=mat1, mat2=mat2)
    return AddmmBackward0.apply(input, mat1, mat2, beta, alpha)


def addmm_(
    input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    check_tensors("addmm_", mat1=mat1, mat2=mat2)
    return AddmmBackward0.apply_(input, mat1, mat2, beta, alpha)


class BmmBackward0(Op):
    @staticmethod
    def forward(input: Array, mat2: Array) -> Array:
        return _product("bmm", input, mat2, (3, 3))

    def d_input(self, grad: Tensor, mat2: Tensor) -> Tensor:
        return bmm(grad, mat2.transpose(1, 2))

    def d_mat2(self, grad: Tensor, input: Tensor) -> Tensor:
        return bmm(input.transpose(1, 2), grad)


def bmm(input: Tensor, mat2: Tensor) -> Tensor:
    check_tensors("bmm", input=input, mat2=mat2)
    return BmmBackward0.apply(input, mat2)


class BaddbmmBackward0(AddsProduct):
    @staticmethod
    def forward(input: Array, batch1: Array, batch2: Array, beta: Number, alpha: Number) -> Array:
        product = _product("baddbmm", batch1, batch2, (3, 3), wide=True)
        return _add_to(product, input, batch1, beta, alpha)

    def d_batch1(self, grad: Tensor, batch2: Tensor, alpha: Number) -> Tensor:
        return scaled(bmm(grad, batch2.transpose(1, 2)), alpha)

    def d_batch2(self, grad: Tensor, batch1: Tensor, alpha: Number) -> Tensor:
        return scaled(bmm(batch1.transpose(1, 2), grad), alpha)


def baddbmm(
    input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    check_tensors("baddbmm", input=input, batch1=batch1, batch2=batch2)
    return BaddbmmBackward0.apply(input, batch1, batch2, beta, alpha)


def baddbmm_(
    input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    check_tensors("baddbmm_", batch1=batch1, batch2=batch2)
    return BaddbmmBackward0.apply_(input, batch1, batch2, beta, alpha)


class MvBackward0(Op):
    @staticmethod
    def forward(input: Array, vec: Array) -> Array:
        return _product("mv", input, vec, (2, 1))

    def d_input(self, grad: Tensor, vec: Tensor) -> Tensor:
        return outer(grad, vec)

    def d_vec(self, grad: Tensor, input: Tensor) -> Tensor:
        return mv(input.t(), grad)


def mv(input: Tensor, vec: Tensor) -> Tensor:
    check_tensors("mv", input=input, vec=vec)
    return MvBackward0.apply(input, vec)


class AddmvBackward0(AddsProduct):
    @staticmethod
    def forward(input: Array, mat: Array, vec: Array, beta: Number, alpha: Number) -> Array:
        product = _product("addmv", mat, vec, (2, 1), wide=True)
        return _add_to(product, input, mat, beta, alpha)

    def d_mat(self, grad: Tensor, vec: Tensor, alpha: Number) -> Tensor:
        return scaled(outer(grad, vec), alpha)

    def d_vec(self, grad: Tensor, mat: Tensor, alpha: Number) -> Tensor:
        return scaled(mv(mat.t(), grad), alpha)


def addmv(
    input: Tensor, mat: Tensor, vec: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    check_tensors("addmv", input=input, mat=mat, vec=vec)
    return AddmvBackward0.apply(input, mat, vec, beta, alpha)


def addmv_(
    input: Tensor, mat: Tensor, vec: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    check_tensors("addmv_", mat=mat, vec=vec)
    return AddmvBackward0.apply_(input, mat, vec, beta, alpha)


class DotBackward0(Op):
    @staticmethod
    def forward(input: Array, tensor: Array) -> Array:
        return _product("dot", input, tensor, (1, 1))

    def d_input(self, grad: Tensor, tensor: Tensor) -> Tensor:
        return grad * tensor

    def d_tensor(self, grad: Tensor, input: Tensor) -> Tensor:
        return grad * input


def dot(input: Tensor, tensor: Tensor) -> Tensor:
    check_tensors("dot", input=input, tensor=tensor)
    return DotBackward0.apply(input, tensor)


class VdotBackward0(DotBackward0):
    """`vdot` conjugates its first argument, and is then `dot`."""

    pytorch_names = {"input": "self", "tensor": "other"}  # noqa: RUF012


def vdot(input: Tensor, other: Tensor) -> Tensor:
    check_tensors("vdot", input=input, other=other)
    return VdotBackward0.apply(input.conj(), other)


def outer(input: Tensor, vec2: Tensor) -> Tensor:
    check_tensors("outer", input=input, vec2=vec2)
    if (input.ndim, vec2.ndim) != (1, 1):
        raise user_error(
            RuntimeError,
            f"outer: Expected 1-D arguments, but got {list(input.shape)} and {list(vec2.shape)}.",
        )
    return input.reshape(len(input), 1) * vec2


ger = outer
