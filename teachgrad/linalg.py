"""`torch.linalg`: norms, linear systems and decompositions."""

import math
from collections.abc import Sequence
from functools import reduce

from teachgrad._compat import lazy
from teachgrad.core.arrays import Number, dtypes
from teachgrad.core.arrays.shapes import Dims, as_ints
from teachgrad.core.engine.autocast import autocasting
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import along_dims
from teachgrad.core.operators.linalg.checks import LinAlgError as LinAlgError
from teachgrad.core.operators.linalg.checks import check_matrices
from teachgrad.core.operators.linalg.matmul import matmul
from teachgrad.core.operators.linalg.matrices import (
    InverseOrNanBackward0,
    det,
    matrix_exp,
    matrix_power,
    solve,
)
from teachgrad.core.operators.linalg.matrices import inverse as inv
from teachgrad.core.operators.linalg.matrices import linalg_slogdet as slogdet
from teachgrad.core.operators.linalg.orthogonal import eigh, eigvalsh, householder_product
from teachgrad.core.operators.linalg.orthogonal import linalg_qr as qr
from teachgrad.core.operators.linalg.singular_values import linalg_svd as svd
from teachgrad.core.operators.linalg.singular_values import lstsq, matrix_rank, pinv, svdvals
from teachgrad.core.operators.linalg.triangular import cholesky_ex, solve_triangular
from teachgrad.core.operators.linalg.triangular import linalg_cholesky as cholesky
from teachgrad.core.operators.out import with_out
from teachgrad.core.operators.reductions.norms import matrix_norm, vector_norm
from teachgrad.core.tensor import Tensor

__all__ = [
    "cholesky", "cholesky_ex", "cond", "cross", "det", "diagonal", "eigh", "eigvalsh",
    "householder_product", "inv", "lstsq", "matmul", "matrix_exp", "matrix_norm", "matrix_power",
    "matrix_rank", "multi_dot", "norm", "pinv", "qr", "slogdet", "solve", "solve_triangular", "svd",
    "svdvals", "vecdot", "vector_norm",
]  # fmt: skip


@along_dims
def norm(
    input: Tensor,
    ord: Number | str | None = None,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    """A vector norm over one dimension, and a matrix norm over two."""
    if ord is None and dim is None:
        return vector_norm(input, 2, None, keepdim, dtype=dtype)
    dims = tuple(range(input.ndim)) if dim is None else as_ints([dim], "dim")
    if len(dims) not in (1, 2):
        raise user_error(
            RuntimeError,
            f"linalg.norm works over 1 or 2 dimensions, not {len(dims)}.",
            fix="use `linalg.vector_norm`, which takes any number of them as one vector.",
        )
    if isinstance(ord, str) or (ord is not None and len(dims) == 2):
        return matrix_norm(input, ord, dims, keepdim, dtype=dtype)
    return vector_norm(input, 2 if ord is None else ord, dims, keepdim, dtype=dtype)


@autocasting
def cond(input: Tensor, p: Number | str | None = None) -> Tensor:
    """The condition number: by how much solving with this matrix can magnify a relative error."""
    if p is None or p in (2, -2):
        values = svdvals(input)
        largest, smallest = values[..., :1], values[..., -1:]
        return (smallest / largest if p == -2 else largest / smallest).squeeze(-1)
    check_matrices("linalg.cond", input, square=True)
    product = matrix_norm(input, p) * matrix_norm(InverseOrNanBackward0.apply(input), p)
    return product.nan_to_num(math.inf, math.inf)


def cross(input: Tensor, other: Tensor, *, dim: int = -1) -> Tensor:
    return input.cross(other, dim)


def diagonal(A: Tensor, *, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    return A.diagonal(offset, dim1, dim2)


@autocasting
def vecdot(x: Tensor, y: Tensor, *, dim: int = -1) -> Tensor:
    return (x.conj() * y).sum(dim)


@autocasting
def multi_dot(tensors: Sequence[Tensor]) -> Tensor:
    """The product of matrices, from left to right. The first and the last may be vectors."""
    ends_fit = len(tensors) > 1 and {tensors[0].ndim, tensors[-1].ndim} <= {1, 2}
    if not ends_fit or any(each.ndim != 2 for each in tensors[1:-1]):
        raise user_error(RuntimeError, "multi_dot() expects at least 2 tensors, which are 2D.")
    return reduce(matmul, tensors)


for _name in __all__:
    globals()[_name] = with_out(globals()[_name], _name, __name__)

lazy.explain_missing_names(__name__)
