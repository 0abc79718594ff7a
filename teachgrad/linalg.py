"""`torch.linalg`: norms, inverses and linear systems."""

from teachgrad._compat import lazy
from teachgrad.core.arrays import Number, dtypes
from teachgrad.core.arrays.shapes import Dims, as_ints
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import along_dims
from teachgrad.core.operators.linalg.matmul import matmul
from teachgrad.core.operators.linalg.matrices import LinAlgError as LinAlgError
from teachgrad.core.operators.linalg.matrices import det, solve
from teachgrad.core.operators.linalg.matrices import inverse as inv
from teachgrad.core.operators.linalg.singular_values import svdvals
from teachgrad.core.operators.out import with_out
from teachgrad.core.operators.reductions.norms import matrix_norm, vector_norm
from teachgrad.core.tensor import Tensor

__all__ = ["det", "inv", "matmul", "matrix_norm", "norm", "solve", "svdvals", "vector_norm"]


@along_dims
def norm(
    input: Tensor, ord: Number | str | None = None, dim: Dims = None, keepdim: bool = False, *,
    dtype: dtypes.dtype | None = None,
) -> Tensor:  # fmt: skip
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


for _name in __all__:
    globals()[_name] = with_out(globals()[_name], _name, __name__)

lazy.explain_missing_names(__name__)
