"""The block of memory behind a tensor, and pointing a tensor at other parts of one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, Number, devices, dtypes, formats
from teachgrad.core.arrays.layout import (
    Geometry,
    dense_strides,
    geometry_of,
    memory_of,
    restride,
    strides_of,
)
from teachgrad.core.arrays.shapes import as_ints
from teachgrad.core.engine.versions import check_not_inference, count_write
from teachgrad.core.errors import user_error, warn_once
from teachgrad.core.operators.creation.factories import shape_from
from teachgrad.core.operators.pointwise.underivable import Underivable

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["TypedStorage", "UntypedStorage", "is_storage"]


class Storage:
    """One row of elements, which a tensor and all its views share. Writing to it is not tracked."""

    def __init__(self, row: Tensor) -> None:
        if not isinstance(row, _tensor.Tensor):
            raise user_error(TypeError, "a storage comes from `tensor.untyped_storage()`.")
        self._row = row

    @property
    def device(self) -> devices.device:
        return self._row.device

    def data_ptr(self) -> int:
        return self._row.data_ptr()

    def size(self) -> int:
        return len(self._row)

    __len__ = size

    def element_size(self) -> int:
        return self._row.dtype.itemsize

    def nbytes(self) -> int:
        return self.size() * self.element_size()

    def tolist(self) -> Any:
        return self._row.tolist()

    def __iter__(self) -> Iterator[Number]:
        yield from self.tolist()

    def __getitem__(self, index: int) -> Any:
        return self._row[index].item()

    def __setitem__(self, index: int | slice, value: Number) -> None:
        self._row[index] = value

    def fill_(self, value: Number) -> Self:
        self._row.fill_(value)
        return self

    def clone(self) -> Self:
        return type(self)(self._row.clone())

    def to(self, *, device: devices.Device) -> Self:
        return type(self)(self._row.to(device=device))

    def cpu(self) -> Self:
        return self.to(device="cpu")

    def cuda(self, device: devices.Device = None) -> Self:
        return type(self)(self._row.cuda(device))

    def untyped(self) -> UntypedStorage:
        return untyped_storage(self._row)

    def __repr__(self) -> str:
        dtype = f"dtype={self._row.dtype}, " if isinstance(self, TypedStorage) else ""
        kind = f"torch.storage.{type(self).__name__}({dtype}device={self.device})"
        return "".join(f" {value}\n" for value in self) + f"[{kind} of size {len(self)}]"


class UntypedStorage(Storage):
    """A storage whose elements are bytes."""


class TypedStorage(Storage):
    _is_unread = False  # while a file of the old format loads, whose elements come last

    @property
    def dtype(self) -> dtypes.dtype:
        return self._row.dtype


def is_storage(obj: object) -> bool:
    return isinstance(obj, Storage)


def untyped_storage(input: Tensor) -> UntypedStorage:
    return UntypedStorage(_tensor.wrap(memory_of(input._array).view(np.uint8)))


def storage(input: Tensor) -> TypedStorage:
    warn_once("TypedStorage is deprecated in PyTorch, which prefers `untyped_storage()`.")
    return TypedStorage(_tensor.wrap(memory_of(input._array)))


def window(memory: Array, shown: Geometry) -> Array:
    """The elements of the row `memory` that `shown` picks, once it is sure that they all exist."""
    shape, strides, offset = shown
    if len(shape) != len(strides) or min((*shape, *strides, offset)) < 0:
        raise user_error(
            RuntimeError, "a tensor needs one stride per size, and no negative number."
        )
    if 0 not in shape and shown.end > memory.size:
        raise user_error(
            RuntimeError,
            f"sizes {list(shape)}, strides {list(strides)} and offset {offset} are out of bounds "
            f"for storage of {memory.size} elements.",
        )
    return restride(memory[offset:], shape, strides)


def _grown(memory: Array, length: int) -> Array:
    """NumPy cannot grow a block in place, so other tensors on it stay with the old one."""
    if length <= memory.size:
        return memory
    grown = devices.full((length,), 0, memory.dtype, devices.device_of(memory))
    devices.overwrite(grown[: memory.size], memory)
    return grown


def resize_(
    input: Tensor,
    *sizes: Any,
    size: Sequence[int] | None = None,
    memory_format: formats.memory_format | None = None,
) -> Tensor:
    """Read the same memory, in its own order, under a new shape. It grows if it is too short."""
    shape, old = shape_from(sizes, size), geometry_of(input._array)
    if input.requires_grad:
        raise user_error(
            RuntimeError, "cannot resize variables that require grad.", fix="use `reshape`."
        )
    if shape == old.shape and memory_format is None:
        return input
    check_not_inference(input)
    format = memory_format or formats.contiguous_format
    strides = strides_of(input.new_zeros(shape, memory_format=format)._array) if shape else ()
    shown = Geometry(shape, strides, old.offset)
    input._array = window(_grown(memory_of(input._array), shown.end), shown)
    if shape != old.shape:
        count_write(input, "resize_")
    return input


def resize_as_(
    input: Tensor, the_template: Tensor, *, memory_format: formats.memory_format | None = None
) -> Tensor:
    if memory_format is formats.preserve_format:
        memory_format = formats.apparent_format(the_template._array)
    return resize_(input, the_template.shape, memory_format=memory_format)


class Set(Underivable):
    name_in_errors = "set_"

    @staticmethod
    def forward(input: Array, source: Array) -> Array:
        return source

    @classmethod
    def _compute(cls, arrays: list[Any]) -> Array:
        return cls.forward(*arrays)  # nothing is promoted or laid out anew

    _compute_in_place = _compute

    @classmethod
    def _overwrite(cls, target: Tensor, array: Array) -> None:
        target._array = array


def set_(
    input: Tensor,
    source: Tensor | Storage | None = None,
    storage_offset: int = 0,
    size: Sequence[int] | None = None,
    stride: Sequence[int] | None = None,
) -> Tensor:
    """Make `input` show the memory of `source` in place of its own."""
    if source is None:
        source = input.new_zeros(0)
    elif isinstance(source, UntypedStorage):
        whole = len(source) - len(source) % input.dtype.itemsize
        source = _tensor.wrap(source._row._array[:whole].view(input._array.dtype))
    elif isinstance(source, Storage):
        source = source._row
    if not isinstance(source, _tensor.Tensor):
        raise user_error(TypeError, f"set_() takes a Tensor or a storage, not {source!r}.")
    if source.dtype is not input.dtype:
        raise user_error(
            RuntimeError, f"Could not set tensor of type {source.dtype} to one of {input.dtype}."
        )
    if size is not None:
        shape, start = as_ints([size]), source.storage_offset() + storage_offset
        shown = Geometry(shape, as_ints([stride]) if stride else dense_strides(shape), start)
        source = _tensor.wrap(window(_grown(memory_of(source._array), shown.end), shown))
    return Set.apply_(input, source)
