"""Where a tensor's memory is."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from teachgrad._errors import user_error
from teachgrad.arrays.backend import Array, Shape, quietly


class device:
    """A kind of memory and, optionally, which one of that kind: `cpu`, `cuda`, `cuda:1`."""

    def __init__(self, type: str | int | device, index: int | None = None) -> None:
        name = f"cuda:{type}" if isinstance(type, int) else str(type)
        kind, colon, number = name.partition(":")
        if kind not in ("cpu", "cuda") or (colon and (index is not None or not number.isdecimal())):
            raise user_error(
                RuntimeError,
                f"Invalid device string: {name!r}.",
                fix="write 'cpu', 'cuda' or 'cuda:N'.",
            )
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


Device: TypeAlias = device | str | int | None

CPU = device("cpu")


def device_of(array: Array) -> device:
    return CPU if type(array) is np.ndarray else _gpu(array.device.id)


@functools.cache
def _gpu(index: int) -> device:
    return device("cuda", index)


def compute(kernel: Callable[[list[Any]], Any], arrays: list[Any]) -> Any:
    """Run an operation's kernel where its arrays are. Every operation goes through here."""
    return quietly(kernel, arrays)


def full(shape: Shape, value: int, array_type: Any, where: device) -> Array:
    return module_for(where).full(shape, value, array_type)


def module_for(where: Device) -> Any:
    """The array library that allocates on `where`."""
    if where is not None and device(where).type != "cpu":
        raise user_error(
            RuntimeError,
            f"CUDA is not available: teachgrad computes on the CPU, and was asked for {where!r}.",
            fix="choose the device with `'cuda' if torch.cuda.is_available() else 'cpu'`.",
        )
    return np
