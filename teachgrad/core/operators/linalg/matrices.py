"""Square matrices: inverses, linear systems and determinants."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from teachgrad.core.arrays import Array, xp
from teachgrad.core.arrays.dtypes import float32, float64
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import check_tensors

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["det", "inverse"]


class LinAlgError(RuntimeError):
    """A matrix has no inverse."""


def _check_square(name: str, A: Tensor) -> None:
    check_tensors(name, A=A)
    if A.ndim < 2 or A.shape[-1] != A.shape[-2] or A.dtype not in (float32, float64):
        raise user_error(
            RuntimeError,
            f"{name}: A must be batches of square matrices, of float32 or float64, and it is "
            f"{A.dtype} of shape {list(A.shape)}.",
        )


class Inverting(Op):
    @classmethod
    def _refuse(cls, args: Sequence[Any], cause: Exception) -> NoReturn:
        if isinstance(cause, np.linalg.LinAlgError):
            raise user_error(LinAlgError, "The input matrix is singular, so it has no inverse.")
        super()._refuse(args, cause)


class LinalgInvExBackward0(Inverting):
    results = ("inverse",)

    @staticmethod
    def forward(A: Array) -> Array:
        return xp(A).linalg.inv(A)

    def d_A(self, grad: Tensor, inverse: Tensor) -> Tensor:
        transposed: Tensor = inverse.mT
        return -transposed.matmul(grad.matmul(transposed))


def inverse(input: Tensor) -> Tensor:
    _check_square("linalg.inv", input)
    return LinalgInvExBackward0.apply(input)


class LinalgSolveExBackward0(Inverting):
    differentiable = ("A", "B")

    @staticmethod
    def forward(A: Array, B: Array, is_vector: bool) -> Array:
        solved = xp(A).linalg.solve(A, B[..., None] if is_vector else B)
        return solved[..., 0].copy() if is_vector else solved

    def d_all(
        self, grad: Tensor, A: Tensor, result: Tensor, is_vector: bool
    ) -> tuple[Tensor, Tensor]:
        for_B = LinalgSolveExBackward0.apply(A.mT, grad, is_vector)
        if is_vector:
            return -for_B.unsqueeze(-1).matmul(result.unsqueeze(-2)), for_B
        return -for_B.matmul(result.mT), for_B


def solve(A: Tensor, B: Tensor) -> Tensor:
    """The `X` for which `A @ X` is `B`. `B` holds matrices, or a vector per matrix of `A`."""
    _check_square("linalg.solve", A)
    check_tensors("linalg.solve", B=B)
    if A.dtype is not B.dtype or B.ndim == 0:
        raise user_error(RuntimeError, "linalg.solve: B needs a dimension, and the dtype of A.")
    return LinalgSolveExBackward0.apply(A, B, B.ndim == 1 or B.shape == A.shape[:-1])


class LinalgDetBackward0(Op):
    @staticmethod
    def forward(A: Array) -> Array:
        return xp(A).linalg.det(A)

    def d_A(self, grad: Tensor, A: Tensor, result: Tensor) -> Tensor:
        return (grad * result)[..., None, None].mul(inverse(A).mT)


def det(input: Tensor) -> Tensor:
    _check_square("linalg.det", input)
    return LinalgDetBackward0.apply(input)
