"""Cutting one tensor into several views, and joining several into one. Each undoes the other."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

from teachgrad import _tensor
from teachgrad._errors import user_error
from teachgrad.arrays import Array, Shape, xp
from teachgrad.arrays.formats import apparent_format, contiguous_format, copy_in_format, has_format
from teachgrad.arrays.promotion import promote_types
from teachgrad.arrays.shapes import as_int, as_ints, wrap_dim
from teachgrad.engine.node import Grads, filled
from teachgrad.engine.op import Op
from teachgrad.engine.views import Restriction
from teachgrad.operators.arguments import along_dims, check_tensors
from teachgrad.operators.kinds import View
from teachgrad.operators.slicing import along

if TYPE_CHECKING:
    from teachgrad._tensor import Tensor

__all__ = ["cat", "chunk", "concat", "concatenate", "split", "split_with_sizes", "stack", "unbind"]


class Splitting(View):
    """One node with several outputs. An output that was not used gets no gradient."""

    tracked_results = None
    restriction = Restriction.MULTIPLE_VIEWS

    def _or_zeros(self, grads: Grads) -> list[Tensor]:
        specs = [spec for spec in self._specs if spec is not None]
        return [filled(spec, 0) if g is None else g for g, spec in zip(grads, specs, strict=True)]


class UnbindBackward0(Splitting):
    @staticmethod
    def forward(input: Array, dim: int) -> list[Array]:
        return [input[along(dim, index)] for index in range(input.shape[dim])]

    def d_input(self, grads: Grads, dim: int) -> Tensor:
        return stack(self._or_zeros(grads), dim)


@along_dims
def unbind(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    if not input.ndim:
        raise user_error(IndexError, f"Dimension specified as {dim} but tensor has no dimensions.")
    return UnbindBackward0.apply_all(input, wrap_dim(dim, input.ndim))


class SplitWithSizesBackward0(Splitting):
    saves = ("input_shape", "split_sizes")

    @staticmethod
    def forward(input: Array, split_sizes: Shape, dim: int) -> list[Array]:
        bounds = pairwise(accumulate(split_sizes, initial=0))
        return [input[along(dim, slice(start, end))] for start, end in bounds]

    def d_input(self, grads: Grads, dim: int) -> Tensor:
        return cat(self._or_zeros(grads), dim)


class SplitBackward0(SplitWithSizesBackward0):
    """Pieces of one size, but for the last."""

    @property
    def _saved_split_size(self) -> int:
        return int(self._settings["split_sizes"][0])


def size_to_split(tensor: Tensor, dim: int) -> int:
    check_tensors("split", tensor=tensor)
    if not tensor.ndim:
        raise user_error(RuntimeError, "split and chunk expect at least a 1-dimensional tensor.")
    return tensor.shape[wrap_dim(dim, tensor.ndim)]


def given_pieces(input: Tensor, split_sizes: Sequence[int], dim: int) -> tuple[Shape, int]:
    """The sizes of the pieces and their dimension, both checked."""
    total, sizes = size_to_split(input, dim), as_ints([split_sizes], "split_sizes")
    if sum(sizes) != total or min(sizes, default=0) < 0:
        raise user_error(
            RuntimeError, f"split_sizes must sum exactly to {total}, but are {list(sizes)}."
        )
    return sizes, wrap_dim(dim, input.ndim)


def equal_pieces(input: Tensor, split_size: int, dim: int) -> tuple[Shape, int]:
    total, size = size_to_split(input, dim), as_int(split_size, "split_size")
    if size < (1 if total else 0):
        raise user_error(RuntimeError, f"split_size must be positive, not {size}.")
    sizes = tuple([min(size, total - start) for start in range(0, total, size or 1)])
    return sizes or (0,), wrap_dim(dim, input.ndim)


@along_dims
def split_with_sizes(input: Tensor, split_sizes: Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    return SplitWithSizesBackward0.apply_all(input, *given_pieces(input, split_sizes, dim))


def split(
    tensor: Tensor, split_size_or_sections: int | Sequence[int], dim: int = 0
) -> tuple[Tensor, ...]:
    if isinstance(split_size_or_sections, Sequence):
        return split_with_sizes(tensor, split_size_or_sections, dim)
    return SplitBackward0.apply_all(tensor, *equal_pieces(tensor, split_size_or_sections, dim))


def split_method(
    input: Tensor, split_size: int | Sequence[int], dim: int = 0
) -> tuple[Tensor, ...]:
    """`Tensor.split`, whose argument PyTorch names differently."""
    return split(input, split_size, dim)


def chunk_size(input: Tensor, chunks: int, dim: int) -> int:
    total = size_to_split(input, dim)
    if as_int(chunks, "chunks") < 1:
        raise user_error(RuntimeError, f"chunk expects `chunks` to be greater than 0: {chunks}.")
    return -(-total // chunks)


@along_dims
def chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    return split(input, chunk_size(input, chunks, dim) or [0] * chunks, dim)


def _common_type(arrays: Sequence[Array]) -> list[Array]:
    common = reduce(promote_types, {array.dtype for array in arrays})
    return [array.astype(common, copy=False) for array in arrays]


class CatBackward0(Op):
    differentiable = ("tensors",)

    @staticmethod
    def forward(dim: int, *tensors: Array) -> Array:
        arrays = _common_type(tensors)
        # An empty 1-D tensor joins with anything.
        arrays = [array for array in arrays if array.shape != (0,)] or arrays
        joined = xp(arrays[0]).concatenate(arrays, dim)
        format, *others = {apparent_format(array) for array in arrays}
        format = contiguous_format if others else format  # channels last only if all are
        return joined if has_format(joined, format) else copy_in_format(joined, format)

    def d_all(self, grad: Tensor, dim: int, tensors_shape: list[Shape]) -> list[Tensor]:
        parts, start = [], 0
        for shape in tensors_shape:
            if shape == (0,):
                parts.append(grad.new_zeros(0))
            else:
                parts.append(grad.narrow(dim, start, shape[dim]))
                start += shape[dim]
        return parts


class StackBackward0(Op):
    differentiable = ("tensors",)

    @staticmethod
    def forward(dim: int, *tensors: Array) -> Array:
        return xp(tensors[0]).ascontiguousarray(xp(tensors[0]).stack(_common_type(tensors), dim))

    def d_all(self, grad: Tensor, dim: int) -> list[Tensor]:
        return [grad.select(dim, index) for index in range(grad.shape[dim])]


def shapes_to_join(name: str, tensors: Sequence[Tensor]) -> list[Shape]:
    listed = isinstance(tensors, tuple | list)
    if not listed or not all(isinstance(each, _tensor.Tensor) for each in tensors):
        raise user_error(TypeError, f"{name}(): argument 'tensors' must be a list of Tensors.")
    if not tensors:
        kind = ValueError if name == "cat" else RuntimeError
        raise user_error(kind, f"{name}() expected a non-empty list of Tensors.")
    return [each._array.shape for each in tensors]


def cat(tensors: Sequence[Tensor], dim: int = 0, *, axis: int | None = None) -> Tensor:
    shapes = [shape for shape in shapes_to_join("cat", tensors) if shape != (0,)]
    if () in shapes:
        raise user_error(
            RuntimeError, "zero-dimensional tensor cannot be concatenated.", fix="use `stack`."
        )
    dim = wrap_dim(dim if axis is None else axis, len(shapes[0])) if shapes else 0
    if len({(len(shape), shape[:dim], shape[dim + 1 :]) for shape in shapes}) > 1:
        raise user_error(
            RuntimeError,
            f"Sizes of tensors must match except in dimension {dim}, but they are "
            f"{', '.join(str(list(shape)) for shape in dict.fromkeys(shapes))}.",
        )
    return CatBackward0.apply(dim, *tensors)


concat = concatenate = cat


def stack(tensors: Sequence[Tensor], dim: int = 0, *, axis: int | None = None) -> Tensor:
    first, *others = dict.fromkeys(shapes_to_join("stack", tensors))
    if others:
        raise user_error(
            RuntimeError,
            f"stack expects each tensor to be equal size, but got {list(first)} and "
            f"{list(others[0])}.",
        )
    return StackBackward0.apply(wrap_dim(dim if axis is None else axis, len(first) + 1), *tensors)
