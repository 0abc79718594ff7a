"""Changing a tensor's dtype or device, and asking which dtype an operation would give."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import dtypes, formats, promotion
from teachgrad.core.arrays.devices import Device
from teachgrad.core.arrays.dtypes import as_dtype, dtype_of
from teachgrad.core.arrays.reading import as_number
from teachgrad.core.errors import unsupported, user_error, warn_once
from teachgrad.core.operators.copies.copying import to
from teachgrad.core.operators.creation.factories import legacy_tensor
from teachgrad.core.operators.kinds import Operand

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = [
    "BFloat16Tensor", "BoolTensor", "ByteTensor", "CharTensor", "DoubleTensor", "FloatTensor",
    "HalfTensor", "IntTensor", "LongTensor", "ShortTensor", "can_cast", "promote_types",
    "result_type", "set_default_tensor_type", "typename",
]  # fmt: skip


def cast_to(dtype: dtypes.dtype) -> Callable[..., Tensor]:
    """The method `x.float()`, or `x.long()`, or that for another `dtype`."""

    def cast(input: Tensor, *, memory_format: formats.memory_format | None = None) -> Tensor:
        return to(input, dtype=dtype, memory_format=memory_format)

    return cast


def cpu(input: Tensor, *, memory_format: formats.memory_format | None = None) -> Tensor:
    return to(input, device="cpu", memory_format=memory_format)


def cuda(
    input: Tensor,
    device: Device = None,
    non_blocking: bool = False,  # a permission that is never used, as for `to`
    *,
    memory_format: formats.memory_format | None = None,
) -> Tensor:
    return to(input, device="cuda" if device is None else device, memory_format=memory_format)


def type_as(input: Tensor, other: Tensor) -> Tensor:
    if not isinstance(other, _tensor.Tensor):
        raise user_error(TypeError, f"type_as() takes a Tensor, not {type(other).__name__}.")
    return to(input, other)


class TensorType(type):
    """`FloatTensor` and its kin: PyTorch's old names for a dtype on a device.

    Calling one makes a plain Tensor, and `isinstance` looks at the dtype and the device.
    """

    dtype: dtypes.dtype
    is_cuda: bool
    layout = formats.strided

    def __call__(cls, *data_or_sizes: Any, device: Device = None, size: Any = None) -> Tensor:
        device = device or ("cuda" if cls.is_cuda else "cpu")
        return legacy_tensor(data_or_sizes, cls.dtype, device, size)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, _tensor.Tensor) and type_(instance) == _name_of(cls)


def _name_of(kind: Tensor | TensorType) -> str:
    return f"torch.{'cuda.' if kind.is_cuda else ''}{kind.dtype.legacy_name}Tensor"


def _tensor_type(dtype: dtypes.dtype, module: str) -> TensorType:
    members = {"dtype": dtype, "is_cuda": module == "torch.cuda", "__module__": module}
    return TensorType(f"{dtype.legacy_name}Tensor", (), members)


TENSOR_TYPES = {
    f"{module}.{dtype.legacy_name}Tensor": _tensor_type(dtype, module)
    for module in ("torch", "torch.cuda")
    for dtype in dtypes.ALL
}
BoolTensor = TENSOR_TYPES["torch.BoolTensor"]
ByteTensor = TENSOR_TYPES["torch.ByteTensor"]
CharTensor = TENSOR_TYPES["torch.CharTensor"]
ShortTensor = TENSOR_TYPES["torch.ShortTensor"]
IntTensor = TENSOR_TYPES["torch.IntTensor"]
LongTensor = TENSOR_TYPES["torch.LongTensor"]
BFloat16Tensor = TENSOR_TYPES["torch.BFloat16Tensor"]
HalfTensor = TENSOR_TYPES["torch.HalfTensor"]
FloatTensor = TENSOR_TYPES["torch.FloatTensor"]
DoubleTensor = TENSOR_TYPES["torch.DoubleTensor"]


def type_(input: Tensor, dtype: Any = None, non_blocking: bool = False) -> Any:
    """With no argument, a name such as "torch.FloatTensor". With one, a cast."""
    if dtype is None:
        return _name_of(input)
    if dtype is _tensor.Tensor or dtype == "torch.Tensor":
        return to(input, "cpu", dtypes.get_default_dtype())
    if isinstance(dtype, str):
        if dtype not in TENSOR_TYPES:
            raise user_error(ValueError, f"invalid type: {dtype!r}.", fix="pass a `torch.dtype`.")
        dtype = TENSOR_TYPES[dtype]
    if isinstance(dtype, TensorType):
        return to(input, "cuda" if dtype.is_cuda else "cpu", dtype.dtype)
    return to(input, as_dtype(dtype))


def typename(obj: Any, /) -> str:
    """For a tensor, its `type()`. For anything else, the full name of its class."""
    if isinstance(obj, _tensor.Tensor):
        return _name_of(obj)
    named = obj if hasattr(obj, "__qualname__") else type(obj)
    module = re.sub(r"^teachgrad\b", "torch", named.__module__ or "builtins")
    return f"{module}.{named.__qualname__}".removeprefix("builtins.")


def set_default_tensor_type(t: TensorType | str, /) -> None:
    kind = TENSOR_TYPES.get(t) if isinstance(t, str) else t
    if not isinstance(kind, TensorType):
        raise user_error(TypeError, f"invalid type object: {t!r}.", fix="use `set_default_dtype`.")
    if kind.is_cuda:
        raise unsupported("a default tensor type on the GPU: pass `device=` instead")
    warn_once("set_default_tensor_type() is deprecated. Use `torch.set_default_dtype()`.")
    dtypes.set_default_dtype(kind.dtype)


def result_type(tensor: Operand, other: Operand) -> dtypes.dtype:
    """The dtype of `tensor + other`."""
    operands = [
        each._array if isinstance(each, _tensor.Tensor) else as_number(each, "operand")
        for each in (tensor, other)
    ]
    return dtype_of(promotion.result_type(*operands))


def promote_types(type1: dtypes.dtype, type2: dtypes.dtype) -> dtypes.dtype:
    return dtype_of(promotion.promote_types(as_dtype(type1).array_type, as_dtype(type2).array_type))


def can_cast(from_: dtypes.dtype, to: dtypes.dtype) -> bool:
    """Whether an in-place operation may write a result of one dtype to a tensor of the other."""
    return promotion.can_cast(as_dtype(from_).array_type, as_dtype(to).array_type)
