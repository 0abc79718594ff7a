"""Whether two recorded values are the same, as far as both traces can tell."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

from teachgrad.debugger.replay.numbers import as_float, brief, elements_of, shape_of, stats_of
from teachgrad.debugger.trace.values import NOT_SEEN, Group, Number, TensorValue, Value


class Tolerance(NamedTuple):
    """Rounding errors grow with the largest element of a tensor, so `relative` refers to that."""

    relative: float = 1e-4
    absolute: float = 1e-6

    def allows(self, one: Number, other: Number, scale: float) -> bool:
        if isinstance(one, float) and isinstance(other, float):
            return abs(one - other) <= self.absolute + self.relative * scale
        return one == other


def mismatch(one: Mapping[str, Value], other: Mapping[str, Value], tolerance: Tolerance) -> str:
    """How the first differing value differs, or "" if none does."""
    if one.keys() != other.keys():
        name = min(one.keys() ^ other.keys())
        return f"only {'A' if name in one else 'B'} has {name}"
    details = (_differs(name, value, other[name], tolerance) for name, value in one.items())
    return next(filter(None, details), "")


def _differs(name: str, one: Value, other: Value, tolerance: Tolerance) -> str:
    if isinstance(one, TensorValue) and isinstance(other, TensorValue):
        return _tensors_differ(name, one, other, tolerance)
    if isinstance(one, Group) and isinstance(other, Group):
        if (one.keys, len(one.items), one.more) == (other.keys, len(other.items), other.more):
            labels = [repr(key) for key in one.keys] or map(str, range(len(one.items)))
            details = (
                _differs(f"{name}[{label}]", a, b, tolerance)
                for label, a, b in zip(labels, one.items, other.items, strict=False)
            )
            return next(filter(None, details), "")
    elif NOT_SEEN in (one, other) or one == other or _same_text(one, other, tolerance):
        return ""
    return _contrast(name, brief(one), brief(other))


def _same_text(one: Value, other: Value, tolerance: Tolerance) -> bool:
    if not (isinstance(one, str) and isinstance(other, str)):
        return False
    if one.startswith("<") and other.startswith("<"):  # known only by the names of their types
        return True
    try:
        a, b = float(one), float(other)
    except ValueError:
        return False
    is_whole = one.lstrip("-").isdecimal() and other.lstrip("-").isdecimal()
    return not is_whole and tolerance.allows(a, b, _scale([a, b]))


def _tensors_differ(name: str, one: TensorValue, other: TensorValue, tolerance: Tolerance) -> str:
    if one.shape != other.shape:
        return _contrast(f"the shape of {name}", shape_of(one), shape_of(other))
    if one.dtype != other.dtype:
        return _contrast(f"the dtype of {name}", one.dtype, other.dtype)
    if (ours := elements_of(one)) and (theirs := elements_of(other)):
        scale = _scale(ours + theirs)
        for at, (a, b) in enumerate(zip(ours, theirs, strict=True)):
            if not tolerance.allows(a, b, scale):
                return _contrast(name if len(ours) == 1 else f"element {at} of {name}", a, b)
    elif (x := stats_of(one)) and (y := stats_of(other)):
        scale = _scale([x.min, x.max, y.min, y.max])
        for label, a, b, size in [
            ("number of NaNs", x.nans, y.nans, 0),
            ("number of infinities", x.infinities, y.infinities, 0),
            ("norm", x.norm, y.norm, _scale([x.norm, y.norm])),
            ("minimum", x.min, y.min, scale),
            ("maximum", x.max, y.max, scale),
        ]:
            if not tolerance.allows(a, b, size):
                return _contrast(f"the {label} of {name}", a, b)
    return ""


def _scale(numbers: list[Number]) -> float:
    sizes = [abs(as_float(each)) for each in numbers]
    return max(filter(math.isfinite, sizes), default=0)


def _contrast(what: str, one: object, other: object) -> str:
    a, b = (f"{each:.7g}" if isinstance(each, float) else each for each in (one, other))
    if a == b:
        a, b = one, other
    return f"{what} is {a} in A and {b} in B"
