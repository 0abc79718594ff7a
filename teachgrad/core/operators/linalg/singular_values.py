"""The singular value decomposition `A = U diag(S) Vh`, on which the spectral norm rests."""

from __future__ import annotations

from typing import TYPE_CHECKING

from teachgrad.core.arrays import Array, xp
from teachgrad.core.engine.node import Grads
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import check_tensors

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor


class LinalgSvdBackward0(Op):
    results = ("U", "S", "Vh")
    tracked_results = None

    @staticmethod
    def forward(input: Array) -> tuple[Array, ...]:
        return tuple(xp(input).linalg.svd(input, full_matrices=False))

    def d_input(self, grads: Grads, U: Tensor, S: Tensor, Vh: Tensor) -> Tensor:
        of_U, of_S, of_Vh = grads
        parts = []
        if of_S is not None:
            parts.append(U * of_S.unsqueeze(-2) @ Vh)
        # Only a second derivative gets here: the first one was made of U and Vh.
        if of_U is not None:
            parts.append(_through_vectors(of_U, U, S) @ Vh)
        if of_Vh is not None:
            parts.append(U @ _through_vectors(of_Vh.mT, Vh.mT, S).mT)
        return sum(parts[1:], parts[0])


def _through_vectors(grad: Tensor, vectors: Tensor, S: Tensor) -> Tensor:
    """Singular vectors can turn towards each other, or out of the space that they span."""
    S = S.unsqueeze(-2)
    overlap = vectors.mT @ grad
    gaps = S**2 - S.mT**2 + S.new_ones(S.shape[-1]).diag()  # on the diagonal, this divides a zero
    turning: Tensor = vectors @ ((overlap - overlap.mT) / gaps * S)
    leaving: Tensor = (grad - vectors @ overlap) / S
    return turning + leaving


def svdvals(A: Tensor) -> Tensor:
    """The singular values of each matrix, largest first."""
    check_tensors("svdvals", A=A)
    if A.ndim < 2 or not A.is_floating_point():
        raise user_error(
            RuntimeError,
            "singular values need a floating point tensor of at least 2 dimensions, not "
            f"{A.dtype} of shape {list(A.shape)}.",
        )
    return LinalgSvdBackward0.apply_all(A)[1]
