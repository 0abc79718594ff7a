"""Copying, casting, overwriting and detaching: operations that move values and compute nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from teachgrad import _tensor, _watch
from teachgrad._errors import user_error
from teachgrad.arrays import Array, dtypes, formats, xp
from teachgrad.arrays.devices import Device, module_for
from teachgrad.arrays.dtypes import ArrayType, dtype_of
from teachgrad.arrays.formats import contiguous_format, copy_in_format, has_format, preserve_format
from teachgrad.arrays.reading import as_number, check_fits
from teachgrad.arrays.shapes import broadcast_shape, can_expand
from teachgrad.engine.op import Op
from teachgrad.operators.creation import check_can_pin, zeros_like
from teachgrad.operators.kinds import Operand

if TYPE_CHECKING:
    from teachgrad._tensor import Tensor

__all__ = ["clone", "detach", "detach_", "fill_", "zero_"]


class CloneBackward0(Op):
    @staticmethod
    def forward(input: Array, memory_format: formats.memory_format | None) -> Array:
        return copy_in_format(input, memory_format)

    def d_input(self, grad: Tensor) -> Tensor:
        return grad


def clone(input: Tensor, *, memory_format: formats.memory_format | None = None) -> Tensor:
    return CloneBackward0.apply(input, memory_format)


def contiguous_copy(input: Tensor) -> Tensor:
    return CloneBackward0.apply(input, contiguous_format)


def contiguous(
    input: Tensor, *, memory_format: formats.memory_format = contiguous_format
) -> Tensor:
    if has_format(input._array, memory_format):
        return input
    if memory_format is preserve_format:
        raise user_error(RuntimeError, "preserve memory format is unsupported by `contiguous`.")
    return CloneBackward0.apply(input, memory_format)


class ToCopyBackward0(Op):
    @staticmethod
    def forward(
        input: Array,
        source_type: ArrayType,
        target_type: ArrayType,
        memory_format: formats.memory_format | None,
    ) -> Array:
        return copy_in_format(input, memory_format).astype(target_type, copy=False)

    def d_input(self, grad: Tensor, source_type: ArrayType) -> Tensor:
        return grad.to(dtype_of(source_type))


def parse_to(
    targets: tuple[Any, ...], device: Device, dtype: dtypes.dtype | None
) -> dtypes.dtype | None:
    """The dtype that a call of `to` asks for, once its device is known to exist."""
    for target in targets:
        if isinstance(target, _tensor.Tensor):
            device, dtype = target.device, target.dtype
        elif isinstance(target, dtypes.dtype | type):
            dtype = dtypes.as_dtype(target)
        elif target is not None and not isinstance(target, bool):
            device = target
    module_for(device)
    return None if dtype is None else dtypes.as_dtype(dtype)


def to(
    input: Tensor,
    *targets: Any,
    device: Device = None,
    dtype: dtypes.dtype | None = None,
    non_blocking: bool = False,  # a permission to return early, which a CPU copy never uses
    copy: bool = False,
    memory_format: formats.memory_format | None = None,
) -> Tensor:
    """Give a device, a dtype, both, or a tensor to match. If nothing changes, it is `input`."""
    dtype = parse_to(targets, device, dtype) or input.dtype
    flags = [target for target in targets if isinstance(target, bool)]  # non_blocking, copy
    if memory_format is not None and memory_format is not preserve_format:
        copy = copy or formats.apparent_format(input._array) is not memory_format
    if dtype is input.dtype and not copy and not any(flags[1:]):
        return input
    return ToCopyBackward0.apply(input, input._array.dtype, dtype.array_type, memory_format)


class Overwrite(Op):
    """The old value is gone, so its gradient is zero."""

    def d_input(self, grad: Tensor) -> Tensor:
        return zeros_like(grad)


class CopyBackwards(Overwrite):
    @staticmethod
    def forward(input: Array, src: Array) -> Array:
        return xp(input).broadcast_to(xp(input).asarray(src).astype(input.dtype), input.shape)

    def d_src(self, grad: Tensor) -> Tensor:
        return grad

    def name(self) -> str:
        return "torch::autograd::CopyBackwards"


def copy_(input: Tensor, other: Operand, non_blocking: bool = False) -> Tensor:
    if not isinstance(other, _tensor.Tensor | int | float):
        raise user_error(TypeError, f"copy_() takes a Tensor, not {type(other).__name__}.")
    if isinstance(other, _tensor.Tensor) and not can_expand(other.shape, input.shape):
        wider = list(broadcast_shape([input.shape, other.shape]))
        raise user_error(
            RuntimeError,
            f"output with shape {list(input.shape)} doesn't match the broadcast shape {wider}.",
        )
    return CopyBackwards.apply_(input, other)


class FillBackward2(Overwrite):
    @staticmethod
    def forward(input: Array, value: Array) -> Array:
        return CopyBackwards.forward(input, value)

    @classmethod
    def _overwrite(cls, target: Tensor, array: Array) -> None:
        target._array[...] = array  # even an expanded tensor may be filled: all copies agree


class FillBackward3(FillBackward2):
    def d_value(self, grad: Tensor) -> Tensor:
        return grad.sum()


class ZeroBackward0(FillBackward2):
    pass


def fill_(input: Tensor, value: Operand) -> Tensor:
    if not isinstance(value, _tensor.Tensor):
        value = as_number(value, "value")
        check_fits(value, input._array.dtype)
        return FillBackward2.apply_(input, value)
    if value.ndim:
        raise user_error(
            RuntimeError,
            f"fill_ only supports 0-dimension value tensor, and got shape {list(value.shape)}.",
            fix="use `copy_`, which broadcasts.",
        )
    return FillBackward3.apply_(input, value)


def zero_(input: Tensor) -> Tensor:
    return ZeroBackward0.apply_(input, 0)


def detach(input: Tensor) -> Tensor:
    """The same memory and version counter, with no history (`version-counter`)."""
    alias = _tensor.wrap(input._array, input._version_counter)
    if _watch.probe:
        _watch.probe.cut("detach", input, alias)
    return alias


def detach_(input: Tensor) -> Tensor:
    if input._view is not None:
        raise user_error(RuntimeError, "Can't detach views in-place.", fix="use `detach()`.")
    if _watch.probe:
        _watch.probe.cut("detach", input, input)
    input._grad_fn, input._output_nr, input._requires_grad = None, 0, False
    return input


def itself(input: Tensor) -> Tensor:
    """For a conversion with nothing to do: every tensor here is already real and dense."""
    return input


def pin_memory(input: Tensor) -> Tensor:
    check_can_pin()
    return input
