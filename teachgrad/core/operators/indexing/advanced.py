"""Reading and writing at tensors of positions, or where a mask is true. Each undoes the other."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, Shape, xp
from teachgrad.core.arrays.devices import device_of, moved
from teachgrad.core.arrays.indices import WHOLE, Key, add_at, check_bounds, is_positions, read_at
from teachgrad.core.arrays.layout import dense_copy
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error, warn
from teachgrad.core.operators.arguments import check_tensors

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["index_put", "index_put_"]

Indices: TypeAlias = "Sequence[Tensor | None]"  # None takes all of a dimension


def _key_for(input: Array, indices: Indices) -> Key:
    """`indices` as arrays of positions that are known to lie inside `input`, on its device."""
    key: list[Array | slice] = []
    shape, where = input.shape, device_of(input)
    for index in indices:
        dim = len(key)
        if dim >= len(shape):
            raise user_error(IndexError, f"too many indices for tensor of dimension {len(shape)}.")
        if index is None:
            key.append(WHOLE)
        elif index.is_cuda and index.device is not where:
            raise user_error(
                RuntimeError,
                "indices should be either on cpu or on the same device as the indexed tensor "
                f"({where}), and these are on {index.device}.",
                fix="move the indices with `.to(tensor.device)`.",
            )
        elif is_positions(index._array):
            check_bounds(index._array, shape[dim], dim, from_end=True)
            key.append(moved(index._array, where))
        else:
            key.extend(moved(each, where) for each in _where_true(index, shape, dim))
    shapes = {part.shape for part in key if not isinstance(part, slice)}
    if len(shapes) > 1:
        _check_broadcast(shapes)
    return tuple(key)


def _check_broadcast(shapes: set[Shape]) -> None:
    try:
        np.broadcast_shapes(*shapes)
    except ValueError:
        raise user_error(
            IndexError,
            "shape mismatch: indexing tensors could not be broadcast together with shapes "
            f"{', '.join(str(list(shape)) for shape in sorted(shapes))}.",
        ) from None


def _where_true(mask: Tensor, shape: Shape, dim: int) -> tuple[Array, ...]:
    if mask.dtype.name not in ("bool", "uint8"):
        raise user_error(
            IndexError,
            f"tensors used as indices must be long, int, byte or bool tensors, not {mask.dtype}.",
            fix="convert positions with `.long()`, and a mask with `.bool()`.",
        )
    if mask.dtype.name == "uint8":
        warn("indexing with dtype torch.uint8 is now deprecated: it counts as a mask. Use bool.")
    if mask.shape != shape[dim : dim + mask.ndim]:
        raise user_error(
            IndexError,
            f"The shape of the mask {list(mask.shape)} does not match the shape of the indexed "
            f"tensor {list(shape)}, from dimension {dim} on.",
        )
    return tuple(mask._array.nonzero())


def _only_mask(input: Array, indices: Indices) -> Array | None:
    """The mask in `input[mask]`, ready to be broadcast, if that is all the key is."""
    first = indices[0]
    if len(indices) > 1 or first is None or first.device is not device_of(input):
        return None
    mask = first._array
    if mask.dtype.kind != "b" or not mask.ndim or mask.shape != input.shape[: mask.ndim]:
        return None
    return mask[(..., *[None] * (input.ndim - mask.ndim))]


class SavesIndices(Op):
    """An operation whose second argument is a list of index tensors, each of which is saved."""

    tensor_lists = ("indices",)


class IndexBackward0(SavesIndices):
    @staticmethod
    def forward(input: Array, indices: Indices) -> Array:
        return read_at(input, _key_for(input, indices))

    def d_input(self, grad: Tensor, input_shape: Shape, indices: Indices) -> Tensor:
        # An element that was read twice gets both gradients.
        return IndexPutImplBackward0.apply(grad.new_zeros(input_shape), indices, grad, True, True)


def index(input: Tensor, indices: Indices) -> Tensor:
    return IndexBackward0.apply(input, indices)


class IndexPutBackward0(SavesIndices):
    @staticmethod
    def forward(
        input: Array, indices: Indices, values: Array, accumulate: bool, reuse_input: bool
    ) -> Array:
        result = input if reuse_input else dense_copy(input)
        if not accumulate and values.ndim == 0 and (mask := _only_mask(input, indices)) is not None:
            xp(input).copyto(result, values, "unsafe", where=mask)  # no count, so no wait for a GPU
            return result
        key = _key_for(input, indices)
        try:
            if accumulate:
                add_at(result, key, values)
            else:
                result[key] = values
        except ValueError:
            raise user_error(
                RuntimeError,
                f"shape mismatch: value tensor of shape {list(values.shape)} cannot be broadcast "
                f"to indexing result of shape {list(input[key].shape)}.",
            ) from None
        return result

    def d_input(self, grad: Tensor, indices: Indices, accumulate: bool) -> Tensor:
        return grad if accumulate else index_put(grad, indices, grad.new_zeros(()))

    def d_values(self, grad: Tensor, indices: Indices) -> Tensor:
        return index(grad, indices)

    @classmethod
    def _overwrite(cls, target: Tensor, array: Array) -> None:
        """`forward` has written the few elements that change."""


class IndexPutImplBackward0(IndexPutBackward0):
    """PyTorch's name for it inside the derivative of indexing."""


def _check_put(input: Tensor, indices: Indices, values: Tensor) -> None:
    listed = isinstance(indices, tuple | list)
    if not listed or not all(each is None or _tensor.is_tensor(each) for each in indices):
        raise user_error(TypeError, "index_put(): argument 'indices' must be tuple of Tensors.")
    check_tensors("index_put", input=input, values=values)
    given = [each.dtype.name for each in indices if each is not None]
    if not given:
        raise user_error(RuntimeError, "index_put() needs at least one tensor of indices.")
    fills_a_mask = given in (["bool"], ["uint8"]) and values.numel() == 1
    if values.dtype is not input.dtype and not fills_a_mask:
        raise user_error(
            RuntimeError,
            f"Index put requires the source and destination dtypes match, but got {values.dtype} "
            f"to write into {input.dtype}.",
            fix=f"convert the values with `.to({input.dtype})`.",
        )


def index_put(input: Tensor, indices: Indices, values: Tensor, accumulate: bool = False) -> Tensor:
    _check_put(input, indices, values)
    return IndexPutBackward0.apply(input, indices, values, accumulate, False)


def index_put_(input: Tensor, indices: Indices, values: Tensor, accumulate: bool = False) -> Tensor:
    _check_put(input, indices, values)
    return IndexPutBackward0.apply_(input, indices, values, accumulate, True)
