"""Questions about a tensor, and its values as Python's or NumPy's. No answer is tracked."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, overload

from teachgrad._errors import user_error
from teachgrad.arrays import Array, Shape, formats
from teachgrad.arrays.layout import address_of, geometry_of, strides_of
from teachgrad.arrays.shapes import Size, wrap_dim
from teachgrad.engine.modes import state
from teachgrad.engine.versions import UNVERSIONED

if TYPE_CHECKING:
    from teachgrad._tensor import Tensor

__all__ = ["is_floating_point", "is_inference", "numel"]


def _at_dim(values: Shape, dim: int) -> int:
    if not values:
        raise user_error(IndexError, f"Dimension specified as {dim} but tensor has no dimensions.")
    return values[wrap_dim(dim, len(values))]


@overload
def size(input: Tensor, dim: None = None) -> Size: ...
@overload
def size(input: Tensor, dim: int) -> int: ...
def size(input: Tensor, dim: int | None = None) -> Size | int:
    return input.shape if dim is None else _at_dim(input._array.shape, dim)


@overload
def stride(input: Tensor, dim: None = None) -> Shape: ...
@overload
def stride(input: Tensor, dim: int) -> int: ...
def stride(input: Tensor, dim: int | None = None) -> Shape | int:
    strides = strides_of(input._array) if input.ndim else ()
    return strides if dim is None else _at_dim(strides, dim)


def dim(input: Tensor) -> int:
    return input.ndim


def numel(input: Tensor) -> int:
    return int(input._array.size)


def storage_offset(input: Tensor) -> int:
    return geometry_of(input._array).offset


def data_ptr(input: Tensor) -> int:
    return address_of(input._array)


def is_contiguous(
    input: Tensor, *, memory_format: formats.memory_format = formats.contiguous_format
) -> bool:
    return formats.has_format(input._array, memory_format)


def is_floating_point(input: Tensor) -> bool:
    return input.dtype.is_floating_point


def is_inference(input: Tensor) -> bool:
    return input._version_counter is UNVERSIONED


def is_view(input: Tensor) -> bool:
    return input._view is not None


def tolist(input: Tensor) -> Any:
    return input._array.tolist()


def item(input: Tensor) -> Any:
    if input._array.size != 1:
        raise user_error(
            RuntimeError,
            f"a Tensor with {input._array.size} elements cannot be converted to Scalar.",
            fix="reduce it to one element first, or use `tolist()`.",
        )
    return input._array.item()


def numpy(input: Tensor, *, force: bool = False) -> Array:
    """The same memory as a NumPy array."""
    if input.requires_grad and state.grad_enabled and not force:
        raise user_error(
            RuntimeError,
            "Can't call numpy() on Tensor that requires grad: NumPy's work would not be recorded.",
            fix="use `tensor.detach().numpy()`.",
        )
    return input._array.view()


def as_array(input: Tensor, dtype: Any = None, copy: bool | None = None) -> Array:
    array = numpy(input)
    return array.astype(dtype or array.dtype, copy=bool(copy))


def as_bool(input: Tensor) -> bool:
    if input._array.size != 1:
        count = "more than one value" if input._array.size else "no values"
        raise user_error(
            RuntimeError,
            f"Boolean value of Tensor with {count} is ambiguous.",
            fix="use `.any()` or `.all()`; to test for a missing tensor, write `is None`.",
        )
    return bool(input._array.item())


def _only_number(input: Tensor) -> Any:
    if input._array.size != 1:
        raise user_error(ValueError, "only one element tensors can be converted to Python scalars.")
    return input._array.item()


def as_int(input: Tensor) -> int:
    return int(_only_number(input))


def as_float(input: Tensor) -> float:
    return float(_only_number(input))


def as_index(input: Tensor) -> int:
    if input._array.size != 1 or input.dtype.is_floating_point:
        # Python and NumPy ask this to find out what they were given, so it is no user's error.
        raise TypeError("only integer tensors of a single element can be converted to an index")
    return int(input._array.item())


def length(input: Tensor) -> int:
    if not input.ndim:
        raise user_error(TypeError, "len() of a 0-d tensor.", fix="read it with `.item()`.")
    return len(input._array)


def iterate(input: Tensor) -> Iterator[Tensor]:
    if not input.ndim:
        raise user_error(TypeError, "iteration over a 0-d tensor.", fix="read it with `.item()`.")
    return iter(input.unbind(0))
