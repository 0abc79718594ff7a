"""Checks on the arguments that pointwise operations and reductions have in common."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from teachgrad import _tensor
from teachgrad._errors import user_error
from teachgrad.arrays.dtypes import ArrayType, dtype_of

F = TypeVar("F", bound=Callable[..., Any])

# Sets of NumPy's letters for kinds of element: boolean, integer, unsigned, floating point.
ANY_TYPE, NUMBERS, FLOATS, BITS = "biuf", "iuf", "f", "biu"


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
