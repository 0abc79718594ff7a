"""What the solvers and decompositions ask of a matrix, and how they report a failure."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

import numpy as np

from teachgrad.core.arrays import Array, xp
from teachgrad.core.arrays.batched import BatchedArray
from teachgrad.core.arrays.dtypes import complex64, complex128, float32, float64
from teachgrad.core.arrays.shapes import broadcast_shape
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import check_tensors

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor


class LinAlgError(RuntimeError):
    """A matrix cannot be inverted or decomposed."""


def check_matrices(name: str, A: Tensor, square: bool = False) -> None:
    check_tensors(name, A=A)
    kind: type[Exception] = RuntimeError
    if A.ndim < 2:
        problem = "must have at least 2 dimensions"
    elif square and A.shape[-1] != A.shape[-2]:
        problem = "must be batches of square matrices"
    elif A.dtype not in (float32, float64, complex64, complex128):
        kind, problem = NotImplementedError, "must be a floating point tensor, float32 or float64"
    else:
        return
    raise user_error(kind, f"{name}: A {problem}, and it is {A.dtype} of shape {list(A.shape)}.")


def check_system(name: str, A: Tensor, B: Tensor) -> None:
    """For the equation `A @ X = B`."""
    check_matrices(name, B)
    if A.dtype is not B.dtype or A.shape[-2] != B.shape[-2]:
        raise user_error(
            RuntimeError,
            f"{name}: Incompatible shapes or dtypes of A and B for the equation AX = B: "
            f"{A.dtype} {list(A.shape)} and {B.dtype} {list(B.shape)}.",
        )
    broadcast_shape([A.shape[:-2], B.shape[:-2]])


def check_phase_is_unused(what: str, pairs: list[tuple[Tensor, Tensor | None]]) -> None:
    """For complex vectors, each with its gradient. The solver was free to choose their phases."""
    if not pairs[0][0].is_complex():
        return
    slopes = [(vectors.conj() * grad).sum(-2).imag for vectors, grad in pairs if grad is not None]
    if any(type(each._array) is BatchedArray for each in slopes):
        return  # under vmap no value can be read
    if slopes and (sum(slopes[1:], slopes[0]).abs() > 1e-2).any():
        raise user_error(
            RuntimeError,
            f"The {what} in the complex case are specified up to multiplication by e^(i phi), "
            "and the loss depends on that choice, so it has no gradient.",
            fix="use them only in ways that cancel the phase, such as `.abs()` or `V @ V.mH`.",
        )


def same_batch(*matrices: Array) -> list[Array]:
    """Broadcast all but the last two dimensions, which CuPy's solvers do not do themselves."""
    batch = broadcast_shape(each.shape[:-2] for each in matrices)
    return [xp(each).broadcast_to(each, (*batch, *each.shape[-2:])) for each in matrices]


def call_solver(name: str, problem: str, *args: Any) -> Any:
    """`linalg.NAME(*args)` from the arrays' library. If that fails, the error says `problem`."""
    module = xp(args[0])
    try:
        if module is np:
            return getattr(np.linalg, name)(*args)
        # Unless it is asked to check, CuPy returns meaningless numbers.
        with importlib.import_module("cupyx").errstate(linalg="raise"):
            return getattr(module.linalg, name)(*args)
    except np.linalg.LinAlgError:
        pass
    raise user_error(LinAlgError, f"linalg.{name}: {problem}.")
