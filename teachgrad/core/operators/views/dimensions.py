"""Moving, adding and stretching dimensions. These have no nodes: they call other views."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from teachgrad.core.arrays.shapes import Size, as_ints, broadcast_shape, infer_shape, wrap_dim
from teachgrad.core.errors import user_error, warn_once
from teachgrad.core.operators.arguments import along_dims, check_tensors, unpacked
from teachgrad.core.operators.views.reshaping import AliasBackward0
from teachgrad.core.operators.views.transposing import transpose, transpose_

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = [
    "adjoint",
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "broadcast_shapes",
    "broadcast_tensors",
    "broadcast_to",
    "meshgrid",
    "moveaxis",
    "movedim",
    "ravel",
    "swapaxes",
    "swapdims",
    "unflatten",
]

swapdims = transpose


def swapaxes(input: Tensor, axis0: int, axis1: int) -> Tensor:
    return transpose(input, axis0, axis1)


def swapaxes_(input: Tensor, axis0: int, axis1: int) -> Tensor:
    return transpose_(input, axis0, axis1)


def reverse_dims(input: Tensor) -> Tensor:
    """`Tensor.T`"""
    if input.ndim != 2:
        warn_once(
            "The use of `x.T` on tensors of dimension other than 2 to reverse their shape is "
            "deprecated. To transpose each matrix of a batch, use `x.mT`."
        )
    return input.permute(list(reversed(range(input.ndim))))


def adjoint(input: Tensor) -> Tensor:
    """`Tensor.mH`"""
    return matrix_transpose(input).conj()


def matrix_transpose(input: Tensor) -> Tensor:
    """`Tensor.mT`"""
    if input.ndim == 1:
        raise user_error(RuntimeError, "mT is only supported on matrices or batches of matrices.")
    if input.ndim == 0:
        warn_once("mT, mH and H are deprecated on 0-D tensors, which they leave as they are.")
        return input
    return transpose(input, -2, -1)


def matrix_adjoint(input: Tensor) -> Tensor:
    """`Tensor.H`"""
    if input.ndim not in (0, 2):
        raise user_error(RuntimeError, "tensor.H is only supported on matrices.", fix="use `mH`.")
    return adjoint(input)


@along_dims
def movedim(input: Tensor, source: int | Sequence[int], destination: int | Sequence[int]) -> Tensor:
    moved, places = (
        [wrap_dim(dim, input.ndim) for dim in as_ints([dims], "dim")]
        for dims in (source, destination)
    )
    if not len(moved) == len(places) == len(set(moved)) == len(set(places)):
        raise user_error(
            RuntimeError,
            f"movedim: source ({source}) and destination ({destination}) should contain the same "
            "number of dims, and no repeated dim.",
        )
    if not input.ndim:
        return AliasBackward0.apply(input)
    order = [dim for dim in range(input.ndim) if dim not in moved]
    for place, dim in sorted(zip(places, moved, strict=True)):
        order.insert(place, dim)
    return input.permute(order)


moveaxis = movedim


def ravel(input: Tensor) -> Tensor:
    check_tensors("ravel", input=input)
    return input.contiguous().view(input.numel())


@along_dims
def unflatten(input: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
    dim = wrap_dim(dim, input.ndim)
    if not (sizes and input.ndim):
        raise user_error(RuntimeError, "unflatten needs a dimension, and sizes must be non-empty.")
    parts = infer_shape(as_ints([sizes], "sizes"), input.shape[dim])
    return input.view((*input.shape[:dim], *parts, *input.shape[dim + 1 :]))


def broadcast_to(input: Tensor, *sizes: Any, size: Sequence[int] | None = None) -> Tensor:
    check_tensors("broadcast_to", input=input)
    return input.expand(*sizes, size=size)


def broadcast_shapes(*shapes: int | Sequence[int]) -> Size:
    sizes = [as_ints([shape]) for shape in shapes]
    if any(size < 0 for shape in sizes for size in shape):
        raise user_error(ValueError, f"Attempting to broadcast a negative length, in {shapes}.")
    return Size(broadcast_shape(sizes))


def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    shape = broadcast_shape(each.shape for each in unpacked("broadcast_tensors", [tensors]))
    return tuple([each if each.shape == shape else each.expand(shape) for each in tensors])


def with_dims(input: Tensor, count: int) -> Tensor:
    """`input` with at least `count` dimensions. A vector becomes a row, and depth comes last."""
    if input.ndim == 0:
        return input.reshape((1,) * count)
    if input.ndim == 1 < count:
        input = input.unsqueeze(0)
    return input.unsqueeze(-1) if input.ndim == 2 < count else input


def _at_least(count: int, arguments: Sequence[Any]) -> Any:
    tensors = unpacked(f"atleast_{count}d", arguments)
    results = tuple([with_dims(each, count) for each in tensors])
    return results[0] if tensors is arguments and len(results) == 1 else results


def atleast_1d(*tensors: Any) -> Any:
    return _at_least(1, tensors)


def atleast_2d(*tensors: Any) -> Any:
    return _at_least(2, tensors)


def atleast_3d(*tensors: Any) -> Any:
    return _at_least(3, tensors)


def meshgrid(*tensors: Any, indexing: str | None = None) -> tuple[Tensor, ...]:
    """Each vector, stretched over the grid of all. "xy" swaps the first two dimensions."""
    vectors = list(unpacked("meshgrid", tensors))
    if indexing is None:
        warn_once("torch.meshgrid: it will be required to pass the indexing argument. Using 'ij'.")
    elif indexing not in ("ij", "xy"):
        raise user_error(RuntimeError, f'indexing must be one of "xy" or "ij", not {indexing!r}.')
    if len({each.dtype for each in vectors}) != 1 or any(each.ndim > 1 for each in vectors):
        raise user_error(RuntimeError, "meshgrid expects 0D or 1D tensors of the same dtype.")
    if indexing == "xy":
        vectors[:2] = reversed(vectors[:2])
    shape = [each.numel() for each in vectors]
    grids = [
        each.view([size if dim == own else 1 for dim, size in enumerate(shape)]).expand(shape)
        for own, each in enumerate(vectors)
    ]
    if indexing == "xy":
        grids[:2] = reversed(grids[:2])
    return tuple(grids)
