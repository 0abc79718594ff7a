"""A tensor as text."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from teachgrad._tensor import Tensor


def describe(input: Tensor) -> str:
    return f"tensor({input.tolist()})"


def format_(input: Tensor, spec: str) -> str:
    return format(input.item(), spec) if input.ndim == 0 else object.__format__(input, spec)
