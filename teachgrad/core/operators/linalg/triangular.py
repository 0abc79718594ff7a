"""Triangular systems, and the Cholesky factor `L` of a positive definite `A = L @ L.mT`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from teachgrad import return_types
from teachgrad.core.arrays import Array, xp
from teachgrad.core.engine.autocast import autocasting
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error
from teachgrad.core.operators.linalg.checks import (
    LinAlgError,
    call_solver,
    check_matrices,
    check_system,
    same_batch,
)

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["cholesky", "cholesky_inverse", "cholesky_solve"]


def _substitute(A: Array, B: Array, upper: bool, unitriangular: bool = False) -> Array:
    """Solve `A @ X = B` row by row, starting with the row that has a single unknown."""
    A, B = same_batch(A, B)
    X, size = B.copy(), A.shape[-1]
    for i in reversed(range(size)) if upper else range(size):
        row, known = slice(i, i + 1), slice(i + 1, size) if upper else slice(i)
        rest = X[..., row, :] - A[..., row, known] @ X[..., known, :]
        X[..., row, :] = rest if unitriangular else rest / A[..., row, row]
    return X


class LinalgSolveTriangularBackward0(Op):
    differentiable = ("input", "B")

    @staticmethod
    def forward(input: Array, B: Array, upper: bool, left: bool, unitriangular: bool) -> Array:
        if left:
            return _substitute(input, B, upper, unitriangular)
        transposed = _substitute(
            input.swapaxes(-1, -2), B.swapaxes(-1, -2), not upper, unitriangular
        )
        return transposed.swapaxes(-1, -2)

    def d_all(
        self,
        grad: Tensor,
        input: Tensor,
        result: Tensor,
        upper: bool,
        left: bool,
        unitriangular: bool,
    ) -> tuple[Tensor, Tensor]:
        for_B = self.apply(input.mT, grad, not upper, left, unitriangular)
        for_A = -(for_B @ result.mT if left else result.mT @ for_B)
        unread = int(unitriangular)  # the diagonal
        return for_A.triu(unread) if upper else for_A.tril(-unread), for_B


def solve_triangular(
    input: Tensor, B: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Tensor:
    """Solve `A @ X = B`, or `X @ A = B` if not `left`. Only one triangle of `A` is read."""
    check_matrices("linalg.solve_triangular", input, square=True)
    check_matrices("linalg.solve_triangular", B)
    check_system("linalg.solve_triangular", input, B if left else B.detach().mT)
    return LinalgSolveTriangularBackward0.apply(input, B, upper, left, unitriangular)


def _adjoint(A: Array) -> Array:
    """The transpose, and of complex numbers its conjugate."""
    return (xp(A).conjugate(A) if A.dtype.kind == "c" else A).swapaxes(-1, -2)


def _factor(A: Array) -> Array:
    L = call_solver("cholesky", "the input is not positive-definite", A)
    if xp(L).isnan(L).any():
        raise user_error(LinAlgError, "linalg.cholesky: the input is not positive-definite.")
    return L


def _failing_order(A: Array) -> int:
    """The size of the first upper left block that is not positive definite, or 0 for none."""
    for order in range(1, len(A) + 1):  # eliminate one row at a time
        if not A[0, 0].real > 0:
            return order
        A = A[1:, 1:] - A[1:, :1] * _adjoint(A[1:, :1]) / A[0, 0]
    return 0


class FailingOrders(Op):
    @staticmethod
    def forward(input: Array) -> Array:
        size = input.shape[-1]
        orders = [_failing_order(each) for each in input.reshape(-1, size, size)] if size else 0
        return xp(input).asarray(orders, "int32").reshape(input.shape[:-2])


class LinalgCholeskyExBackward0(Op):
    results = ("L",)

    @staticmethod
    def forward(input: Array, upper: bool) -> Array:
        lower = xp(input).tril(_adjoint(input) if upper else input)
        L = _factor(lower + _adjoint(xp(input).tril(lower, -1)))
        return _adjoint(L) if upper else L

    def d_input(self, grad: Tensor, L: Tensor, upper: bool) -> Tensor:
        """From `dA = dL Lᵀ + L dLᵀ`: `L⁻¹ dL` is the lower half of `L⁻¹ dA L⁻ᵀ`."""
        if upper:
            L, grad = L.mH, grad.mH
        half = (L.mH @ grad).tril()
        symmetric = (half + half.tril(-1).mH) / 2
        from_left = solve_triangular(L.mH, symmetric, upper=True)
        return solve_triangular(L, from_left, upper=False, left=False)


class CholeskyBackward0(LinalgCholeskyExBackward0):
    """The node of `torch.cholesky`, the older name."""


def linalg_cholesky(input: Tensor, *, upper: bool = False) -> Tensor:
    check_matrices("linalg.cholesky", input, square=True)
    return LinalgCholeskyExBackward0.apply(input, upper)


@autocasting
def cholesky(input: Tensor, upper: bool = False) -> Tensor:
    check_matrices("cholesky", input, square=True)
    return CholeskyBackward0.apply(input, upper)


@autocasting
def cholesky_ex(input: Tensor, *, upper: bool = False, check_errors: bool = False) -> Any:
    """Where a matrix has no factor, `info` is not zero and `L` holds NaN."""
    check_matrices("linalg.cholesky_ex", input, square=True)
    info = FailingOrders.apply(input.detach().mH if upper else input)
    if check_errors or not info.any():
        return return_types.linalg_cholesky_ex(linalg_cholesky(input, upper=upper), info)
    failed = (info != 0)[..., None, None]
    identity = input.new_ones(input.shape[-1]).diag()
    L = linalg_cholesky(identity.where(failed, input), upper=upper)
    return return_types.linalg_cholesky_ex(L.masked_fill(failed, float("nan")), info)


def _solve_with_factor(B: Array, factor: Array, upper: bool) -> Array:
    L = _adjoint(factor) if upper else factor
    return _substitute(_adjoint(L), _substitute(L, B, upper=False), upper=True)


def _through_factor(of_A: Tensor, factor: Tensor, upper: bool) -> Tensor:
    """The gradient of the factor, from that of the matrix. As in PyTorch, it is not triangular."""
    symmetric = of_A + of_A.mH
    return factor.matmul(symmetric) if upper else symmetric.matmul(factor)


class CholeskySolveBackward0(Op):
    differentiable = ("input", "input2")
    saves = ("input",)

    @staticmethod
    def forward(input: Array, input2: Array, upper: bool) -> Array:
        return _solve_with_factor(input, input2, upper)

    def d_all(
        self, grad: Tensor, input2: Tensor, result: Tensor, upper: bool
    ) -> tuple[Tensor, Tensor]:
        for_B = cholesky_solve(grad, input2, upper)
        return for_B, _through_factor(-for_B @ result.mH, input2, upper)


@autocasting
def cholesky_solve(input: Tensor, input2: Tensor, upper: bool = False) -> Tensor:
    """Solve `A @ X = input`, where `input2` is the Cholesky factor of `A`."""
    check_matrices("cholesky_solve", input2, square=True)
    check_system("cholesky_solve", input2, input)
    return CholeskySolveBackward0.apply(input, input2, upper)


class CholeskyInverseBackward0(Op):
    @staticmethod
    def forward(input: Array, upper: bool) -> Array:
        if (input.diagonal(0, -2, -1) == 0).any():
            raise user_error(LinAlgError, "cholesky_inverse: the input matrix is singular.")
        return _solve_with_factor(xp(input).eye(input.shape[-1], dtype=input.dtype), input, upper)

    def d_input(self, grad: Tensor, input: Tensor, result: Tensor, upper: bool) -> Tensor:
        return _through_factor(-result @ grad @ result, input, upper)


@autocasting
def cholesky_inverse(input: Tensor, upper: bool = False) -> Tensor:
    """The inverse of the matrix whose Cholesky factor is `input`."""
    check_matrices("cholesky_inverse", input, square=True)
    return CholeskyInverseBackward0.apply(input, upper)
