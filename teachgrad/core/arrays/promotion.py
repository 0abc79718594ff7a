"""The element type of a result. PyTorch's rules differ from NumPy's: int64 * float32 is float32."""

from functools import reduce

import numpy as np

from teachgrad.core.arrays.backend import Array, Number
from teachgrad.core.arrays.dtypes import ArrayType, get_default_dtype

_CATEGORY = {"b": 0, "u": 1, "i": 1, "f": 2}  # booleans < integers < floating point


def type_of_number(number: Number) -> ArrayType:
    if isinstance(number, float):
        return get_default_dtype().array_type
    return np.dtype(bool if isinstance(number, bool) else np.int64)


def can_cast(source: ArrayType, target: ArrayType) -> bool:
    return _CATEGORY[source.kind] <= _CATEGORY[target.kind]


def promote_types(a: ArrayType, b: ArrayType) -> ArrayType:
    """The higher category wins whatever its width. Within a category, the wider type does."""
    if _CATEGORY[a.kind] == _CATEGORY[b.kind]:
        return np.promote_types(a, b)
    return b if can_cast(a, b) else a


def result_type(*operands: Array | Number) -> ArrayType:
    """Arrays with dimensions decide. 0-d arrays, then numbers, count only in a higher category."""
    arrays, zero_dim, numbers = [], [], []
    for operand in operands:
        if isinstance(operand, bool | int | float):
            numbers.append(type_of_number(operand))
        elif operand.ndim:
            arrays.append(operand.dtype)
        else:
            zero_dim.append(operand.dtype)
    proposals = [reduce(promote_types, rank) for rank in (arrays, zero_dim, numbers) if rank]
    return max(proposals, key=lambda proposal: _CATEGORY[proposal.kind])  # the first, on a tie


def floating_type(array_type: ArrayType) -> ArrayType:
    """The type in which `exp`, true division and the like compute."""
    return array_type if array_type.kind == "f" else get_default_dtype().array_type
