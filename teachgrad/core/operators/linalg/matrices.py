"""Square matrices: inverses, linear systems, determinants, powers and the exponential."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from teachgrad import return_types
from teachgrad.core.arrays import Array, xp
from teachgrad.core.arrays.shapes import as_int
from teachgrad.core.engine.autocast import autocasting
from teachgrad.core.engine.modes import state
from teachgrad.core.engine.node import Grads
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import check_tensors
from teachgrad.core.operators.copies.joining import cat
from teachgrad.core.operators.linalg.checks import LinAlgError as LinAlgError  # for old pickles
from teachgrad.core.operators.linalg.checks import (
    call_solver,
    check_matrices,
    check_system,
    same_batch,
)
from teachgrad.core.operators.linalg.singular_values import linalg_svd
from teachgrad.core.operators.pointwise.arithmetic import add
from teachgrad.core.operators.pointwise.selection import where

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["det", "inverse", "logdet", "matrix_exp", "matrix_power", "slogdet"]

SINGULAR = "the input matrix is singular, so it has no inverse"


def identity_like(A: Tensor) -> Tensor:
    """The identity matrix with as many rows as `A`, of its type and on its device."""
    return A.new_ones(A.shape[-2]).diag()


class LinalgInvExBackward0(Op):
    results = ("inverse",)

    @staticmethod
    def forward(A: Array) -> Array:
        return call_solver("inv", SINGULAR, A)

    def d_A(self, grad: Tensor, inverse: Tensor) -> Tensor:
        transposed: Tensor = inverse.mT
        return -transposed.matmul(grad.matmul(transposed))


@autocasting
def inverse(input: Tensor) -> Tensor:
    check_matrices("linalg.inv", input, square=True)
    return LinalgInvExBackward0.apply(input)


class LinalgSolveExBackward0(Op):
    differentiable = ("A", "B")

    @staticmethod
    def forward(A: Array, B: Array, is_vector: bool) -> Array:
        solved = call_solver("solve", SINGULAR, *same_batch(A, B[..., None] if is_vector else B))
        return solved[..., 0].copy() if is_vector else solved

    def d_all(
        self, grad: Tensor, A: Tensor, result: Tensor, is_vector: bool
    ) -> tuple[Tensor, Tensor]:
        for_B = LinalgSolveExBackward0.apply(A.mT, grad, is_vector)
        if is_vector:
            return -for_B.unsqueeze(-1).matmul(result.unsqueeze(-2)), for_B
        return -for_B.matmul(result.mT), for_B


@autocasting
def solve(A: Tensor, B: Tensor, *, left: bool = True) -> Tensor:
    """The `X` for which `A @ X` is `B`. `B` holds matrices, or a vector per matrix of `A`."""
    check_matrices("linalg.solve", A, square=True)
    check_tensors("linalg.solve", B=B)
    is_vector = B.ndim == 1 or B.shape == A.shape[:-1]
    if not left:  # X @ A = B
        if is_vector:
            raise user_error(RuntimeError, "linalg.solve: with left=False, B must hold matrices.")
        transposed: Tensor = solve(A.mT, B.mT).mT
        return transposed
    check_system("linalg.solve", A, B.detach().unsqueeze(-1) if is_vector else B)
    return LinalgSolveExBackward0.apply(A, B, is_vector)


class LinalgDetBackward0(Op):
    @staticmethod
    def forward(A: Array) -> Array:
        return xp(A).linalg.det(A)

    def d_A(self, grad: Tensor, A: Tensor, result: Tensor) -> Tensor:
        # A quirk of PyTorch's: without `create_graph`, a determinant of zero sends back zeros.
        # Its transforms always create a graph.
        if not (state.grad_enabled or state.transforms) and A.shape[-1] > 1:
            grad = grad.masked_fill(result == 0, 0)
        return grad[..., None, None] * CofactorsBackward0.apply(A)


class CofactorsBackward0(Op):
    """The derivative of the determinant. Unlike `det(A) * inv(A).mT`, it exists for every `A`."""

    @staticmethod
    def forward(A: Array) -> Array:
        module = xp(A)
        determinants = module.linalg.det(A)
        if (determinants != 0).all():
            return determinants[..., None, None] * module.linalg.inv(A).swapaxes(-1, -2)
        # The cofactors of a diagonal matrix are the products of all its other entries.
        U, S, Vh = call_solver("svd", "the matrix contains non-finite values", A)
        others = module.where(module.eye(A.shape[-1], dtype=bool), 1, S[..., None, :]).prod(-1)
        factors = (module.linalg.det(U @ Vh)[..., None] * others)[..., None, :]
        return (module.conjugate(U) * factors) @ module.conjugate(Vh)

    def d_A(self, grad: Tensor, A: Tensor) -> Tensor:
        U, S, Vh = linalg_svd(A)
        turned, same = U.mH @ grad @ Vh.mH, identity_like(A).bool()
        # Entry (i, j) is the product of all singular values but those two.
        others = where(same[:, None] | same, 1, S[..., None, None, :]).prod(-1).masked_fill(same, 0)
        on_diagonal = (others * turned.diagonal(0, -2, -1).unsqueeze(-2)).sum(-1).diag_embed()
        sign = det((U @ Vh).detach())[..., None, None]
        sent: Tensor = sign * (U.conj() @ (on_diagonal - others * turned.mT) @ Vh.conj())
        return sent


def det(input: Tensor) -> Tensor:
    check_matrices("linalg.det", input, square=True)
    return LinalgDetBackward0.apply(input)


class LinalgSlogdetBackward0(Op):
    results = ("sign", "logabsdet")
    tracked_results = None

    @staticmethod
    def forward(A: Array) -> tuple[Array, ...]:
        return tuple(xp(A).linalg.slogdet(A))

    def d_A(self, grads: Grads, A: Tensor) -> Tensor | None:
        of_sign, scale = grads
        if of_sign is not None and A.is_complex():  # a real sign does not move
            turning = 1j * (of_sign * self.apply_all(A)[0].conj()).imag
            scale = turning if scale is None else scale + turning
        if scale is None:
            return None
        return scale[..., None, None] * InverseOrNanBackward0.apply(A.mH)


class InverseOrNanBackward0(LinalgInvExBackward0):
    """The inverse, with NaN for each matrix that has none."""

    @staticmethod
    def forward(A: Array) -> Array:
        module = xp(A)
        singular = (module.linalg.slogdet(A)[0] == 0)[..., None, None]
        regular = module.where(singular, module.eye(A.shape[-1], dtype=A.dtype), A)
        return module.where(singular, math.nan, module.linalg.inv(regular))


def linalg_slogdet(A: Tensor) -> Any:
    """The determinant as its sign and the logarithm of its size, which does not overflow."""
    check_matrices("linalg.slogdet", A, square=True)
    return return_types.linalg_slogdet(*LinalgSlogdetBackward0.apply_all(A))


def slogdet(input: Tensor) -> Any:
    return return_types.slogdet(*linalg_slogdet(input))


def logdet(input: Tensor) -> Tensor:
    sign, logarithm = linalg_slogdet(input)
    if input.is_complex():
        return add(sign.log(), logarithm)
    return where(sign == -1, math.nan, logarithm)


def matrix_power(input: Tensor, n: int) -> Tensor:
    check_tensors("linalg.matrix_power", input=input)
    if input.ndim < 2 or input.shape[-1] != input.shape[-2]:
        check_matrices("linalg.matrix_power", input, square=True)  # integers would do
    if as_int(n, "n") == 0:
        return input.clone().copy_(identity_like(input))
    if n == 1:
        return input.clone()
    factor, n = (inverse(input) if n < 0 else input), abs(n)
    if n == 3:
        return factor.matmul(factor).matmul(factor)
    result = None
    while True:  # square again and again, and take the factors that n's binary digits name
        if n % 2:
            result = factor if result is None else result.matmul(factor)
        n //= 2
        if n == 0 and result is not None:
            return result
        factor = factor.matmul(factor)


class LinalgMatrixExpBackward0(Op):
    @staticmethod
    def forward(input: Array) -> Array:
        """Halve the matrix until Taylor's series is quick, and square the sum as many times."""
        module, A = xp(input), input.astype("complex128" if input.dtype.kind == "c" else "float64")
        size = module.nan_to_num(abs(A).sum((-2, -1), keepdims=True), posinf=0)
        halvings = module.ceil(module.log2(module.maximum(size, 1)))
        A = A * 0.5**halvings
        term = total = module.eye(A.shape[-1])
        for order in range(1, 19):
            term = term @ A / order
            total = total + term
        for step in range(int(halvings.max()) if A.size else 0):
            total = module.where(step < halvings, total @ total, total)
        return total.astype(input.dtype)

    def d_input(self, grad: Tensor, input: Tensor) -> Tensor:
        """The exponential of [[Aᵀ, G], [0, Aᵀ]] has the derivative as its upper right block."""
        size, A = input.shape[-1], input.mT
        blocks = cat([cat([A, grad], -1), cat([A.new_zeros(A.shape), A], -1)], -2)
        return matrix_exp(blocks)[..., :size, size:]


def matrix_exp(input: Tensor) -> Tensor:
    check_matrices("linalg.matrix_exp", input, square=True)
    return LinalgMatrixExpBackward0.apply(input)
