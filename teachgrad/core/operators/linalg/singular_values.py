"""The singular value decomposition `A = U diag(S) Vh`, and what rests on it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from teachgrad import return_types
from teachgrad.core.arrays import Array, dtypes, xp
from teachgrad.core.arrays.limits import finfo
from teachgrad.core.engine.autocast import autocasting
from teachgrad.core.engine.node import Grads
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import unsupported, user_error
from teachgrad.core.operators.linalg.checks import (
    LinAlgError,
    call_solver,
    check_matrices,
    check_phase_is_unused,
    check_system,
)

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["pinverse", "svd"]


def _decompose(A: Array, full_matrices: bool) -> tuple[Array, ...]:
    problem = "the algorithm failed to converge: does the matrix contain non-finite values?"
    if xp(A).isnan(A).any():
        raise user_error(LinAlgError, f"linalg.svd: {problem}")
    return tuple(call_solver("svd", problem, A, full_matrices))


class LinalgSvdBackward0(Op):
    results = ("U", "S", "Vh")
    tracked_results = None

    @staticmethod
    def forward(input: Array, full_matrices: bool) -> tuple[Array, ...]:
        return _decompose(input, full_matrices)

    def d_input(
        self, grads: Grads, U: Tensor, S: Tensor, Vh: Tensor, full_matrices: bool
    ) -> Tensor:
        of_U, of_S, of_Vh = grads
        count = S.shape[-1]
        if full_matrices:  # the vectors without a singular value are arbitrary, and are left out
            U, Vh = U[..., :count], Vh[..., :count, :]
        of_U = None if of_U is None else of_U[..., :count]
        of_V = None if of_Vh is None else of_Vh.mH[..., :count]
        check_phase_is_unused("singular vectors", [(U, of_U), (Vh.mH, of_V)])
        parts = []
        if of_S is not None:
            parts.append(U * of_S.unsqueeze(-2) @ Vh)
        if of_U is not None:
            parts.append(_through_vectors(of_U, U, S) @ Vh)
        if of_V is not None:
            parts.append(U @ _through_vectors(of_V, Vh.mH, S).mH)
        return sum(parts[1:], parts[0])


def _through_vectors(grad: Tensor, vectors: Tensor, S: Tensor) -> Tensor:
    """Singular vectors can turn towards each other, or out of the space that they span."""
    S = S.unsqueeze(-2)
    overlap = vectors.mH @ grad
    gaps = S**2 - S.mT**2
    if vectors.is_complex():  # a vector can also turn its phase
        gaps = gaps + (4 * S**2).squeeze(-2).diag_embed()
    else:
        gaps = gaps + S.new_ones(S.shape[-1]).diag()  # on the diagonal, this divides a zero
    sent: Tensor = vectors @ ((overlap - overlap.mH) / gaps * S)
    if vectors.shape[-2] > vectors.shape[-1]:
        sent = sent + (grad - vectors @ overlap) / S
    return sent


def linalg_svd(A: Tensor, full_matrices: bool = True, *, driver: str | None = None) -> Any:
    check_matrices("linalg.svd", A)
    if driver is not None:
        raise unsupported("choosing the `driver` of a singular value decomposition")
    return return_types.linalg_svd(*LinalgSvdBackward0.apply_all(A, full_matrices))


@autocasting
def svdvals(A: Tensor, *, driver: str | None = None) -> Tensor:
    """The singular values of each matrix, largest first."""
    values: Tensor = linalg_svd(A, False, driver=driver).S
    return values


@autocasting
def svd(input: Tensor, some: bool = True, compute_uv: bool = True) -> Any:
    """The older form of `linalg.svd`, which returns `V` and not its transpose."""
    U, S, Vh = linalg_svd(input, not (some and compute_uv))
    if compute_uv:
        return return_types.svd(U, S, Vh.mH)
    return return_types.svd(U.new_zeros(U.shape), S, Vh.new_zeros(Vh.shape))


Tolerance = Any  # a number, a tensor with one for each matrix, or None for the default


def _cutoff(A: Tensor, S: Tensor, atol: Tolerance, rtol: Tolerance) -> Tensor:
    """The size up to which a singular value counts as zero."""
    absolute = S.new_zeros(()) + (0 if atol is None else atol)
    if rtol is None:
        rtol = (absolute <= 0).to(S.dtype) * finfo(S.dtype).eps * max(A.shape[-2:])
    largest = S[..., :1].sum(-1)  # zero if there is none
    return absolute.maximum(largest * rtol).unsqueeze(-1)


def _symmetric(A: Tensor) -> Tensor:
    """The symmetric matrix that has the lower triangle of `A`."""
    check_matrices("linalg.eigh", A, square=True)
    whole: Tensor = A.tril() + A.tril(-1).mH
    return whole


@autocasting
def matrix_rank(
    input: Tensor,
    tol: Tolerance = None,
    hermitian: bool = False,
    *,
    atol: Tolerance = None,
    rtol: Tolerance = None,
) -> Tensor:
    check_matrices("linalg.matrix_rank", input)
    if tol is not None:
        atol, rtol = tol, 0
    values = svdvals(_symmetric(input.detach()) if hermitian else input.detach())
    return (values > _cutoff(input, values, atol, rtol)).sum(-1)


class LinalgPinvBackward0(Op):
    @staticmethod
    def forward(input: Array, pseudoinverse: Array) -> Array:
        return pseudoinverse  # `pinv` has computed it: this node only adds the derivative

    def d_input(self, grad: Tensor, input: Tensor, result: Tensor) -> Tensor:
        """It holds as long as the rank stays the same. For an inverse, only `inside` is left."""
        A, P, G = input, result, grad.mH
        inside = P.mH @ grad @ P.mH
        beyond_columns = (G - A @ (P @ G)) @ (P @ P.mH)
        beyond_rows = P.mH @ (P @ (G - G @ P @ A))
        sent: Tensor = beyond_columns + beyond_rows - inside
        return sent


def pinv(
    input: Tensor,
    rcond: Tolerance = None,
    hermitian: bool = False,
    *,
    atol: Tolerance = None,
    rtol: Tolerance = None,
) -> Tensor:
    """The pseudoinverse: each singular value that is not too small is inverted."""
    check_matrices("linalg.pinv", input)
    U, S, Vh = linalg_svd(_symmetric(input.detach()) if hermitian else input.detach(), False)
    cutoff = _cutoff(input, S, atol, rtol if rcond is None else rcond)
    inverted = S.reciprocal().masked_fill(cutoff >= S, 0)
    return LinalgPinvBackward0.apply(input, Vh.mH * inverted.unsqueeze(-2) @ U.mH)


@autocasting
def pinverse(input: Tensor, rcond: float = 1e-15) -> Tensor:
    return pinv(input, rcond)


@autocasting
def lstsq(
    input: Tensor, b: Tensor, rcond: float | None = None, *, driver: str | None = None
) -> Any:
    """The shortest `X` that brings `A @ X` closest to `b`. `driver` says what else is returned."""
    check_matrices("linalg.lstsq", input)
    if driver not in (None, "gels", "gelsy", "gelsd", "gelss"):
        raise user_error(RuntimeError, f"linalg.lstsq: there is no driver {driver!r}.")
    is_vector = b.ndim == 1 or b.shape == input.shape[:-1]
    B = b.unsqueeze(-1) if is_vector else b
    check_system("linalg.lstsq", input, B)
    solution, rank = pinv(input, rcond) @ B, matrix_rank(input, rtol=rcond)
    residuals, values = input.real.new_empty(0), input.real.new_empty(0)
    rows, columns = input.shape[-2:]
    if driver not in (None, "gelsy") and rows > columns and (rank == columns).all():
        residuals = (input @ solution - B).abs().square().sum(-2)
    if driver in ("gelsd", "gelss"):
        values = svdvals(input.detach())
    if driver == "gels":
        rank = input.new_empty(0, dtype=dtypes.int64)
    solution = solution.squeeze(-1) if is_vector else solution
    return return_types.linalg_lstsq(solution, residuals, rank, values)
