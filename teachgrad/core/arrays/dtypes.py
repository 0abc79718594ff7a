"""The element types, and the default one for floating point."""

import importlib
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from teachgrad.core.errors import user_error

ArrayType: TypeAlias = np.dtype[Any]

# Values of `array.dtype.kind`. NumPy files bfloat16, which is not one of its own, under "V".
REAL_FLOATS = "fV"

only_real = True  # until a complex type is first used, no operation has to look for one
_BY_ARRAY_TYPE: dict[ArrayType, "dtype"] = {}  # those that have been used


class dtype:
    """PyTorch's name for one of NumPy's element types."""

    def __init__(self, name: str, legacy_name: str, itemsize: int) -> None:
        self.name = name
        self.legacy_name = legacy_name  # as in `FloatTensor`
        self.itemsize = itemsize
        self.is_floating_point = "float" in name
        self.is_complex = "complex" in name
        self.is_signed = name not in ("bool", "uint8")
        self.is_differentiable = self.is_floating_point or self.is_complex

    @cached_property
    def array_type(self) -> ArrayType:
        global only_real
        only_real = only_real and not self.is_complex
        found = np.dtype(ml_dtypes().bfloat16 if self is bfloat16 else self.name)
        _BY_ARRAY_TYPE[found] = self
        return found

    def to_real(self) -> "dtype":
        """The type of a complex number's two parts."""
        return {complex64: float32, complex128: float64}.get(self, self)

    def to_complex(self) -> "dtype":
        """The narrowest complex type whose parts can hold a floating one."""
        if not self.is_differentiable:
            raise user_error(RuntimeError, f"Unknown Complex ScalarType for {self}.")
        return complex128 if self in (float64, complex128) else complex64

    def __repr__(self) -> str:
        return f"torch.{self.name}"

    def __reduce__(self) -> tuple[Any, ...]:
        return dtype_of, (self.array_type,)  # a copy is the same object, so `is` keeps working


def ml_dtypes() -> Any:
    """The package that gives NumPy bfloat16."""
    try:
        return importlib.import_module("ml_dtypes")
    except ImportError:
        raise user_error(
            RuntimeError,
            "bfloat16 needs the package ml_dtypes, which is not installed.",
            fix="`pip install ml_dtypes`, or use `torch.float16`.",
        ) from None


bool_ = dtype("bool", "Bool", 1)
uint8 = dtype("uint8", "Byte", 1)
int8 = dtype("int8", "Char", 1)
int16 = dtype("int16", "Short", 2)
int32 = dtype("int32", "Int", 4)
int64 = dtype("int64", "Long", 8)
float16 = dtype("float16", "Half", 2)
bfloat16 = dtype("bfloat16", "BFloat16", 2)  # float32's range, with 8 bits of precision
float32 = dtype("float32", "Float", 4)
float64 = dtype("float64", "Double", 8)
complex64 = dtype("complex64", "ComplexFloat", 8)
complex128 = dtype("complex128", "ComplexDouble", 16)

HALVES = (float16, bfloat16)
ALL = (bool_, uint8, int8, int16, int32, int64, *HALVES, float32, float64, complex64, complex128)
_BY_PYTHON_TYPE: dict[Any, dtype] = {bool: bool_, int: int64, float: float64, complex: complex128}
_default = float32


def dtype_of(array_type: ArrayType) -> dtype:
    try:
        return _BY_ARRAY_TYPE[array_type]
    except KeyError:
        pass
    for each in ALL:
        if each.name == array_type.name and each.array_type == array_type:
            return each
    raise user_error(
        TypeError,
        f"can't convert np.ndarray of type {array_type}: a tensor cannot hold such elements.",
        fix=f"convert the array to one of {', '.join(each.name for each in ALL)}.",
    )


def as_dtype(requested: object) -> dtype:
    """Check a `dtype=` argument. Python's own types of number are accepted too."""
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
