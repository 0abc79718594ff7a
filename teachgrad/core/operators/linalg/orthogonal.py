"""Decompositions with an orthogonal factor: `A = Q R`, and `A = V diag(L) Vᵀ` if symmetric."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from teachgrad import return_types
from teachgrad.core.arrays import Array, xp
from teachgrad.core.engine.autocast import autocasting
from teachgrad.core.engine.node import Grads
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error
from teachgrad.core.operators.copies.joining import cat
from teachgrad.core.operators.linalg.checks import (
    call_solver,
    check_matrices,
    check_phase_is_unused,
)
from teachgrad.core.operators.linalg.matrices import identity_like
from teachgrad.core.operators.linalg.triangular import solve_triangular

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["qr"]


class LinalgQrBackward0(Op):
    results = ("Q", "R")
    tracked_results = None

    @staticmethod
    def forward(A: Array, mode: str) -> tuple[Array, ...]:
        Q, R = xp(A).linalg.qr(A, "complete" if mode == "complete" else "reduced")
        return xp(A).empty(0, A.dtype) if mode == "r" else Q, R

    def d_A(self, grads: Grads, Q: Tensor, R: Tensor, mode: str) -> Tensor:
        rows, columns = R.shape[-2:]
        if mode == "r" or rows > columns:
            raise user_error(
                RuntimeError,
                f"The QR decomposition of this matrix is not differentiable with mode={mode!r}.",
                fix="use mode='reduced'.",
            )
        of_Q = Q.new_zeros(Q.shape) if grads[0] is None else grads[0]
        of_R = R.new_zeros(R.shape) if grads[1] is None else grads[1]
        # Q depends only on the first columns of a wide A. The rest of R is Qᵀ times the rest of A.
        square, rest, of_rest = R[..., :rows], R[..., rows:], of_R[..., rows:]
        of_Q = of_Q + Q @ rest @ of_rest.mH
        mixed = (square @ of_R[..., :rows].mH - of_Q.mH @ Q).tril()
        if mixed.is_complex():  # the diagonal of R is real
            mixed = mixed.tril(-1) + mixed.diagonal(0, -2, -1).real.diag_embed()
        scaled = of_Q + Q @ (mixed + mixed.tril(-1).mH)
        return cat([solve_triangular(square.mH, scaled, upper=False, left=False), Q @ of_rest], -1)


def linalg_qr(A: Tensor, mode: str = "reduced") -> Any:
    check_matrices("linalg.qr", A)
    if mode not in ("reduced", "complete", "r"):
        raise user_error(
            RuntimeError,
            f"qr: unrecognized mode {mode!r}. Use 'reduced', 'complete' or 'r'.",
        )
    return return_types.linalg_qr(*LinalgQrBackward0.apply_all(A, mode))


@autocasting
def qr(input: Tensor, some: bool = True) -> Any:
    return return_types.qr(*linalg_qr(input, "reduced" if some else "complete"))


def householder_product(input: Tensor, tau: Tensor) -> Tensor:
    """The first columns of a product of reflections `I - tau v vᵀ`, one `v` per column."""
    check_matrices("linalg.householder_product", input)
    rows, columns = input.shape[-2:]
    if tau.ndim == 0 or tau.shape[:-1] != input.shape[:-2] or not tau.shape[-1] <= columns <= rows:
        raise user_error(
            RuntimeError,
            "linalg.householder_product needs tall matrices, each with at most one tau per column. "
            f"Got shapes {list(input.shape)} and {list(tau.shape)}.",
        )
    product = identity_like(input)[:, :columns].expand(input.shape)
    vectors = input.tril(-1) + product
    for index in reversed(range(tau.shape[-1])):
        vector = vectors[..., index : index + 1]
        product = product - tau[..., index, None, None] * vector @ (vector.mH @ product)
    return product


class LinalgEighBackward0(Op):
    results = ("eigenvalues", "eigenvectors")
    tracked_results = None

    @staticmethod
    def forward(A: Array, UPLO: str) -> tuple[Array, ...]:
        return tuple(call_solver("eigh", "the algorithm failed to converge", A, UPLO))

    def d_A(self, grads: Grads, eigenvalues: Tensor, eigenvectors: Tensor) -> Tensor:
        (of_values, of_vectors), V = grads, eigenvectors
        parts = [] if of_values is None else [of_values.diag_embed().to(V.dtype)]
        if of_vectors is not None:  # the closer two values are, the faster their vectors turn
            check_phase_is_unused("eigenvectors", [(V, of_vectors)])
            overlap = V.mH @ of_vectors
            gaps = eigenvalues.unsqueeze(-2) - eigenvalues.unsqueeze(-1) + identity_like(V)
            parts.append((overlap - overlap.mH) / 2 / gaps)
        return V.matmul(sum(parts[1:], parts[0])).matmul(V.mH)


@autocasting
def eigh(input: Tensor, UPLO: str = "L") -> Any:
    """Eigenvalues, smallest first, and eigenvectors. Only the lower or upper triangle is read."""
    check_matrices("linalg.eigh", input, square=True)
    if UPLO.upper() not in ("L", "U"):
        raise user_error(RuntimeError, f"Expected UPLO argument to be 'L' or 'U', not {UPLO!r}.")
    return return_types.linalg_eigh(*LinalgEighBackward0.apply_all(input, UPLO.upper()))


@autocasting
def eigvalsh(input: Tensor, UPLO: str = "L") -> Tensor:
    values: Tensor = eigh(input, UPLO).eigenvalues
    return values
