"""New tensors, from data or from nothing. They are leaves: no node stands behind them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from teachgrad import _tensor
from teachgrad.arrays import Array, dtypes, xp
from teachgrad.arrays.devices import Device, module_for
from teachgrad.arrays.layout import dense_copy
from teachgrad.arrays.shapes import as_ints

if TYPE_CHECKING:
    from teachgrad._tensor import Tensor

__all__ = ["empty", "ones", "ones_like", "tensor", "zeros", "zeros_like"]


def leaf(array: Array, requires_grad: bool) -> Tensor:
    made = _tensor.wrap(array)
    return made.requires_grad_() if requires_grad else made


def tensor(
    data: Any, *, dtype: Any = None, device: Device = None, requires_grad: bool = False
) -> Tensor:
    array = np.array(data._array if isinstance(data, _tensor.Tensor) else data)
    if dtype is not None:
        array = array.astype(dtypes.as_dtype(dtype).array_type)
    elif array.dtype.kind == "f" and not hasattr(data, "dtype"):
        array = array.astype(dtypes.get_default_dtype().array_type)
    return leaf(module_for(device).asarray(array), requires_grad)


def legacy_tensor(data_or_sizes: tuple[Any, ...]) -> Tensor:
    if all(isinstance(each, int) for each in data_or_sizes):
        return empty(data_or_sizes or (0,))
    return tensor(*data_or_sizes, dtype=dtypes.get_default_dtype())


def _filled(value: int, size: Any, dtype: Any, device: Device, requires_grad: bool) -> Tensor:
    array_type = dtypes.as_dtype(dtype or dtypes.get_default_dtype()).array_type
    return leaf(module_for(device).full(as_ints(size), value, array_type), requires_grad)


def empty(
    *size: Any, dtype: Any = None, device: Device = None, requires_grad: bool = False
) -> Tensor:
    return _filled(0, size, dtype, device, requires_grad)


def zeros(
    *size: Any, dtype: Any = None, device: Device = None, requires_grad: bool = False
) -> Tensor:
    return _filled(0, size, dtype, device, requires_grad)


def ones(
    *size: Any, dtype: Any = None, device: Device = None, requires_grad: bool = False
) -> Tensor:
    return _filled(1, size, dtype, device, requires_grad)


def empty_like(input: Tensor) -> Tensor:
    return _tensor.wrap(dense_copy(input._array))


def zeros_like(input: Tensor) -> Tensor:
    made = empty_like(input)
    made._array[...] = 0
    return made


def ones_like(input: Tensor) -> Tensor:
    made = empty_like(input)
    made._array[...] = 1
    return made


def new_zeros(input: Tensor, *size: Any) -> Tensor:
    return _tensor.wrap(xp(input._array).zeros(as_ints(size), input._array.dtype))
