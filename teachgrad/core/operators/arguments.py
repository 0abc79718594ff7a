"""Checks on arguments that many families of operations have in common."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, dtypes
from teachgrad.core.arrays.dtypes import ArrayType, dtype_of
from teachgrad.core.errors import user_error

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

F = TypeVar("F", bound=Callable[..., Any])

# Sets of NumPy's letters for kinds of element: boolean, integer, unsigned, floating point.
# Complex numbers pass for floats here: engine/complex_numbers.py says who takes them.
FLOATS = dtypes.REAL_FLOATS + "c"
ANY_TYPE, NUMBERS, BITS = "biu" + FLOATS, "iu" + FLOATS, "biu"


def check_kind(operation: str, array_type: ArrayType, accepted: str) -> None:
    if array_type.kind not in accepted:
        given = dtype_of(array_type)
        raise user_error(
            NotImplementedError,
            f"{operation} is not implemented for '{given.legacy_name}' tensors ({given}).",
            fix=f"convert the tensor first, with `.{'float' if 'f' in accepted else 'long'}()`.",
        )


def check_tensors(operation: str, **arguments: object) -> None:
    for name, value in arguments.items():
        if not isinstance(value, _tensor.Tensor):
            raise user_error(
                TypeError,
                f"{operation}(): argument '{name}' must be Tensor, not {type(value).__name__}.",
                fix="wrap it in `torch.tensor(...)`, or join a list of tensors with `torch.stack`.",
            )


def unpacked(operation: str, arguments: Sequence[Any]) -> Sequence[Tensor]:
    """The tensors of a call, whether written `f(a, b)` or `f([a, b])`."""
    is_one_list = len(arguments) == 1 and isinstance(arguments[0], tuple | list)
    tensors: Sequence[Tensor] = arguments[0] if is_one_list else arguments
    for each in tensors:
        check_tensors(operation, tensors=each)
    return tensors


def check_same_type(input: Array, src: Array) -> None:
    if input.dtype != src.dtype:
        raise user_error(
            RuntimeError,
            f"Expected self.dtype to be equal to src.dtype, but got {input.dtype} and {src.dtype}.",
            fix="convert the source with `.to(input.dtype)`.",
        )


def along_dims(function: F) -> F:
    """For a function of a tensor and its `dim`. As in PyTorch, NumPy's spellings work too."""

    @functools.wraps(function)
    def checked(input: Any, *args: Any, **keywords: Any) -> Any:
        if not isinstance(input, _tensor.Tensor):
            check_tensors(function.__name__, input=input)
        if keywords:
            for spelling, name in ("axis", "dim"), ("keepdims", "keepdim"):
                if spelling in keywords and name not in keywords:
                    keywords[name] = keywords.pop(spelling)
        return function(input, *args, **keywords)

    return cast(F, checked)
