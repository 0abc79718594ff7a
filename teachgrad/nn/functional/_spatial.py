"""Checks on the arguments of layers that work on sequences, images and volumes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from teachgrad.core.arrays import Shape
from teachgrad.core.arrays.shapes import as_int, as_ints
from teachgrad.core.errors import user_error
from teachgrad.core.tensor import Tensor

Sizes: TypeAlias = int | Sequence[int]  # one for all spatial dimensions, or one for each

SPATIAL_NAMES = {1: "length", 2: "height, width", 3: "depth, height, width"}


def for_dims(function: Callable[..., Any], dims: int) -> Callable[..., Any]:
    """Name a function that was made for `dims` dimensions: `conv` becomes `conv2d`."""
    function.__name__ = function.__qualname__ = f"{function.__name__}{dims}d"
    return function


def per_dim(value: Sizes, dims: int, what: str, least: int = 1) -> Shape:
    """`3` or `(3,)` as `(3, 3)`, for `dims=2`."""
    sizes = as_ints([value], what) if isinstance(value, tuple | list) else (as_int(value, what),)
    if len(sizes) not in (1, dims):
        raise user_error(
            RuntimeError,
            f"expected {what} to be a single integer value or a list of {dims} values, "
            f"but got {what}={list(sizes)}.",
        )
    if min(sizes) < least:
        rule = "be greater than zero" if least == 1 else "not be negative"
        raise user_error(RuntimeError, f"{what} should {rule}, but got {what}={list(sizes)}.")
    return sizes * (dims // len(sizes))


def check_tensor(name: str, what: str, value: object) -> None:
    if not isinstance(value, Tensor):
        raise user_error(
            TypeError, f"{name}(): argument '{what}' must be Tensor, not {type(value).__name__}."
        )


def check_spatial(
    name: str, input: Tensor, dims: int, kind: type[Exception] = RuntimeError
) -> None:
    """`input` must be ([batch,] channels, *size). `kind` is the error for too few dimensions."""
    check_tensor(name, "input", input)
    if input.ndim - dims not in (1, 2):
        raise user_error(
            kind if input.ndim <= dims else RuntimeError,
            f"Expected {dims + 1}D (unbatched) or {dims + 2}D (batched) input to {name}, but got "
            f"input of size: {list(input.shape)}.",
            fix=f"shape it as (batch, channels, {SPATIAL_NAMES[dims]}).",
        )


def check_not_empty(name: str, input: Tensor, dims: int) -> None:
    """Only the batch may be empty."""
    if 0 in input.shape[-dims - 1 :]:
        raise user_error(
            RuntimeError,
            f"{name}: Expected input to have non-zero size for non-batch dimensions, but got "
            f"{list(input.shape)}.",
        )


def check_floating(name: str, input: Tensor) -> None:
    if not input.dtype.is_floating_point:
        raise user_error(
            NotImplementedError,
            f"\"{name}\" not implemented for '{input.dtype.legacy_name}' ({input.dtype}).",
            fix="convert the input with `.float()`.",
        )
