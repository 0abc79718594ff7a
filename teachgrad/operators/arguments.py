"""Checks on the arguments that pointwise operations and reductions have in common."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from teachgrad import _tensor
from teachgrad._errors import user_error
from teachgrad.arrays import Number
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


def as_number(value: Any, what: str) -> Number:
    """A Python number, from one of those, from one of NumPy's or from an untracked 0-d tensor."""
    if type(value) in (float, int, bool):
        return cast(Number, value)
    is_constant = isinstance(value, _tensor.Tensor) and not (value.ndim or value.requires_grad)
    if is_constant or isinstance(value, np.generic):
        return cast(Number, value.item())
    if isinstance(value, int | float):
        return +value
    raise user_error(TypeError, f"argument '{what}' must be Number, not {type(value).__name__}.")


def check_fits(number: Number, array_type: ArrayType) -> None:
    """Refuse a number that would turn into a different one, as -1e9 would in float16."""
    if array_type.kind == "f":
        fits = not math.isfinite(number) or abs(number) <= float(np.finfo(array_type).max)
    elif array_type.kind == "b":
        fits = True
    else:
        limits = np.iinfo(array_type)
        fits = (limits.min or -limits.max) <= number <= limits.max  # unsigned: -1 wraps around
    if not fits:
        raise user_error(
            RuntimeError,
            f"value cannot be converted to type {dtype_of(array_type)} without overflow: {number}.",
            fix="use a wider type, or take the limit from `torch.finfo` or `torch.iinfo`.",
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
