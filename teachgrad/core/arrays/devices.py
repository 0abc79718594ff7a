"""Where a tensor's memory is, computing there, and moving an array somewhere else."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np

from teachgrad.core.arrays import gpu
from teachgrad.core.arrays.backend import Array, Number, Shape, quietly, xp
from teachgrad.core.arrays.batched import (
    BatchedArray,
    aligned,
    check_can_hold,
    levels_of,
    refuse_values,
)
from teachgrad.core.arrays.shapes import inverse_order
from teachgrad.core.errors import unsupported, user_error

T = TypeVar("T")


class device:
    """A kind of memory and, optionally, which one of that kind: `cpu`, `cuda`, `cuda:1`."""

    def __init__(self, type: str | int | device, index: int | None = None) -> None:
        name = f"cuda:{type}" if isinstance(type, int) else str(type)
        kind, colon, number = name.partition(":")
        if kind in ("meta", "mps", "xpu", "xla", "hpu", "mtia"):
            raise unsupported(f"the device {kind!r}")
        if kind not in ("cpu", "cuda") or (colon and (index is not None or not number.isdecimal())):
            raise user_error(
                RuntimeError,
                f"Invalid device string: {name!r}.",
                fix="write 'cpu', 'cuda' or 'cuda:N'.",
            )
        if index is not None and index < 0:
            raise user_error(RuntimeError, f"Device index must not be negative, as {index} is.")
        self.type = kind
        self.index = int(number) if colon else index

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        index = "" if self.index is None else f", index={self.index}"
        return f"device(type={self.type!r}{index})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, device) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __enter__(self) -> Self:
        """`with torch.device("cuda"):` makes it the default for the block."""
        _defaults.append(self)
        return self

    def __exit__(self, *exc_info: object) -> None:
        _defaults.pop()


Device: TypeAlias = device | str | int | None

CPU = device("cpu")
_defaults = [CPU]
only_numpy = True  # until a GPU is first named, no operation has to look at its arrays' devices


def set_default_device(device: Device) -> None:
    """Choose where `zeros`, `tensor`, layers and the like allocate when given no `device=`."""
    _defaults[0] = CPU if device is None else _parsed(device)


def get_default_device() -> device:
    return locate(None)


def _parsed(where: device | str | int) -> device:
    return where if isinstance(where, device) else device(where)


def locate(where: Device) -> device:
    """The device that `where` means right now, as `device_of` would give it. It has to exist."""
    named = _defaults[-1] if where is None else _parsed(where)
    return CPU if named.type == "cpu" else _gpu(gpu.checked_index(named.index))


def device_of(array: Array) -> device:
    if type(array) is np.ndarray:
        return CPU
    return device_of(array.data) if type(array) is BatchedArray else _gpu(array.device.id)


@functools.cache
def _gpu(index: int) -> device:
    global only_numpy
    only_numpy = False
    return device("cuda", index)


def module_for(where: device) -> Any:
    """The array library that allocates on `where`."""
    return np if where.index is None else gpu.cupy


def run_on(where: device, kernel: Callable[..., T], *args: Any) -> T:
    """Run `kernel` so that what it allocates is on `where`, which `locate` or `device_of` gave."""
    return quietly(kernel, *args) if where.index is None else gpu.run(where.index, kernel, *args)


def on_device_of(array: Array, kernel: Callable[..., T], *args: Any) -> T:
    """`kernel(array, *args)`, for array work that is no operation."""
    return run_on(device_of(array), kernel, array, *args)


def full(shape: Shape, value: Number, array_type: Any, where: device) -> Array:
    if where.index is None:
        return np.full(shape, value, array_type)
    return gpu.run(where.index, gpu.cupy.full, shape, value, array_type)


def compute(op: Any, arrays: list[Any]) -> Any:
    """Run an operation's kernel where its arrays are."""
    kernel = op._compute
    if op.mixes_devices:
        where = device_of(arrays[0])
        arrays = [moved(each, where) if hasattr(each, "strides") else each for each in arrays]
    on_gpus = [array for array in arrays if gpu.cupy and type(array) is gpu.cupy.ndarray]
    if not on_gpus:
        return quietly(kernel, arrays)
    where = device_of(on_gpus[0])
    for array in on_gpus[1:]:
        if device_of(array) is not where:
            raise mixing_error(where, device_of(array))
    for position, array in enumerate(arrays):
        if type(array) is np.ndarray:
            if array.ndim:
                raise mixing_error(where, CPU)
            # One number goes along as an argument of a kernel, which is no transfer.
            arrays[position] = full((), array.item(), array.dtype, where)
    return run_on(where, kernel, arrays)


def overwrite(target: Array, source: Array) -> None:
    """Write the result of an in-place operation. A 0-d CPU tensor cannot take a GPU's."""
    if type(target) is BatchedArray or type(source) is BatchedArray:
        check_can_hold(target, levels_of([source]))
        target, source = target.data, aligned(source, target.levels, target.ndim)
    if gpu.cupy is None or type(source) is not gpu.cupy.ndarray:
        quietly(np.copyto, target, source, "unsafe")
    elif type(target) is np.ndarray:
        raise mixing_error(CPU, device_of(source))
    else:
        on_device_of(target, gpu.cupy.copyto, source, "unsafe")


def mixing_error(first: device, second: device) -> RuntimeError:
    return user_error(
        RuntimeError,
        "Expected all tensors to be on the same device, but found at least two devices, "
        f"{first} and {second}!",
        fix="move one with `x = x.to(device)`. A tensor's `to` returns a copy, and a module's "
        "moves only its parameters and buffers.",
    )


def to_host(array: Array) -> Array:
    """`array` as NumPy's. From a GPU that is a copy, and waits for all the work queued there."""
    if type(array) is BatchedArray:
        refuse_values()
    return (
        array
        if isinstance(array, np.ndarray | np.generic)
        else on_device_of(array, gpu.cupy.asnumpy)
    )


def moved(array: Array, where: device) -> Array:
    """`array` on `where`, with its dimensions lying in memory in the same order."""
    if device_of(array) is where:
        return array
    if not array.flags.c_contiguous:
        order = sorted(range(array.ndim), key=lambda dim: -abs(array.strides[dim]))
        packed = on_device_of(array.transpose(order), xp(array).ascontiguousarray)
        return moved(packed, where).transpose(inverse_order(order))
    if where is CPU:
        return to_host(array)
    if type(array) is not np.ndarray:
        return run_on(where, array.copy)  # CuPy puts a copy on the current GPU
    if not array.ndim:
        return full((), array.item(), array.dtype, where)
    return run_on(where, gpu.cupy.asarray, array)


_copies: dict[tuple[int, Any, device], Array] = {}


def constant(table: Array, like: Array) -> Array:
    """A host array that never changes, on the device of `like`. It is copied there only once."""
    if type(like) is np.ndarray:
        return table
    key = id(table), type(like), device_of(like)
    if key not in _copies:
        _copies[key] = moved(table, device_of(like))
        weakref.finalize(table, _copies.pop, key)
    return _copies[key]
