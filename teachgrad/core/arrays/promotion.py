"""The element type of a result. PyTorch's rules differ from NumPy's: int64 * float32 is float32."""

from functools import reduce

import numpy as np

from teachgrad.core.arrays.backend import Array, Number
from teachgrad.core.arrays.dtypes import ArrayType, dtype_of, float32, get_default_dtype

_BOOLEAN, _INTEGER, _FLOATING, _COMPLEX = range(4)
_CATEGORY = {
    "b": _BOOLEAN,
    "u": _INTEGER,
    "i": _INTEGER,
    "f": _FLOATING,
    "V": _FLOATING,
    "c": _COMPLEX,
}


def type_of_number(number: Number | complex) -> ArrayType:
    if isinstance(number, float):
        return get_default_dtype().array_type
    if isinstance(number, complex):
        return get_default_dtype().to_complex().array_type
    return np.dtype(bool if isinstance(number, bool) else np.int64)


def can_cast(source: ArrayType, target: ArrayType) -> bool:
    return _CATEGORY[source.kind] <= _CATEGORY[target.kind]


def promote_types(a: ArrayType, b: ArrayType) -> ArrayType:
    """Floats beat integers whatever their width. Otherwise the result has room for both."""
    low, high = _CATEGORY[a.kind], _CATEGORY[b.kind]
    if low > high:
        a, b, low, high = b, a, high, low
    if low < high and low < _FLOATING:
        return b
    if a != b and "V" in (a.kind, b.kind):  # neither half-precision type can hold the other
        a, b = (float32.array_type if each.kind == "V" else each for each in (a, b))
    return np.promote_types(a, b)


def result_type(*operands: Array | Number) -> ArrayType:
    """Arrays with dimensions decide. 0-d arrays, then numbers, count only in a higher category."""
    arrays, zero_dim, numbers = [], [], []
    for operand in operands:
        if isinstance(operand, bool | int | float | complex):
            numbers.append(type_of_number(operand))
        elif operand.ndim:
            arrays.append(operand.dtype)
        else:
            zero_dim.append(operand.dtype)
    common, *others = [reduce(promote_types, rank) for rank in (arrays, zero_dim, numbers) if rank]
    for other in others:
        if other.kind == "c" and _CATEGORY[common.kind] == _FLOATING:  # it keeps its precision
            common = dtype_of(common).to_complex().array_type
        elif _CATEGORY[other.kind] > _CATEGORY[common.kind]:
            common = other
    return common


def floating_type(array_type: ArrayType) -> ArrayType:
    """The type in which `exp`, true division and the like compute."""
    return get_default_dtype().array_type if array_type.kind in "biu" else array_type
