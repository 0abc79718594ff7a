"""Whether two recorded values are the same, as far as both traces can tell."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from teachgrad.debugger.replay.numbers import (
    as_float,
    brief,
    elements_of,
    shape_of,
    stats_of,
    tensors_in,
)
from teachgrad.debugger.text import listed
from teachgrad.debugger.trace.values import NOT_SEEN, Group, Number, TensorValue, Value, as_complex

# Of each floating type: the gap between 1 and the next number.
EPSILON = {"float16": 2**-10, "bfloat16": 2**-7, "float32": 2**-23, "float64": 2**-52}
EPSILON |= {"complex64": EPSILON["float32"], "complex128": EPSILON["float64"]}
ROUNDINGS = 8  # how many of those gaps an operation may be off by


class Tolerance(NamedTuple):
    """Rounding errors grow with the largest element of a tensor, so `relative` refers to that."""

    relative: float = 1e-4
    absolute: float = 1e-6
    widens: bool = True  # whether `relative` gives way for a type with fewer digits, as float16

    def allows(self, one: Number, other: Number, scale: float) -> bool:
        if isinstance(one, float) and isinstance(other, float):
            return abs(one - other) <= self.absolute + self.relative * scale
        if (a := as_complex(one)) is not None and (b := as_complex(other)) is not None:
            return one == other or abs(a - b) <= self.absolute + self.relative * scale
        return one == other

    def rounding(self, dtype: str) -> float:
        """The relative error of one operation, but no more than is tolerated."""
        error = ROUNDINGS * EPSILON.get(dtype, 0)
        return error if self.widens and self.relative else min(error, self.relative)

    def for_type(self, dtype: str) -> Tolerance:
        return self._replace(relative=max(self.relative, self.rounding(dtype)))


def mismatch(
    one: Mapping[str, Value],
    other: Mapping[str, Value],
    tolerance: Tolerance,
    allowances: Mapping[str, float] | None = None,
) -> str:
    """How the first differing value differs, or "". `allowances` add to the absolute tolerance."""
    if one.keys() != other.keys():
        name = min(one.keys() ^ other.keys())
        return f"only {'A' if name in one else 'B'} has {name}"
    for name, value in one.items():
        if value == other[name]:
            continue
        absolute = tolerance.absolute + (allowances or {}).get(name, 0)
        if detail := _differs(name, value, other[name], tolerance._replace(absolute=absolute)):
            return detail
    return ""


def largest(values: Iterable[Value]) -> float:
    """The size of the largest finite element in any tensor among `values`."""
    known = filter(None, map(stats_of, tensors_in(values)))
    return _scale([bound for stats in known for bound in (stats.min, stats.max)])


def _differs(name: str, one: Value, other: Value, tolerance: Tolerance) -> str:
    if isinstance(one, TensorValue) and isinstance(other, TensorValue):
        return _tensors_differ(name, one, other, tolerance)
    if isinstance(one, Group) and isinstance(other, Group):
        return _groups_differ(name, one, other, tolerance)
    if NOT_SEEN in (one, other) or one == other or _same_text(one, other, tolerance):
        return ""
    return contrast(name, brief(one), brief(other))


def _groups_differ(name: str, one: Group, other: Group, tolerance: Tolerance) -> str:
    """Dicts are paired by key, in whatever order."""
    ours, theirs = _by_label(one), _by_label(other)
    is_whole = not (one.more or other.more)  # else a key may be among those left out
    if (one.keys or other.keys) and is_whole and ours.keys() != theirs.keys():
        sides = [
            f"only {side} has {listed(only)}"
            for side, own, others in (("A", ours, theirs), ("B", theirs, ours))
            if (only := [label for label in own if label not in others])
        ]
        return f"among the keys of {name}, {', and '.join(sides)}"
    lengths = len(one.items) + one.more, len(other.items) + other.more
    if lengths[0] != lengths[1]:
        return contrast(f"the length of {name}", *lengths)
    details = (
        _differs(f"{name}[{label}]", item, theirs[label], tolerance)
        for label, item in ours.items()
        if label in theirs
    )
    return next(filter(None, details), "")


def _by_label(group: Group) -> dict[str, Value]:
    labels = [repr(key) for key in group.keys] or map(str, range(len(group.items)))
    return dict(zip(labels, group.items, strict=False))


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
        return contrast(f"the shape of {name}", shape_of(one), shape_of(other))
    if one.dtype != other.dtype:
        return contrast(f"the dtype of {name}", one.dtype, other.dtype)
    tolerance = tolerance.for_type(one.dtype)
    if (ours := elements_of(one)) and (theirs := elements_of(other)):
        scale = _scale(ours + theirs)
        for at, (a, b) in enumerate(zip(ours, theirs, strict=True)):
            if not tolerance.allows(a, b, scale):
                return contrast(name if len(ours) == 1 else f"element {at} of {name}", a, b)
    elif (x := stats_of(one)) and (y := stats_of(other)):
        scale = _scale([x.min, x.max, y.min, y.max])
        root = math.sqrt(abs(as_float(math.prod(one.shape))))  # every element may be off
        for_norm = tolerance._replace(absolute=tolerance.absolute * max(1, min(root, 2**32)))
        for label, a, b, size in [
            ("number of NaNs", x.nans, y.nans, 0),
            ("number of infinities", x.infinities, y.infinities, 0),
            ("norm", x.norm, y.norm, _scale([x.norm, y.norm])),
            ("minimum", x.min, y.min, scale),
            ("maximum", x.max, y.max, scale),
        ]:
            allowed = for_norm if label == "norm" else tolerance
            if not allowed.allows(a, b, size):
                return contrast(f"the {label} of {name}", a, b)
    return ""


def _scale(numbers: list[Number]) -> float:
    sizes = [abs(as_float(each)) for each in numbers]
    return max(filter(math.isfinite, sizes), default=0)


def contrast(what: str, one: object, other: object) -> str:
    a, b = (f"{each:.7g}" if isinstance(each, float) else each for each in (one, other))
    if a == b:
        a, b = one, other
    return f"{what} is {a} in A and {b} in B"
