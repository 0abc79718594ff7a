"""The range and the precision of each dtype."""

import functools
from typing import Any

import numpy as np

from teachgrad.core.arrays import dtypes
from teachgrad.core.arrays.backend import Number
from teachgrad.core.errors import user_error


class finfo:
    """The limits of a floating dtype. `eps` is the gap between 1 and the next number."""

    def __init__(self, type: dtypes.dtype | None = None) -> None:
        dtype = dtypes.get_default_dtype() if type is None else dtypes.as_dtype(type)
        dtype = dtype.to_real()
        if not dtype.is_floating_point:
            raise user_error(
                TypeError, "torch.finfo() requires a floating point type.", fix="use `torch.iinfo`."
            )
        limits = float_limits(dtype.array_type)
        self.dtype, self.bits = dtype.name, limits.bits
        self.resolution = 10.0**-limits.precision
        self.min, self.max, self.eps = float(limits.min), float(limits.max), float(limits.eps)
        self.smallest_normal = self.tiny = float(limits.tiny)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, finfo) and self.dtype == other.dtype

    def __repr__(self) -> str:
        names = "resolution", "min", "max", "eps", "smallest_normal", "tiny"
        listed = ", ".join(f"{name}={getattr(self, name):g}" for name in names)
        return f"finfo({listed}, dtype={self.dtype})"


class iinfo:
    """The limits of an integer dtype."""

    def __init__(self, type: dtypes.dtype) -> None:
        dtype = dtypes.as_dtype(type)
        if dtype.array_type.kind not in "iu":
            raise user_error(
                TypeError, "torch.iinfo() requires an integer type.", fix="use `torch.finfo`."
            )
        limits = np.iinfo(dtype.array_type)
        self.dtype, self.bits, self.min, self.max = dtype.name, limits.bits, limits.min, limits.max

    def __eq__(self, other: object) -> bool:
        return isinstance(other, iinfo) and self.dtype == other.dtype

    def __repr__(self) -> str:
        return f"iinfo(min={self.min:g}, max={self.max:g}, dtype={self.dtype})"


@functools.cache
def float_limits(array_type: dtypes.ArrayType) -> Any:
    """NumPy's `finfo`, for bfloat16 too."""
    return (dtypes.ml_dtypes() if array_type.kind == "V" else np).finfo(array_type)


def range_of(array_type: dtypes.ArrayType) -> tuple[Number, Number]:
    """The values that lose every comparison for a maximum, and for a minimum."""
    if array_type.kind in "iu":
        return np.iinfo(array_type).min, np.iinfo(array_type).max
    return (False, True) if array_type.kind == "b" else (-np.inf, np.inf)
