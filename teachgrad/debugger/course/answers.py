"""Comparing an answer with a result, however either is written."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from teachgrad.debugger.replay.numbers import number
from teachgrad.debugger.text import shorten

RELATIVE, ABSOLUTE = 1e-3, 1e-5  # the tolerances; four digits of an answer are enough


def plain(value: Any) -> Any:
    """With tensors, arrays and tuples as lists."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return [plain(each) for each in value] if isinstance(value, list | tuple) else value


def flat(value: Any) -> list[Any]:
    return [leaf for each in value for leaf in flat(each)] if isinstance(value, list) else [value]


def agree(one: Any, other: Any) -> bool:
    """A single element is the same in brackets or without."""
    if isinstance(one, list) and isinstance(other, list) and len(flat(one)) != 1:
        return len(one) == len(other) and all(map(agree, one, other))
    ones, others = flat(one), flat(other)
    if len(ones) != 1 or len(others) != 1:
        return False
    if isinstance(ones[0], int | float) and isinstance(others[0], int | float):
        is_nan = math.isnan(ones[0]) and math.isnan(others[0])
        return is_nan or math.isclose(ones[0], others[0], rel_tol=RELATIVE, abs_tol=ABSOLUTE)
    return bool(ones == others)


def shape_of(value: Any) -> list[int]:
    return [len(value), *shape_of(value[0] if value else None)] if isinstance(value, list) else []


def shown(value: Any) -> str:
    def spelt(each: Any) -> str:
        if isinstance(each, list):
            return f"[{', '.join(map(spelt, each))}]"
        return number(each + 0.0) if isinstance(each, float) else repr(each)

    return shorten(spelt(value), 80)


def resemblance(wrong: Any, right: Any) -> str:
    """How a wrong value relates to the right one, if in a simple way. It names no right number."""
    if not all(type(each) in (int, float) for each in flat(wrong) + flat(right)):
        return ""
    try:
        one, other = np.array(wrong, dtype=float), np.array(right, dtype=float)
    except (ValueError, OverflowError):  # rows of different lengths
        return ""
    if not np.isfinite(one).all():
        return "It holds an infinity or a NaN."
    if one.ndim == 2 and one.T.shape == other.shape and agree(one.T.tolist(), right):
        return "It is the transpose of the right one."
    if one.ndim == 0 and other.size > 1:
        return "The right one is not a single number."
    if one.shape != other.shape and max(one.size, other.size) > 1:
        return f"Its shape, {list(one.shape)}, is not the right one."
    if agree((-one).tolist(), right):
        return "Only its sign is wrong."
    if one.size > 1 and one.any() and other.any():
        scaled = one * (other * one).sum() / (one * one).sum()
        if agree(scaled.tolist(), right):
            return "Every element is off by the same factor."
    return ""
