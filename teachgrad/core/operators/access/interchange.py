"""Sharing memory with other libraries and with subclasses, without a copy."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, Number, dtypes
from teachgrad.core.arrays.devices import Device, locate
from teachgrad.core.errors import unsupported, user_error
from teachgrad.core.operators.creation.factories import as_tensor, from_numpy, write

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["asarray", "from_dlpack", "frombuffer"]

T = TypeVar("T", bound="Tensor")

_DLPACK_CUDA = 2


def frombuffer(
    buffer: Any,
    *,
    dtype: dtypes.dtype,
    count: int = -1,
    offset: int = 0,
    requires_grad: bool = False,
) -> Tensor:
    """Read the bytes of `buffer`, from `offset` on, as `count` elements of `dtype`."""
    array_type = dtypes.as_dtype(dtype).array_type
    try:
        array = np.frombuffer(buffer, array_type, count, offset)
    except (TypeError, ValueError) as error:
        raise user_error(ValueError, f"cannot read this buffer as {dtype}: {error}.") from None
    if not array.size:
        raise user_error(ValueError, "both buffer length and count must not be 0.")
    return from_numpy(array).requires_grad_(requires_grad)


def asarray(
    obj: Any,
    *,
    dtype: dtypes.dtype | None = None,
    device: Device = None,
    copy: bool | None = None,
    requires_grad: bool | None = None,
) -> Tensor:
    """Like `as_tensor`. `copy=True` always copies, and `copy=False` raises if it would have to."""
    if isinstance(obj, bytes | bytearray | memoryview):
        obj = frombuffer(obj, dtype=dtype or dtypes.get_default_dtype())
    elif isinstance(obj, np.ndarray):
        obj, device = from_numpy(obj), locate(device)
    made = as_tensor(obj, dtype, device)
    if copy and made is obj:
        made = made.clone()
    elif copy is False and made is not obj:
        raise user_error(ValueError, "can't alias this object: it has to be copied or converted.")
    if requires_grad is not None and made.is_leaf:
        made.requires_grad = requires_grad
    return made


def from_dlpack(ext_tensor: Any) -> Tensor:
    """A tensor on the memory of any host array that has `__dlpack__`."""
    if not hasattr(ext_tensor, "__dlpack__"):
        raise user_error(
            RuntimeError, f"from_dlpack() takes an array, not {type(ext_tensor).__name__}."
        )
    if ext_tensor.__dlpack_device__()[0] == _DLPACK_CUDA:
        raise unsupported("from_dlpack() for an array on a GPU")
    return from_numpy(np.from_dlpack(ext_tensor))


def to_dlpack(input: Tensor, **options: Any) -> Any:
    if input.requires_grad:
        raise user_error(
            BufferError, "Can't export tensors that require gradient.", fix="`detach()` it first."
        )
    return input._array.__dlpack__(**options)


def dlpack_device(input: Tensor) -> Any:
    return input._array.__dlpack_device__()


def array_wrap(
    input: Tensor, array: Array, context: object = None, return_scalar: bool = False
) -> Tensor:
    """NumPy hands over its result, so that `np.exp(x)` is a tensor too."""
    return from_numpy(array.astype(np.uint8) if array.dtype == bool else array)


def apply_(input: Tensor, callable: Callable[[Any], Number]) -> Tensor:
    """Replace each element by what a Python function makes of it."""
    if input.requires_grad:
        raise user_error(
            RuntimeError,
            "Can't call apply_() on Variable that requires grad: Python's work is not recorded.",
            fix="use `tensor.detach().apply_()`.",
        )
    values = [callable(value) for value in input.flatten().tolist()]
    write(input._array, np.reshape(values, input.shape))
    return input


def as_subclass(input: Tensor, cls: type[T]) -> T:
    """A view of another class, which stays in the graph."""
    alias: Any = input[...]
    alias.__class__ = cls
    return alias  # type: ignore[no-any-return]


def make_subclass(cls: type[T], data: Tensor, require_grad: bool = False) -> T:
    """A new leaf of another class. Subclasses of Tensor call it in their `__new__`."""
    alias: Any = _tensor.wrap(data._array, data).requires_grad_(require_grad)
    alias.__class__ = cls
    return alias  # type: ignore[no-any-return]
