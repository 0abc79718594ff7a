"""The first few singular vectors of a large matrix, found from a random sample of its range."""

from __future__ import annotations

from typing import TYPE_CHECKING

from teachgrad.core.errors import user_error
from teachgrad.core.operators.creation.sampling import randn
from teachgrad.core.operators.linalg.checks import check_matrices
from teachgrad.core.operators.linalg.orthogonal import linalg_qr
from teachgrad.core.operators.linalg.singular_values import linalg_svd

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["pca_lowrank", "svd_lowrank"]


def svd_lowrank(
    A: Tensor, q: int | None = 6, niter: int | None = 2, M: Tensor | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """`U`, `S` and `V` of `A - M`, to rank `q`, after Halko, Martinsson and Tropp (2011)."""
    check_matrices("svd_lowrank", A)
    A = A if M is None else A - M
    if A.shape[-2] < A.shape[-1]:
        V, S, U = svd_lowrank(A.mT, q, niter)
        return U, S, V
    directions = randn(A.shape[-1], 6 if q is None else q, dtype=A.dtype, device=A.device)
    basis = linalg_qr(A @ directions).Q
    for _ in range(2 if niter is None else niter):  # each round favours the larger values
        basis = linalg_qr(A @ linalg_qr(A.mT @ basis).Q).Q
    U, S, Vh = linalg_svd(basis.mT @ A, full_matrices=False)
    return basis @ U, S, Vh.mT


def pca_lowrank(
    A: Tensor, q: int | None = None, center: bool = True, niter: int = 2
) -> tuple[Tensor, Tensor, Tensor]:
    """The columns of the third result are the `q` directions in which the rows vary most."""
    check_matrices("pca_lowrank", A)
    most = min(A.shape[-2:])
    q = min(6, most) if q is None else q
    if not 0 <= q <= most or niter < 0:
        raise user_error(ValueError, f"q must be from 0 to {most}, and niter non-negative.")
    return svd_lowrank(A - A.mean(-2, keepdim=True) if center else A, q, niter)
