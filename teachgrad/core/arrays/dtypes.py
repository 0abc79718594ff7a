"""The element types, and the default one for floating point."""

from typing import Any, TypeAlias

import numpy as np

from teachgrad.core.errors import user_error

ArrayType: TypeAlias = np.dtype[Any]


class dtype:
    """PyTorch's name for one of NumPy's element types."""

    def __init__(self, name: str, legacy_name: str) -> None:
        self.name = name
        self.legacy_name = legacy_name  # as in `FloatTensor`
        self.array_type: ArrayType = np.dtype(name)
        self.itemsize = self.array_type.itemsize
        self.is_floating_point = self.array_type.kind == "f"
        self.is_signed = self.array_type.kind in "if"
        self.is_complex = False
        self.is_differentiable = self.array_type.kind not in "biu"

    def __repr__(self) -> str:
        return f"torch.{self.name}"

    def __reduce__(self) -> tuple[Any, ...]:
        return dtype_of, (self.array_type,)  # a copy is the same object, so `is` keeps working


bool_ = dtype("bool", "Bool")
uint8 = dtype("uint8", "Byte")
int8 = dtype("int8", "Char")
int16 = dtype("int16", "Short")
int32 = dtype("int32", "Int")
int64 = dtype("int64", "Long")
float16 = dtype("float16", "Half")
float32 = dtype("float32", "Float")
float64 = dtype("float64", "Double")

ALL = (bool_, uint8, int8, int16, int32, int64, float16, float32, float64)
_BY_ARRAY_TYPE = {each.array_type: each for each in ALL}
_BY_PYTHON_TYPE: dict[Any, dtype] = {bool: bool_, int: int64, float: float64}
_default = float32


def dtype_of(array_type: ArrayType) -> dtype:
    try:
        return _BY_ARRAY_TYPE[array_type]
    except KeyError:
        raise user_error(
            TypeError,
            f"can't convert np.ndarray of type {array_type}: a tensor cannot hold such elements.",
            fix=f"convert the array to one of {', '.join(each.name for each in ALL)}.",
        ) from None


def as_dtype(requested: object) -> dtype:
    """Check a `dtype=` argument. Python's `bool`, `int` and `float` are accepted too."""
    if isinstance(requested, dtype):
        return requested
    if isinstance(requested, type) and requested in _BY_PYTHON_TYPE:
        return _BY_PYTHON_TYPE[requested]
    raise user_error(TypeError, f"argument 'dtype' must be torch.dtype, not {requested!r}.")


def get_default_dtype() -> dtype:
    return _default


def set_default_dtype(d: dtype) -> None:
    """Choose the type that Python floats and `zeros`, `randn` and the like give."""
    global _default
    if not (isinstance(d, dtype) and d.is_floating_point):
        raise user_error(
            TypeError, f"only floating-point types are supported as the default type, not {d}."
        )
    _default = d
