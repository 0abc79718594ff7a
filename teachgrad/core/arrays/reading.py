"""Turning what the user wrote (numbers, nested lists, NumPy's arrays) into an array."""

import math
from collections.abc import Mapping
from functools import reduce
from types import SimpleNamespace
from typing import Any

import numpy as np

from teachgrad.core.arrays.backend import Array, Number, quietly
from teachgrad.core.arrays.dtypes import REAL_FLOATS, ArrayType, dtype_of
from teachgrad.core.arrays.limits import float_limits
from teachgrad.core.arrays.promotion import promote_types, type_of_number
from teachgrad.core.errors import unsupported, user_error, warn, warn_once

_PYTHON_NUMBERS = {bool, int, float}
_MAX_DEPTH = 64


def as_number(value: Any, what: str) -> Number:
    """A Python number, from one of those, from one of NumPy's or from an untracked 0-d tensor."""
    if type(value) not in _PYTHON_NUMBERS:
        if getattr(value, "shape", None) == () and not getattr(value, "requires_grad", False):
            value = value.item()
        elif isinstance(value, int | float):
            value = +value  # of a subclass, such as an enumeration
        if isinstance(value, complex):
            type_of_number(value)  # from now on, operations look out for complex numbers
        elif type(value) not in _PYTHON_NUMBERS:
            name = type(value).__name__
            raise user_error(TypeError, f"argument '{what}' must be Number, not {name}.")
    return value  # type: ignore[no-any-return]


def check_fits(number: Number, array_type: ArrayType) -> None:
    """Refuse a number that would turn into a different one, as -1e9 would in float16."""
    if type(number) is complex and array_type.kind != "c":
        raise user_error(
            RuntimeError, f"value cannot be converted to type {dtype_of(array_type)}: {number}."
        )
    if array_type.kind in REAL_FLOATS:
        fits = abs(number) <= float(float_limits(array_type).max) or not abs(number) < math.inf
    elif array_type.kind in "bc":
        fits = True
    else:
        limits = np.iinfo(array_type)
        wraps = array_type.kind == "u" and isinstance(number, int)  # -1 is the maximum
        fits = (-limits.max if wraps else limits.min) <= number <= limits.max
    if not fits:
        raise user_error(
            RuntimeError,
            f"value cannot be converted to type {dtype_of(array_type)} without overflow: {number}.",
            fix="use a wider type, or take the limit from `torch.finfo` or `torch.iinfo`.",
        )


def castable(array: Array, array_type: ArrayType) -> Array:
    """What a cast to `array_type` keeps of `array`: a real type has no room for imaginary parts."""
    if array.dtype.kind != "c" or array_type.kind in "bc":
        return array
    warn_once("Casting complex values to real discards the imaginary part.")
    return array.real


def cast_number(number: Number, array_type: ArrayType) -> Array:
    check_fits(number, array_type)
    return np.asarray(number).astype(array_type)


def as_array_of(
    module: Any, value: Array | Number, array_type: ArrayType, copy: bool = False
) -> Array:
    """An operand as one of `module`'s arrays. CuPy's `asarray` would make a number a transfer."""
    if module is np or isinstance(value, module.ndarray):
        return module.asarray(value).astype(array_type, copy=copy)
    return module.full((), np.asarray(value).astype(array_type).item(), array_type)


def read_data(data: Any, array_type: ArrayType | None) -> Array:
    """A new host array. Without `array_type`, the elements decide: floats get the default type."""
    if isinstance(data, np.ndarray):
        if array_type is None or data.dtype.kind != "u":  # a wide unsigned type may be converted
            dtype_of(data.dtype)
        return quietly(np.array, castable(data, array_type or data.dtype), array_type)
    seen: set[ArrayType] = set()
    nested = _unwrap(data, seen, _MAX_DEPTH)
    if array_type is None:
        array_type = reduce(promote_types, seen) if seen else type_of_number(0.0)
    try:
        array = np.array(nested)
    except ValueError:
        raise user_error(
            ValueError,
            "expected sequence of the same length at each position: the data is ragged.",
            fix="pad the shorter rows, or keep a list of tensors.",
        ) from None
    if array.dtype.kind == "c" and array_type.kind not in "bc":
        raise user_error(TypeError, f"{dtype_of(array_type)} takes real numbers, not complex.")
    if array_type.kind in "iu" and array.size:
        if array.dtype.kind not in "ib":
            array = np.array(nested, object)  # beside a float, a long integer would lose digits
        for extreme in quietly(array.min), quietly(array.max):
            check_fits(as_number(extreme, "data"), array_type)
        if array.dtype == object:
            array = array.astype(np.int64)
    return quietly(array.astype, array_type, "C", "unsafe", True, False)


def _unwrap(data: Any, seen: set[ArrayType], depth: int) -> Any:
    """`data` as lists of numbers and arrays, noting in `seen` the type of each."""
    if isinstance(data, np.ndarray | np.generic) and not isinstance(data, str):
        seen.add(dtype_of(data.dtype).array_type)
        return data
    if isinstance(data, bool | int | float | complex):
        seen.add(type_of_number(data))
        return data
    if hasattr(data, "_array") and hasattr(data, "requires_grad"):  # a tensor counts as one number
        if data._array.size != 1:
            raise user_error(
                ValueError if data._array.dtype.kind in REAL_FLOATS else TypeError,
                "only one element tensors can be converted to Python scalars, and the list holds "
                f"one of shape {list(data.shape)}.",
                fix="join tensors with `torch.stack`.",
            )
        seen.add(data._array.dtype)
        return data._array.item()
    _check_is_sequence(data, depth)
    items = list(data)
    kinds = set(map(type, items))
    if kinds <= _PYTHON_NUMBERS:
        seen.update(type_of_number(kind()) for kind in kinds)
        return items
    return [_unwrap(item, seen, depth - 1) for item in items]


def _check_is_sequence(data: Any, depth: int) -> None:
    name, fix = type(data).__name__, "give numbers, or lists or tuples of them."
    if hasattr(data, "__cuda_array_interface__"):
        raise unsupported("reading another library's GPU array: copy it to the host first")
    if isinstance(data, str | bytes) and depth == _MAX_DEPTH:
        raise user_error(TypeError, f"invalid data type '{name}' for a tensor.", fix)
    if isinstance(data, str | bytes) or not depth:
        raise user_error(ValueError, f"too many dimensions '{name}' in a tensor's data.", fix)
    if isinstance(data, Mapping) or not (hasattr(data, "__len__") and hasattr(data, "__getitem__")):
        raise user_error(RuntimeError, f"Could not infer dtype of {name}.", fix)


def share_memory(array: Array) -> Array:
    """The memory of the user's own `array`, under a shape that they cannot change afterwards."""
    if not isinstance(array, np.ndarray):
        raise user_error(TypeError, f"expected np.ndarray (got {type(array).__name__}).")
    if not array.dtype.isnative:
        raise user_error(ValueError, "given numpy array has byte order different from the native.")
    dtype_of(array.dtype)
    if any(stride < 0 or stride % array.itemsize for stride in array.strides):
        raise user_error(
            ValueError,
            "At least one stride in the given numpy array is negative, or no multiple of the "
            "element size, and a tensor cannot step through memory that way.",
            fix="pass `array.copy()`.",
        )
    if not array.flags.writeable:
        warn("The given NumPy array is not writable, so the tensor holds a copy of it.")
        return np.array(array)
    # Going through the interface hides whatever larger array this one may be a slice of.
    shared = np.asarray(SimpleNamespace(__array_interface__=array.__array_interface__, keep=array))
    return shared.view(array.dtype) if array.dtype.kind == "V" else shared
