"""Which library computes on an array."""

import contextvars
import sys
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy import ndarray

from teachgrad.core.arrays.batched import BatchedArray, refuse_values

Array: TypeAlias = Any  # NumPy's array, or that of a library with NumPy's interface
Number: TypeAlias = bool | int | float
Shape: TypeAlias = tuple[int, ...]

T = TypeVar("T")


def xp(array: Array) -> Any:
    """The module that `array` belongs to. Operations write `xp(x).exp(x)` and never name NumPy."""
    if type(array) is ndarray or isinstance(array, np.generic | np.ndarray):
        return np
    if type(array) is BatchedArray:  # outside a kernel
        refuse_values()
    return sys.modules[type(array).__module__.partition(".")[0]]


# NumPy keeps its error settings in a context variable. Running in a copy of a prepared context
# is many times cheaper than `with np.errstate(...)`, and this is on the path of every operation.
_SILENT = contextvars.Context()
_SILENT.run(np.seterr, all="ignore")
_SILENT.run(np.setbufsize, 1024)  # with a small buffer, NumPy copies less of a broadcast operand
silent_context = _SILENT.copy

# glibc hands large freed blocks back to the system, and each training step would then fault them
# in again. Freeing one untouched block of this size raises its thresholds for good.
np.empty(31 * 2**20, np.uint8)


def quietly(kernel: Callable[..., T], *args: Any) -> T:
    """Run `kernel`, letting it make infinities and NaN without a warning, as PyTorch does."""
    return silent_context().run(kernel, *args)
