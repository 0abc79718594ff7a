"""Shapes and dimensions, as users write them and as arrays need them."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any, SupportsIndex, TypeAlias, overload

from teachgrad.core.arrays.backend import Shape
from teachgrad.core.errors import user_error

Dims: TypeAlias = int | Sequence[int] | None


class Size(tuple[int, ...]):
    """The shape of a tensor."""

    __slots__ = ()

    def numel(self) -> int:
        return math.prod(self)

    @overload
    def __getitem__(self, index: SupportsIndex) -> int: ...
    @overload
    def __getitem__(self, index: slice) -> Size: ...
    def __getitem__(self, index: SupportsIndex | slice) -> int | Size:
        found = super().__getitem__(index)
        return Size(found) if isinstance(found, tuple) else found

    def __add__(self, other: tuple[Any, ...]) -> Size:
        return Size(super().__add__(other))

    def __radd__(self, other: tuple[Any, ...]) -> Size:
        return Size((*other, *self)) if isinstance(other, tuple) else NotImplemented

    def __mul__(self, count: SupportsIndex) -> Size:
        return Size(super().__mul__(count))

    __rmul__ = __mul__

    def __repr__(self) -> str:
        return f"torch.Size({[operator.index(size) for size in self]})"


def as_int(value: Any, what: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise user_error(
            TypeError, f"argument '{what}' must be int, not {type(value).__name__} ({value!r})."
        ) from None


def as_ints(values: Sequence[Any], what: str = "size") -> Shape:
    """The `*size` of a call, whether written `f(2, 3)` or `f((2, 3))`."""
    if len(values) == 1 and isinstance(values[0], tuple | list):
        values = values[0]
    return tuple([value if type(value) is int else as_int(value, what) for value in values])


def wrap_dim(dim: int, ndim: int) -> int:
    """Count `dim` from the front. A 0-d tensor accepts 0 and -1, as if it had one dimension."""
    if type(dim) is int and 0 <= dim < ndim:
        return dim
    dim, count = as_int(dim, "dim"), max(ndim, 1)
    if not -count <= dim < count:
        raise user_error(
            IndexError,
            f"Dimension out of range (expected to be in range of [{-count}, {count - 1}], but got "
            f"{dim}).",
        )
    return dim % count


def wrap_dims(dims: Dims, ndim: int) -> Shape:
    """The axes that a reduction runs over, in order. None or an empty list means all of them."""
    listed = () if dims is None else as_ints([dims], "dim")
    axes = sorted(wrap_dim(dim, ndim) for dim in listed)
    if len(set(axes)) < len(axes):
        raise user_error(RuntimeError, f"a dim appears multiple times in the list of dims {dims}.")
    return tuple(axes if axes and ndim else range(ndim))


def inverse_order(order: Sequence[int]) -> list[int]:
    """The permutation that puts dimensions back where they were before `order`."""
    return [order.index(dim) for dim in range(len(order))]


def infer_shape(shape: Shape, count: int) -> Shape:
    """`shape` with its -1 worked out, for a tensor of `count` elements."""
    if min(shape, default=0) >= 0 and math.prod(shape) == count:
        return shape
    if shape.count(-1) > 1:
        raise user_error(RuntimeError, f"only one dimension can be inferred in {list(shape)}.")
    known = math.prod(size for size in shape if size != -1)
    full = tuple([count // known if size == -1 and known else size for size in shape])
    if min(full, default=0) < 0 or math.prod(full) != count:
        raise user_error(
            RuntimeError,
            f"shape '{list(shape)}' is invalid for input of size {count}.",
            fix=f"give sizes that multiply to {count}.",
        )
    return full


def broadcast_shape(shapes: Iterable[Shape]) -> Shape:
    """The shape to which all of `shapes` stretch."""
    joined: Shape = ()
    for shape in shapes:
        if not joined or shape == joined:
            joined = tuple(shape)
            continue
        ndim = max(len(joined), len(shape))
        a, b = ((1,) * (ndim - len(each)) + tuple(each) for each in (joined, shape))
        for dim in reversed(range(ndim)):
            if a[dim] != b[dim] and 1 not in (a[dim], b[dim]):
                raise user_error(
                    RuntimeError,
                    f"The size of tensor a ({a[dim]}) must match the size of tensor b ({b[dim]}) "
                    f"at non-singleton dimension {dim}: shapes {list(joined)} and {list(shape)} "
                    "do not broadcast.",
                    fix="line the shapes up from the right; each pair must be equal or hold a 1.",
                )
        joined = tuple(n if m == 1 else m for m, n in zip(a, b, strict=True))
    return joined


def can_expand(shape: Shape, target: Shape) -> bool:
    if shape == target[len(target) - len(shape) :]:  # as for a bias
        return True
    pairs = zip(reversed(shape), reversed(target), strict=False)
    return len(shape) <= len(target) and all(size in (1, wanted) for size, wanted in pairs)
